// Package report prints what a log holds, as text or as JSON: its records, its units, its map and any damage.
// It also extracts messages from a log, and replays them.
//
// Whatever bytes the log holds, the output is printable UTF-8, and so is safe on a terminal.
package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"example.com/reclog/logmgr"
)

// A Format is a way to print a report.
type Format int

// The formats.
const (
	Text Format = iota // for people
	JSON               // one object a line
)

// flushBytes fills a pipe with one write.
const flushBytes = 64 << 10

// Verify checks every copy of everything in the log, and its backups. It prints a line
// for each damaged place, then the verdict. If there is damage, the error wraps the first [logmgr.DamageError].
func Verify(ctx context.Context, w io.Writer, format Format, log *logmgr.Inspector) error {
	p := printer{w: w, format: format}
	for damage, err := range log.Verify(ctx) {
		if err == nil {
			err = p.damage(damage)
		}
		if err != nil {
			return p.finish(err)
		}
	}
	switch {
	case format == JSON:
		p.buf = fmt.Appendf(p.buf, "{\"sound\":%t,\"damaged_places\":%d}\n", p.damaged == 0, p.damaged)
	case p.damaged == 0:
		p.buf = append(p.buf, "sound: no damage in any copy\n"...)
	}
	return p.finish(nil)
}

// A printer gathers lines into large writes, and keeps count of the damage that it has printed.
type printer struct {
	w      io.Writer
	format Format
	buf    []byte
	clock  clock
	phrase []byte // scratch for appendChange

	damaged     int
	firstDamage *logmgr.DamageError
}

// flushIfFull is called after each line.
func (p *printer) flushIfFull() error {
	if len(p.buf) < flushBytes {
		return nil
	}
	return p.flush()
}

func (p *printer) damage(d *logmgr.DamageError) error {
	if p.damaged++; p.damaged == 1 {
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
	return append(appendEscaped(b, text, func(b, char []byte) []byte {
		if c := char[0]; c == '"' || c == '\\' {
			return append(b, c)
		}
		return escapeJSON(b, char)
	}), '\n'), nil
}

func (p *printer) flush() error {
	if len(p.buf) == 0 {
		return nil
	}
	_, err := p.w.Write(p.buf)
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
