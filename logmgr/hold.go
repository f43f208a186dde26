package logmgr

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
)

// Bounds is the stretch of the log that can be read.
type Bounds struct {
	First   rba.RBA `json:"first"`   // records before this are released, and not held
	Durable rba.RBA `json:"durable"` // records before this are durable
	End     rba.RBA `json:"end"`     // every record is before this
}

// Bounds returns the log's bounds as they are now.
func (l *Log) Bounds() Bounds {
	first, p := l.state().First(), l.writer.Position()
	return Bounds{First: first, Durable: p.Forced, End: p.Next}
}

// Release says that the plain records before this RBA are no longer needed, so that their space may be reused
// once no hold keeps them. It forces the log that far, and is durable when it returns. An RBA beyond the end of
// the log is an error, and one before an earlier release changes nothing.
func (l *Log) Release(ctx context.Context, before rba.RBA) error {
	// Without the force, a crash could end the log before its own first record.
	if err := l.settle(ctx, before); err != nil {
		return err
	}
	next, found := l.nextPlain(ctx, max(before, l.state().Unreleased))
	return l.writer.Update(func(s *bsds.State) error {
		was := l.state()
		if s.Released = max(s.Released, before); next >= s.Unreleased {
			s.Unreleased, s.Pending = next, found || l.writer.Position().PlainEnd > next
		}
		if s.Released == was.Released && s.Unreleased == was.Unreleased && s.Pending == was.Pending {
			return bsds.ErrUnchanged
		}
		return nil
	})
}

// nextPlain returns as high an RBA as it can such that no plain record starts between from and it, and whether
// one may start there. Releasing a record by the RBA just after its own thus frees all of its space, however long it is.
func (l *Log) nextPlain(ctx context.Context, from rba.RBA) (_ rba.RBA, found bool) {
	c := cursors.Get().(*scan.Cursor)
	defer recycleCursor(c)
	c.Reset(l.source, from, l.writer.Position().Durable)
	for {
		switch ok, err := c.Next(ctx); {
		case err != nil:
			return from, true
		case !ok:
			return c.Position(), false
		case c.Type == format.Plain:
			return c.RBA, true
		}
	}
}

// A Hold keeps the log from an RBA on, whatever is released.
type Hold struct {
	Name string  `json:"name"`
	RBA  rba.RBA `json:"rba"`
}

// Hold sets or moves a named hold, which lasts until [Log.DropHold], across restarts. It forces the log up to at,
// which must be within the log's bounds; 0 means the first. A log has up to 1000 holds, each named by up to 100
// bytes of printable text.
func (l *Log) Hold(ctx context.Context, name string, at rba.RBA) error {
	if !isName(name, bsds.HoldNameBytesMax) {
		return fmt.Errorf("logmgr: hold name %.120q: want 1 to %d bytes of printable text", name, bsds.HoldNameBytesMax)
	}
	return l.update(ctx, at, func(s *bsds.State) error {
		if _, err := start(s, at); err != nil {
			return err
		}
		hold := bsds.Hold{Name: name, RBA: max(at, s.First())}
		switch i, ok := s.FindHold(name); {
		case ok:
			s.Holds[i] = hold
		case len(s.Holds) == bsds.HoldsMax:
			return fmt.Errorf("%w: the log has %d holds already; drop one", ErrTooLarge, bsds.HoldsMax)
		default:
			s.Holds = slices.Insert(s.Holds, i, hold)
		}
		return nil
	})
}

// DropHold ends a hold, durably. It does nothing if there is none of that name.
func (l *Log) DropHold(ctx context.Context, name string) error {
	return l.update(ctx, 0, func(s *bsds.State) error {
		i, ok := s.FindHold(name)
		if !ok {
			return bsds.ErrUnchanged
		}
		s.Holds = slices.Delete(s.Holds, i, i+1)
		return nil
	})
}

// FindHold returns where the named hold is, if there is one.
func (l *Log) FindHold(name string) (at rba.RBA, ok bool) {
	s := l.state()
	if i, ok := s.FindHold(name); ok {
		return s.Holds[i].RBA, true
	}
	return 0, false
}

// Holds returns the named holds, in the order of their names.
func (l *Log) Holds() []Hold { return holds(l.state()) }

func holds(s *bsds.State) []Hold {
	out := make([]Hold, len(s.Holds))
	for i, h := range s.Holds {
		out[i] = Hold(h)
	}
	return out
}

func isName(name string, bytesMax int) bool {
	return name != "" && len(name) <= bytesMax && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}
