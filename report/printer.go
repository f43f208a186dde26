package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"example.com/reclog/logmgr"
)

// flushBytes fills a pipe with one write.
const flushBytes = 64 << 10

// A printer gathers lines into large writes, and keeps count of the damage that it has printed.
type printer struct {
	w      io.Writer // if nil, the lines stay in buf
	format Format
	buf    []byte
	clock  clock
	phrase []byte // scratch for appendChange

	damaged     int
	firstDamage *logmgr.DamageError
}

// flushIfFull is called after each line.
func (p *printer) flushIfFull() error {
	if len(p.buf) < flushBytes || p.w == nil {
		return nil
	}
	return p.flush()
}

func (p *printer) damage(d *logmgr.DamageError) error {
	p.damaged++
	if p.damaged == 1 {
		p.firstDamage = d
	}
	if p.format == JSON {
		return object(p, "damage", d)
	}
	p.buf = fmt.Appendf(p.buf, "damage: %s\n", Printable(d.Describe()))
	return p.flush()
}

// object prints {"name":value} on a line.
func object[T any](p *printer, name string, value T) error {
	var err error
	if p.buf, err = AppendJSON(p.buf, map[string]T{name: value}); err != nil {
		return err
	}
	return p.flush()
}

// AppendJSON appends a line of JSON.
func AppendJSON[T any](b []byte, value T) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return b, err
	}
	// encoding/json lets through characters that a terminal acts on, such as DEL and the C1 controls.
	return append(wholeJSON.append(b, text), '\n'), nil
}

func (p *printer) flush() error { return p.flushTo(p.w) }

func (p *printer) flushTo(w io.Writer) error {
	if len(p.buf) == 0 {
		return nil
	}
	_, err := w.Write(p.buf)
	p.buf = p.buf[:0]
	return err
}

// finish flushes, and returns the error that stopped the report or, failing that, one for its damage.
func (p *printer) finish(stopped error) error {
	if err := errors.Join(stopped, p.flush()); err != nil {
		return err
	}
	switch p.damaged {
	case 0:
		return nil
	case 1:
		return p.firstDamage
	default:
		return fmt.Errorf("%d damaged places; the first: %w", p.damaged, p.firstDamage)
	}
}
