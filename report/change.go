package report

import (
	"strconv"

	"example.com/reclog/store"
)

var (
	didField        = &field{"did", "did_"}
	structureField  = &field{"structure", "structure_"}
	memberField     = &field{"member", "member_"}
	keyField        = &field{"key", "key_"}
	idField         = &field{"id", "id_"}
	deadLetterField = &field{"dead_letter", "dead_letter_"}
	notesField      = &field{"notes", "notes_"}
)

// appendChange appends what an operation of the store did, and to which key or message.
func (p *printer) appendChange(b []byte, rec *entry) []byte {
	c := &rec.change
	hasData := c.Action == store.ActionSet || c.Action == store.ActionEnqueue || c.Action == store.ActionRestore

	p.phrase = append(p.phrase[:0], c.Action...)
	if len(c.Queue)+len(c.Table) > 0 {
		p.phrase = append(append(append(p.phrase, preposition(c)...), c.Queue...), c.Table...)
	}
	if hasData {
		p.phrase = append(strconv.AppendInt(append(p.phrase, ", "...), int64(len(c.Data)), 10), " byte"...)
		if len(c.Data) != 1 {
			p.phrase = append(p.phrase, 's')
		}
	}
	b = p.appendField(b, didField, p.phrase)

	if len(c.Structure) > 0 {
		b = p.appendField(b, structureField, c.Structure)
	}
	if len(c.Key) > 0 {
		b = p.appendField(b, keyField, c.Key)
	}
	if len(c.ID) > 0 {
		b = p.appendField(b, idField, c.ID)
	}
	if hasData {
		return p.appendField(b, dataField, c.Data)
	} else if rec.definition != nil {
		return p.appendDefinition(b, rec.definition)
	}
	return b
}

func (p *printer) appendDefinition(b []byte, c *store.Change) []byte {
	if c.Action == store.ActionBufferPool {
		return p.appendNumber(p.appendNumber(b, "pool", int64(c.BufferPool)), "pool_bytes", c.PoolBytes)
	}
	o := &c.Settings
	if c.Structure == "" {
		b = p.appendNumber(b, "page_set", int64(o.PageSet))
	}
	if c.Action == store.ActionPageSet {
		return p.appendNumber(b, "pool", int64(c.BufferPool))
	}
	if o.MaxDepth != 0 {
		b = p.appendNumber(b, "max_depth", o.MaxDepth)
	}
	if o.MaxAttempts != 0 {
		b = p.appendNumber(b, "max_attempts", int64(o.MaxAttempts))
	}
	if o.DeadLetter != "" {
		b = p.appendField(b, deadLetterField, []byte(o.DeadLetter))
	}
	if o.Notes != "" {
		b = p.appendField(b, notesField, []byte(o.Notes))
	}
	return b
}

// appendStructureBackup appends what a record of a structure's backup is, or its data if that cannot be decoded.
func (p *printer) appendStructureBackup(b, data []byte) []byte {
	r, err := store.ParseStructureRecord(data)
	if err != nil {
		return p.appendField(b, dataField, data)
	}
	did := "part of backup"
	if r.End {
		did = "end of backup"
	}
	b = p.appendField(p.appendField(b, didField, []byte(did)), structureField, []byte(r.Structure))
	b = p.appendWord(b, "taken", r.Taken.UTC().Format("2006-01-02T15:04:05.000000Z"))
	if r.End {
		return p.appendField(b, memberField, []byte(r.Owner))
	}
	return p.appendNumber(b, "entries", int64(r.Entries))
}

// preposition returns what stands between an action and the name of its object.
func preposition(c *store.Outline) string {
	switch c.Action {
	case store.ActionDefine, store.ActionClear, store.ActionDrop:
		if len(c.Queue) > 0 {
			return " queue "
		}
		return " table "
	case store.ActionDequeue, store.ActionDelete, store.ActionErase:
		return " from "
	default:
		if len(c.Queue) > 0 {
			return " on "
		}
		return " in "
	}
}
