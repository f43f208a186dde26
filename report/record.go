package report

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store"
)

// Records are formatted by appending, without fmt or encoding/json: there are millions a second.

func (p *printer) appendText(b []byte, rec *logmgr.Record) []byte {
	b, _ = rec.RBA.AppendText(b)
	b = p.clock.appendTime(append(b, ' '), rec.LRSN)
	b, _ = rec.LRSN.AppendText(append(b, " lrsn="...))
	if rec.URID != 0 {
		b, _ = rec.URID.AppendText(append(b, " urid="...))
	}
	b = append(append(b, " rm="...), p.managers[rec.RM]...)
	b = append(append(b, " type="...), rec.Type.String()...)
	b = strconv.AppendInt(append(b, " bytes="...), int64(len(rec.Data)), 10)
	return append(p.appendContents(b, rec, (*field).appendText), '\n')
}

func (p *printer) appendJSON(b []byte, rec *logmgr.Record) []byte {
	b, _ = rec.RBA.AppendText(append(b, `{"rba":"`...))
	b = p.clock.appendTime(append(b, `","time":"`...), rec.LRSN)
	b, _ = rec.LRSN.AppendText(append(b, `","lrsn":"`...))
	if rec.URID != 0 {
		b, _ = rec.URID.AppendText(append(b, `","urid":"`...))
	}
	b = append(append(b, `","rm":`...), p.managers[rec.RM]...)
	b = append(append(b, `,"type":"`...), rec.Type.String()...)
	b = strconv.AppendInt(append(b, `","bytes":`...), int64(len(rec.Data)), 10)
	return append(p.appendContents(b, rec, (*field).appendJSON), "}\n"...)
}

// managerNames returns the rm field of each resource manager, ready to print. A resource goes by its own name.
func managerNames(format Format, resources []string) (names [256]string) {
	for i := range names {
		name := logmgr.ResourceManager(i).String()
		if r := i - int(logmgr.RMFirstResource); 0 <= r && r < len(resources) {
			name = resources[r]
		}
		if format == JSON {
			names[i] = string(appendQuoted(nil, []byte(name), escapeJSON))
		} else {
			names[i] = word(name)
		}
	}
	return names
}

// word quotes a name, unless it would pass for one word as it is.
func word(name string) string {
	if plainPrefix([]byte(name)) == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return string(appendQuoted(nil, []byte(name), escapeGo))
}

// A field holds bytes of the user's. It has one name if they are UTF-8, and a prefix for that of their encoding if not.
type field struct{ name, prefix string }

var (
	dataField = &field{"data", ""}
	opField   = &field{"op", "op_"}
	undoField = &field{"undo", "undo_"}
)

type fieldAppender func(f *field, b, data []byte) []byte

// appendContents appends a record's operations if it has any, and otherwise its data.
func (p *printer) appendContents(b []byte, rec *logmgr.Record, add fieldAppender) []byte {
	op, undo, ok := rec.Ops()
	if !ok {
		return add(dataField, b, rec.Data)
	}
	if int(rec.RM) == p.storeManager {
		if change, err := store.ParseChange(op); err == nil {
			return p.appendChange(b, &change, add)
		}
	}
	if b = add(opField, b, op); len(undo) > 0 {
		b = add(undoField, b, undo)
	}
	return b
}

func (f *field) appendText(b, data []byte) []byte {
	if b = append(b, ' '); utf8.Valid(data) {
		return appendQuoted(append(append(b, f.name...), '='), data, escapeGo)
	}
	return hex.AppendEncode(append(append(b, f.prefix...), "hex="...), data)
}

func (f *field) appendJSON(b, data []byte) []byte {
	if b = append(b, `,"`...); utf8.Valid(data) {
		return appendQuoted(append(append(b, f.name...), `":`...), data, escapeJSON)
	}
	return append(base64.StdEncoding.AppendEncode(append(append(b, f.prefix...), `base64":"`...), data), '"')
}

// A clock prints the times of LRSNs. Neighbouring records mostly share a second, so it formats each once.
type clock struct {
	second rba.LRSN
	prefix []byte
}

// appendTime appends RFC 3339 in UTC, to the microsecond.
func (c *clock) appendTime(b []byte, lrsn rba.LRSN) []byte {
	if second := lrsn / 1e9; second != c.second || c.prefix == nil {
		c.second, c.prefix = second, lrsn.Time().AppendFormat(c.prefix[:0], "2006-01-02T15:04:05")
	}
	b = append(b, c.prefix...)
	// The added million keeps the leading zeros, and its 1 gives way to the point.
	point := len(b)
	b = strconv.AppendUint(b, uint64(1e6+lrsn%1e9/1e3), 10)
	b[point] = '.'
	return append(b, 'Z')
}
