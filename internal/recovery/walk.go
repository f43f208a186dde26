package recovery

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/scan"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
	"example.com/reclog/shunt"
)

// makeReadable forces what a walk down to a depth would read.
func (m *Manager) makeReadable(ctx context.Context, s *unit.State, depth int) error {
	if s.Depth <= depth {
		return nil
	}
	return m.Writer.Force(ctx, max(s.Top+1, s.Shunt.Records.End))
}

// An undo is an operation of a unit's stack, and where the rest of the stack is.
type undo struct {
	shunt.Op
	below  rba.RBA // the change under it, if it is an original
	copied rba.RBA // its shunt record, if it is a copy
}

// walk visits a unit's undo operations from the top of its stack down to a depth.
func (m *Manager) walk(ctx context.Context, s unit.State, depth int, visit func(undo) error) error {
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
		if err := visit(undo{Op: shunt.Op{Depth: s.Depth, RM: c.RM, Bytes: step.Undo}, below: step.Below}); err != nil {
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
			if err := visit(undo{Op: op, copied: c.RBA}); err != nil || op.Depth == depth+1 {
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
		return m.walk(ctx, u.State, 0, func(op undo) error {
			r, err := m.resource(op.RM)
			if err != nil {
				return err
			}
			return visit(r.name, op.Bytes)
		})
	})
}
