package report

import (
	"encoding/binary"
	"strconv"

	"example.com/reclog/raftstore/record"
)

var extensionsField = &field{"extensions", "extensions_"}

// entryTypes are hashicorp/raft's LogTypes.
var entryTypes = [...]string{"COMMAND", "NOOP", "ADD_PEER", "REMOVE_PEER", "BARRIER", "CONFIGURATION"}

// appendPlain appends what a raft store's record says, and of any other its data.
func (p *printer) appendPlain(b, data []byte) []byte {
	switch kind, _ := record.KindOf(data); kind {
	case record.KindEntry:
		if e := (record.Entry{}); e.Parse(data) == nil {
			return p.appendRaftEntry(p.appendWord(b, "raft", "ENTRY"), &e)
		}
	case record.KindSetting:
		if s := (record.Setting{}); s.Parse(data) == nil {
			return p.appendRaftSetting(p.appendWord(b, "raft", "SETTING"), &s)
		}
	case record.KindSummary:
		if s := (record.Summary{}); s.Parse(data) == nil {
			b = p.appendUnsigned(p.appendWord(b, "raft", "SUMMARY"), "first_index", s.FirstIndex())
			return p.appendNumber(p.appendUnsigned(b, "last_index", s.LastIndex()), "settings", int64(len(s.Settings)))
		}
	}
	return p.appendField(b, dataField, data)
}

func (p *printer) appendRaftEntry(b []byte, e *record.Entry) []byte {
	b = p.appendUnsigned(p.appendUnsigned(b, "index", e.Index), "term", e.Term)
	if int(e.Type) < len(entryTypes) {
		b = p.appendWord(b, "entry_type", entryTypes[e.Type])
	} else {
		b = p.appendWord(b, "entry_type", strconv.Itoa(int(e.Type)))
	}
	if len(e.Extensions) > 0 {
		b = p.appendField(b, extensionsField, e.Extensions)
	}
	return p.appendField(b, dataField, e.Data)
}

func (p *printer) appendRaftSetting(b []byte, s *record.Setting) []byte {
	b = p.appendField(b, keyField, []byte(s.Name))
	switch {
	case s.Value == nil:
		return b
	case s.Number:
		return p.appendUnsigned(b, "number", binary.BigEndian.Uint64(s.Value))
	}
	return p.appendField(b, dataField, s.Value)
}

func (p *printer) appendUnsigned(b []byte, name string, n uint64) []byte {
	return strconv.AppendUint(p.appendName(b, name), n, 10)
}
