package report

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"unicode/utf8"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// Records are formatted by appending, without fmt or encoding/json: there are millions a second.

func appendRecordText(b []byte, rec *logmgr.Record, clock *clock) []byte {
	b, _ = rec.RBA.AppendText(b)
	b = clock.appendTime(append(b, ' '), rec.LRSN)
	b, _ = rec.LRSN.AppendText(append(b, " lrsn="...))
	if rec.URID != 0 {
		b, _ = rec.URID.AppendText(append(b, " urid="...))
	}
	b = append(append(b, " rm="...), rec.RM.String()...)
	b = append(append(b, " type="...), rec.Type.String()...)
	b = strconv.AppendInt(append(b, " bytes="...), int64(len(rec.Data)), 10)
	if utf8.Valid(rec.Data) {
		b = appendQuoted(append(b, " data="...), rec.Data, escapeGo)
	} else {
		b = hex.AppendEncode(append(b, " hex="...), rec.Data)
	}
	return append(b, '\n')
}

func appendRecordJSON(b []byte, rec *logmgr.Record, clock *clock) []byte {
	b, _ = rec.RBA.AppendText(append(b, `{"rba":"`...))
	b = clock.appendTime(append(b, `","time":"`...), rec.LRSN)
	b, _ = rec.LRSN.AppendText(append(b, `","lrsn":"`...))
	if rec.URID != 0 {
		b, _ = rec.URID.AppendText(append(b, `","urid":"`...))
	}
	b = append(append(b, `","rm":"`...), rec.RM.String()...)
	b = append(append(b, `","type":"`...), rec.Type.String()...)
	b = strconv.AppendInt(append(b, `","bytes":`...), int64(len(rec.Data)), 10)
	if utf8.Valid(rec.Data) {
		b = appendQuoted(append(b, `,"data":`...), rec.Data, escapeJSON)
	} else {
		b = append(base64.StdEncoding.AppendEncode(append(b, `,"base64":"`...), rec.Data), '"')
	}
	return append(b, "}\n"...)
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
