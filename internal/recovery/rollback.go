package recovery

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/unit"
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
		return fmt.Errorf("%w, since its rollback to a savepoint failed: %w", fault.ErrUnitEnded, err)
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
	return u.m.walk(ctx, u.State, depth, func(op undo) error {
		r, err := u.m.resource(op.RM)
		if err != nil {
			return err
		}
		step := unit.Step{Depth: op.Depth - 1, Below: op.below, Final: u.Status == unit.InBackout, Op: op.Bytes}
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
		u.Shunt.Records.Start = max(u.Shunt.Records.Start, op.copied) // or each RollbackTo would read the shunt from its top
		if u.lowest = min(u.lowest, u.Depth); err == nil && each != nil {
			err = each()
		}
		return err
	})
}
