package report

import (
	"strconv"

	"example.com/reclog/store"
)

var (
	didField = &field{"did", "did_"}
	keyField = &field{"key", "key_"}
	idField  = &field{"id", "id_"}
)

// appendChange appends what an operation of the store did, and to which key or message.
func (p *printer) appendChange(b []byte, c *store.Change, add fieldAppender) []byte {
	data := c.Value
	if c.Queue != "" {
		data = c.Message.Body
	}
	hasData := c.Action == store.ActionSet || c.Action == store.ActionEnqueue || c.Action == store.ActionRestore

	p.phrase = append(p.phrase[:0], c.Action...)
	if c.Queue != "" || c.Table != "" {
		p.phrase = append(append(append(p.phrase, preposition(c)...), c.Queue...), c.Table...)
	}
	if hasData {
		p.phrase = append(strconv.AppendInt(append(p.phrase, ", "...), int64(len(data)), 10), " byte"...)
		if len(data) != 1 {
			p.phrase = append(p.phrase, 's')
		}
	}
	b = add(didField, b, p.phrase)

	if c.Table != "" && len(c.Key) > 0 {
		b = add(keyField, b, c.Key)
	}
	if c.Message.ID != "" {
		p.phrase = append(p.phrase[:0], c.Message.ID...)
		b = add(idField, b, p.phrase)
	}
	if hasData {
		b = add(dataField, b, data)
	}
	return b
}

// preposition returns what stands between an action and the name of its object.
func preposition(c *store.Change) string {
	switch c.Action {
	case store.ActionDefine, store.ActionClear, store.ActionDrop:
		if c.Queue != "" {
			return " queue "
		}
		return " table "
	case store.ActionDequeue, store.ActionDelete, store.ActionErase:
		return " from "
	default:
		if c.Queue != "" {
			return " on "
		}
		return " in "
	}
}
