package report

import (
	"fmt"
	"strconv"
)

var xidField = &field{"xid", "xid_"}

// unit prints a line of the summary.
func (p *printer) unit(log *history, u *unit) error {
	b, name := p.buf, outcomeNames[u.outcome]
	if p.format == JSON {
		b, _ = u.urid.AppendText(append(b, `{"unit":{"urid":"`...))
		b = p.appendWord(append(b, '"'), "outcome", name)
	} else {
		b, _ = u.urid.AppendText(append(b, "unit "...))
		b = append(append(append(b, ' '), name...), "          "[len(name):]...)
	}
	b = append(b, log.label...)
	if len(u.xid) > 0 {
		b = p.appendField(b, xidField, u.xid)
	}
	b = p.appendSet(b, "owners", u.owners, &log.printed)
	b = p.appendQuote(p.clock.appendTime(p.appendQuote(p.appendName(b, "first_time")), u.began))
	b = p.appendQuote(p.clock.appendTime(p.appendQuote(p.appendName(b, "last_time")), u.ended))
	b, _ = u.last.AppendText(p.appendQuote(p.appendName(b, "last_rba")))
	b = p.appendNumber(p.appendNumber(p.appendQuote(b), "records", u.records), "bytes", u.bytes)
	b = p.appendSet(b, "page_sets", u.pageSets, &pageSetNames[p.format])
	if u.shunted {
		b = append(p.appendName(b, "shunted"), "true"...)
	}
	if u.partial {
		b = append(p.appendName(b, "partial"), "true"...)
	}
	p.buf = b
	if p.format == JSON {
		p.buf = append(p.buf, "}}"...)
	}
	p.buf = append(p.buf, '\n')
	return p.flushIfFull()
}

var pageSetNames = func() (names [2][256]string) {
	for set := range pageSets {
		names[Text][set], names[JSON][set] = strconv.Itoa(set), strconv.Itoa(set)
	}
	return names
}()

func (p *printer) appendSet(b []byte, name string, set byteSet, names *[256]string) []byte {
	b = append(p.appendName(b, name), '[')
	for n, comma := set.pop(), ""; n >= 0; n, comma = set.pop(), "," {
		b = append(append(b, comma...), names[n]...)
	}
	return append(b, ']')
}

func (p *printer) unitTotals(n *[outcomeCount]int64) {
	layout := "units: %d committed, %d backed out, %d in flight, %d in doubt\n"
	if p.format == JSON {
		layout = `{"units":{"committed":%d,"backed_out":%d,"in_flight":%d,"in_doubt":%d}}` + "\n"
	}
	p.buf = fmt.Appendf(p.buf, layout, n[committed], n[backedOut], n[inFlight], n[inDoubt])
}
