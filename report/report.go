// Package report prints what a log holds, as text or as JSON: its records, its map and any damage.
// Whatever bytes the log holds, the output is printable UTF-8, and so is safe on a terminal.
package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store"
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

// Records prints a line for each record still on disk, starting at from; 0 is the oldest. It prints damage
// where it meets it and goes on, and then returns an error that wraps the first [logmgr.DamageError].
func Records(ctx context.Context, w io.Writer, format Format, log *logmgr.Inspector, from rba.RBA) error {
	resources := log.Map().Resources
	p := printer{w: w, format: format, managers: managerNames(format, resources), storeManager: -1}
	if i := slices.Index(resources, store.ResourceName); i >= 0 {
		p.storeManager = int(logmgr.RMFirstResource) + i
	}
	for rec, err := range log.All(ctx, from) {
		if err == nil {
			err = p.record(&rec)
		} else if damage, ok := errors.AsType[*logmgr.DamageError](err); ok {
			err = p.damage(damage)
		}
		if err != nil {
			return p.finish(err)
		}
	}
	return p.finish(nil)
}

// Verify checks every copy of everything in the log. It prints a line for each damaged place, then the
// verdict. If there is damage, the error wraps the first [logmgr.DamageError].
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

	managers     [256]string
	storeManager int    // -1 if the log has no store
	phrase       []byte // scratch for appendChange

	damaged     int
	firstDamage *logmgr.DamageError
}

func (p *printer) record(rec *logmgr.Record) error {
	if p.format == JSON {
		p.buf = p.appendJSON(p.buf, rec)
	} else {
		p.buf = p.appendText(p.buf, rec)
	}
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
	text, err := json.Marshal(map[string]T{name: value})
	if err != nil {
		return err
	}
	// encoding/json lets through characters that a terminal acts on, such as DEL and the C1 controls.
	p.buf = appendEscaped(p.buf, text, func(b, char []byte) []byte {
		if c := char[0]; c == '"' || c == '\\' {
			return append(b, c)
		}
		return escapeJSON(b, char)
	})
	p.buf = append(p.buf, '\n')
	return p.flush()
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
