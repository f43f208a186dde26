package recovery

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
	"example.com/reclog/shunt"
)

// A Savepoint is a depth of a unit's stack.
type Savepoint struct {
	place, depth int
	padding      int64 // reserved, by the change after it, for the force that may follow a rollback to it
}

func paddingOf(savepoints []*Savepoint) (r ring.Reserve) {
	for _, sp := range savepoints {
		r.Ending += sp.padding
	}
	return r
}

// Savepoint marks the unit as it is now.
func (u *Unit) Savepoint() *Savepoint {
	u.mu.Lock()
	defer u.mu.Unlock()
	if n := len(u.savepoints); n == 0 || u.savepoints[n-1].depth != u.Depth {
		u.savepoints = append(u.savepoints, &Savepoint{place: n, depth: u.Depth})
	}
	return u.savepoints[len(u.savepoints)-1]
}

// RollbackTo undoes the changes since a savepoint.
func (u *Unit) RollbackTo(sp *Savepoint) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if err := u.checkInFlight(); err != nil {
		return err
	}
	if sp == nil || sp.place >= len(u.savepoints) || u.savepoints[sp.place] != sp {
		return errors.New("logmgr: the savepoint is another unit's, or the unit has been rolled back past it")
	}
	if err := u.unwind(sp.depth, func() error { return u.undoTo(sp.depth, nil) }); err != nil {
		u.Status = unit.InBackout // half of it must not be committed
		return err
	}
	u.m.Writer.Adjust(paddingOf(u.savepoints[sp.place:]).Negated())
	u.savepoints, sp.padding = u.savepoints[:sp.place+1], 0
	return nil
}

// Rollback undoes the unit and ends it, unless it is prepared or has ended.
func (u *Unit) Rollback() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ended || u.Status == unit.InDoubt {
		return nil
	}
	return u.rollback()
}

func (u *Unit) rollback() error {
	u.Status = unit.InBackout
	return u.unwind(0, func() error { return u.backOut(nil) })
}

// unwind runs a rollback down to a depth, beside other work.
func (u *Unit) unwind(depth int, rollback func() error) error {
	ctx := context.Background()
	return u.insist(ctx, func() error {
		if err := u.m.makeReadable(ctx, &u.State, depth); err != nil {
			return err
		}
		return u.m.Writer.Unpadded(rollback)
	})
}

// backOut forces only the end of a prepared unit. Restart would roll any other back again.
func (u *Unit) backOut(each func() error) error {
	u.Status = unit.InBackout
	if err := u.undoTo(0, each); err != nil {
		return err
	}
	return u.end(context.Background(), format.BackedOut, u.XID != "")
}

// undoTo compensates the changes above a depth, calling each, if not nil, after each.
func (u *Unit) undoTo(depth int, each func() error) error {
	ctx := context.Background()
	return u.m.walk(ctx, u.State, depth, func(op shunt.Op, below rba.RBA) error {
		r, err := u.m.resource(op.RM)
		if err != nil {
			return err
		}
		step := unit.Step{Depth: op.Depth - 1, Below: below, Final: u.Status == unit.InBackout, Op: op.Bytes}
		var e [1]ring.Entry
		if done := u.fill(&e[0], format.Compensation, op.RM, &step); done != nil {
			defer done()
		}
		c := ring.Claim{Reserve: stackReserve(-unit.OpCost(op.Bytes)), Right: ring.ToEnd, Patience: ring.OffloadsOnly}
		for {
			if err = u.m.logAndApply(ctx, r, e[:], c, op.Bytes); e[0].RBA != 0 {
				break
			} else if !errors.Is(err, errNoRoom) {
				return err
			} else if err := u.m.Writer.AwaitRoom(ctx, e[:], c); err != nil {
				return u.noteRefusal(&e[0], err)
			}
		}
		u.Compensated(e[0].RBA, &step)
		if u.lowest = min(u.lowest, u.Depth); err == nil && each != nil {
			err = each()
		}
		return err
	})
}

// makeReadable forces what a walk down to a depth would read.
func (m *Manager) makeReadable(ctx context.Context, s *unit.State, depth int) error {
	if s.Depth <= depth {
		return nil
	}
	return m.Writer.Force(ctx, max(s.Top+1, s.Shunt.Records.End))
}

// walk visits a unit's undo operations from the top of its stack down to a depth, with the change under each.
func (m *Manager) walk(ctx context.Context, s unit.State, depth int, visit func(op shunt.Op, below rba.RBA) error) error {
	if err := m.makeReadable(ctx, &s, depth); err != nil || s.Depth <= depth {
		return err
	}
	var c scan.Cursor
	c.Reset(m.Source, 0, m.Writer.Durable())
	for ; s.Depth > max(depth, s.Shunt.Through); s.Depth-- {
		step, err := readChange(ctx, &c, &s)
		if err != nil {
			return unreadable(&s, err)
		}
		if err := visit(shunt.Op{Depth: s.Depth, RM: c.RM, Bytes: step.Undo}, step.Below); err != nil {
			return err
		}
		s.Top = step.Below
	}
	for c.Seek(s.Shunt.Records.Start); s.Depth > depth; {
		data, err := readShunt(ctx, &c, &s)
		if err != nil {
			return unreadable(&s, err)
		}
		for op, err := range shunt.Unpack(data) {
			if err != nil || op.Depth < s.Depth {
				return unreadable(&s, c.Malformed())
			}
			if op.Depth > s.Depth { // undone before now
				continue
			}
			if err := visit(op, 0); err != nil || op.Depth == depth+1 {
				return err
			}
			s.Depth--
		}
	}
	return nil
}

func readChange(ctx context.Context, c *scan.Cursor, s *unit.State) (step unit.Step, _ error) {
	if err := c.Back(ctx, s.Top, s.Hold()); err != nil {
		return step, err
	}
	data, err := c.Borrow(ctx)
	if err == nil && (c.Type != format.Change || c.URID != s.URID || step.Parse(data) != nil || step.Depth != s.Depth) {
		err = c.Malformed()
	}
	return step, err
}

func readShunt(ctx context.Context, c *scan.Cursor, s *unit.State) ([]byte, error) {
	for {
		switch ok, err := c.Next(ctx); {
		case err != nil:
			return nil, err
		case !ok || c.RBA >= s.Shunt.Records.End:
			return nil, c.Malformed()
		case c.Type == format.Shunt && c.URID == s.URID:
			return c.Borrow(ctx)
		}
	}
}

// unreadable gives MQ's reason code for a log that has lost what backout needs. We never overwrite that, so it
// was destroyed from outside.
func unreadable(s *unit.State, err error) error {
	if errors.Is(err, fault.ErrCorrupt) || errors.Is(err, scan.ErrOvertaken) {
		return fmt.Errorf("logmgr: unit %v cannot be backed out, reason 00D1032A: %w", s.URID, err)
	}
	return err
}

// Undos visits the undo operations of the unit that is in doubt under xid, latest first.
func (m *Manager) Undos(ctx context.Context, xid string, visit func(resource string, op []byte) error) error {
	return m.withPrepared(xid, func(u *Unit) error {
		return m.walk(ctx, u.State, 0, func(op shunt.Op, _ rba.RBA) error {
			r, err := m.resource(op.RM)
			if err != nil {
				return err
			}
			return visit(r.name, op.Bytes)
		})
	})
}
