package recovery

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"

	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
	"example.com/reclog/shunt"
)

// shuntAll counts a checkpoint for each unit, and shunts those that are due. It reports whether it shunted any.
func (m *Manager) shuntAll(ctx context.Context, crowded bool) (shunted bool, _ error) {
	s, next := m.state(), m.Writer.Position().Next
	var early rba.RBA
	if crowded {
		early = s.StartOf(s.MarkIf(next))
	}
	var due []*Unit
	var room int64
	hold := next // after the shunts
	for _, u := range m.units() {
		u.mu.Lock()
		if u.Checkpoints++; u.logged() && shunt.Due(&u.State, early) {
			due, room = append(due, u), room+shunt.Cost(&u.State)
		} else if u.logged() {
			hold = min(hold, u.Hold())
		}
		u.mu.Unlock()
	}
	if len(due) == 0 {
		return false, nil
	}

	// The room is set aside for all of them first, so that none is begun that cannot be finished.
	room += 2 * format.BlockBytes
	err := m.Writer.Append(ctx, nil, ring.Claim{Reserve: ring.Reserve{Ending: room}, Right: rightOf(s.Frees(hold)), Patience: ring.OffloadsOnly})
	if err == nil {
		m.lull.shunts++
		defer func() { m.Writer.Adjust(ring.Reserve{Ending: -room}) }()
		err = m.Writer.Force(ctx, m.Writer.Position().Next)
	}
	stacks := make([]stack, len(due))
	for i, u := range due {
		stacks[i] = u.beginShunt(m.Writer.Position().Next)
	}
	for i, u := range due {
		failure := err
		if failure == nil {
			failure = u.shunt(ctx, stacks[i], &room)
		}
		switch urid := slog.String("urid", u.URID().String()); {
		case failure == nil:
			shunted = true
			m.Stats.Shunts.Add(1)
			m.Events.Say(event.Shunted, urid, slog.String("rba", stacks[i].at.String()))
		case ctx.Err() != nil || errors.Is(failure, fault.ErrFailed):
			return false, failure
		case !errors.Is(failure, fault.ErrUnitEnded) && (!crowded || m.shuntFailures.Due()):
			m.Events.Say(event.ShuntFailed, urid, event.Cause(failure))
		}
	}
	return shunted, nil
}

// A stack is a unit as it was when its shunt began.
type stack struct {
	unit.State
	at rba.RBA // whatever it has pushed since lies after this
}

func (u *Unit) beginShunt(at rba.RBA) stack {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.lowest = u.Depth
	return stack{u.State, at}
}

// shunt copies a stack, using up room. The unit works on meanwhile: the copies stand for as much of the stack as it
// has not popped.
func (u *Unit) shunt(ctx context.Context, s stack, room *int64) error {
	add := func(t format.Type, data []byte, cost int64) (rba.RBA, error) {
		entries := []ring.Entry{{Header: format.Header{Type: t, RM: format.Recovery, URID: s.URID}, Data: [3][]byte{data}}}
		if done := u.m.compress(&entries[0]); done != nil {
			defer done()
		}
		err := u.m.Writer.Append(ctx, entries, ring.Claim{Reserve: ring.Reserve{Ending: -cost}, Right: ring.ToRelieve, Patience: ring.OffloadsOnly})
		if entries[0].RBA != 0 {
			*room -= cost
			u.m.Stats.ShuntBytes.Add(uint64(len(data)))
		}
		return entries[0].RBA, err
	}
	var packer shunt.Packer
	var records rba.Range
	var ahead int
	err := u.m.walk(ctx, s.State, 0, func(op undo) error {
		if !packer.Add(op.Op) && op.Depth > 1 {
			return nil
		} else if u.gone.Load() {
			return fault.ErrUnitEnded
		}
		runtime.Gosched() // a committer may be waiting for this processor
		data, cost := packer.Take()
		ahead = u.m.Writer.GiveWay(ctx, ahead) + len(data)
		at, err := add(format.Shunt, data, cost)
		records = rba.Range{Start: cmp.Or(records.Start, at), End: at + 1}
		return err
	})
	if err != nil {
		return err
	}

	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ended {
		return fault.ErrUnitEnded
	}
	// From here on, compensation records no longer say where the originals are, so restart must hear of this first.
	done, c := unit.Shunt{Began: s.at, Records: records, Through: u.lowest}, format.Coder{}
	done.Code(&c)
	at, err := add(format.Shunted, c.Bytes, shunt.Overhead)
	if err == nil {
		u.Shunted(at, done)
	}
	return err
}
