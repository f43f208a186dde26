// Package report prints what a log holds, as text or as JSON: its records, its units, its map and any damage.
// It also extracts messages from a log, and replays them.
//
// Whatever bytes the log holds, the output is printable UTF-8, and so is safe on a terminal.
package report

import (
	"context"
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
