package report

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// Records are formatted by appending, without fmt or encoding/json: there are millions a second.

func (p *printer) record(rec *entry) error {
	if p.format == JSON {
		p.buf = p.appendJSON(p.buf, rec)
	} else {
		p.buf = p.appendText(p.buf, rec)
	}
	return p.flushIfFull()
}

func (p *printer) appendText(b []byte, rec *entry) []byte {
	b, _ = rec.RBA.AppendText(b)
	b = p.clock.appendTime(append(b, ' '), rec.LRSN)
	b, _ = rec.LRSN.AppendText(append(b, " lrsn="...))
	if rec.URID != 0 {
		b, _ = rec.URID.AppendText(append(b, " urid="...))
	}
	b = append(append(append(b, rec.log.label...), " rm="...), rec.log.printed[rec.RM]...)
	b = append(append(b, " type="...), rec.Type.String()...)
	b = strconv.AppendInt(append(b, " bytes="...), int64(len(rec.shown())), 10)
	return append(p.appendContents(b, rec), '\n')
}

func (p *printer) appendJSON(b []byte, rec *entry) []byte {
	b, _ = rec.RBA.AppendText(append(b, `{"rba":"`...))
	b = p.clock.appendTime(append(b, `","time":"`...), rec.LRSN)
	b, _ = rec.LRSN.AppendText(append(b, `","lrsn":"`...))
	if rec.URID != 0 {
		b, _ = rec.URID.AppendText(append(b, `","urid":"`...))
	}
	b = append(append(append(append(b, '"'), rec.log.label...), `,"rm":`...), rec.log.printed[rec.RM]...)
	b = append(append(b, `,"type":"`...), rec.Type.String()...)
	b = strconv.AppendInt(append(b, `","bytes":`...), int64(len(rec.shown())), 10)
	return append(p.appendContents(b, rec), "}\n"...)
}

// word quotes a name, unless it would pass for one word as it is.
func word(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }) {
		return name
	}
	return string(inGo.appendQuoted(nil, []byte(name)))
}

// quote returns a name as a value of this format.
func (f Format) quote(name string) string {
	if f == JSON {
		return string(inJSON.appendQuoted(nil, []byte(name)))
	}
	return word(name)
}

// A field holds bytes of the user's. It has one name if they are UTF-8, and a prefix for that of their encoding if not.
type field struct{ name, prefix string }

var (
	dataField = &field{"data", ""}
	opField   = &field{"op", "op_"}
	undoField = &field{"undo", "undo_"}
)

// appendContents appends a record's operations if it has any, and otherwise its data.
func (p *printer) appendContents(b []byte, rec *entry) []byte {
	switch {
	case rec.stored != nil:
		return p.appendField(p.appendWord(b, "codec", codecNames[rec.Codec]), dataField, rec.stored)
	case rec.Type == logmgr.TypeStructure:
		return p.appendStructureBackup(b, rec.Data)
	case rec.Type == logmgr.TypePlain:
		return p.appendPlain(b, rec.Data)
	case rec.op == nil:
		return p.appendField(b, dataField, rec.Data)
	case rec.ofStore:
		return p.appendChange(b, rec)
	}
	b = p.appendField(b, opField, rec.op)
	if len(rec.undo) > 0 {
		b = p.appendField(b, undoField, rec.undo)
	}
	return b
}

var codecNames = [...]string{compress.CodecRLE: "RLE", compress.CodecZstd: "ZSTD"}

// appendName starts a field that is not the first of its line.
func (p *printer) appendName(b []byte, name string) []byte {
	if p.format == JSON {
		return append(append(append(b, `,"`...), name...), `":`...)
	}
	return append(append(append(b, ' '), name...), '=')
}

// appendQuote appends what goes on each side of a value that needs no escapes.
func (p *printer) appendQuote(b []byte) []byte {
	if p.format == JSON {
		return append(b, '"')
	}
	return b
}

func (p *printer) appendWord(b []byte, name, word string) []byte {
	return p.appendQuote(append(p.appendQuote(p.appendName(b, name)), word...))
}

func (p *printer) appendNumber(b []byte, name string, n int64) []byte {
	return strconv.AppendInt(p.appendName(b, name), n, 10)
}

func (p *printer) appendField(b []byte, f *field, data []byte) []byte {
	if p.format == JSON {
		return f.appendJSON(b, data)
	}
	return f.appendText(b, data)
}

func (f *field) appendText(b, data []byte) []byte {
	b = append(b, ' ')
	if utf8.Valid(data) {
		return inGo.appendQuoted(append(append(b, f.name...), '='), data)
	}
	return hex.AppendEncode(append(append(b, f.prefix...), "hex="...), data)
}

func (f *field) appendJSON(b, data []byte) []byte {
	b = append(b, `,"`...)
	if utf8.Valid(data) {
		return inJSON.appendQuoted(append(append(b, f.name...), `":`...), data)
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
