package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"example.com/reclog/compress"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
	"example.com/reclog/shunt"
)

// ChangeBytesMax bounds the two operations of a change together.
const ChangeBytesMax = 255 << 20

// unitReserve is what each unit keeps besides the cost of its stack: room for its last record and the padding
// after it, and for its part of a checkpoint.
var unitReserve = ring.Reserve{Ending: format.BlockBytes + 128, Relief: shunt.Overhead + unit.Spread(unit.StateBytesMax+unit.XIDBytesMax)}

func stackReserve(cost int64) ring.Reserve { return ring.Reserve{Ending: cost, Relief: cost} }

// A Unit is a unit of recovery. Package logmgr describes its methods.
type Unit struct {
	m       *Manager
	urid    atomic.Uint64
	began   atomic.Uint64 // the LRSN of its first record; 0 if restart found it, until that is looked up
	inDoubt atomic.Bool
	gone    atomic.Bool // its last record has been written

	place    int // in the manager's list, from 1; under its lock
	offloads int // the offloader's own

	// mu is held for each call, a whole rollback included, but while waiting for room in the log only if an offload
	// is making some: the checkpoint that would make room must see the unit.
	mu sync.Mutex
	unit.State
	ended      bool
	lowest     int // the least depth since a shunt began
	savepoints []*Savepoint
	refused    []ring.Entry
	head       [unit.HeadBytesMax]byte
}

// Init readies a zero unit, which costs nothing until it changes something.
func (u *Unit) Init(m *Manager) { u.m = m }

// URID returns the RBA of the unit's first record, or 0.
func (u *Unit) URID() rba.RBA { return rba.RBA(u.urid.Load()) }

func (u *Unit) logged() bool { return u.State.URID != 0 && !u.ended }

func (u *Unit) checkInFlight() error {
	if u.ended || u.Status != unit.InFlight {
		return u.errEnded()
	}
	return nil
}

// errEnded blames the log if that has closed or failed, since that ends units too.
func (u *Unit) errEnded() error { return cmp.Or(u.m.Writer.Position().Err, fault.ErrUnitEnded) }

func (u *Unit) entry(t format.Type, rm format.RM) ring.Entry {
	return ring.Entry{Header: format.Header{Type: t, RM: rm, URID: u.State.URID}, Begins: u.State.URID == 0}
}

// advance logs new work, by calling log until there is room for it.
func (u *Unit) advance(ctx context.Context, e []ring.Entry, c ring.Claim, log func(ring.Claim) error) error {
	if e[0].Begins {
		c.Reserve = c.Add(unitReserve)
	}
	for {
		if err := u.checkInFlight(); err != nil {
			return err
		}
		if e[0].Begins { // first, so that no checkpoint can start after the record and miss the unit
			u.m.enlist(u)
		}
		c.Patience = ring.Impatient
		err := log(c)
		if e[0].Begins && e[0].RBA == 0 {
			u.m.delist(u)
		} else if e[0].Begins {
			u.State.URID = e[0].RBA
			u.began.Store(uint64(e[0].LRSN))
			u.urid.Store(uint64(e[0].RBA))
		}
		if !errors.Is(err, errNoRoom) {
			return err
		}
		c.Patience = ring.UnlessUnits
		u.mu.Unlock()
		err = u.m.Writer.AwaitRoom(ctx, e, c)
		u.mu.Lock()
		if err != nil {
			return err
		}
	}
}

// Change logs a change and applies it.
func (u *Unit) Change(ctx context.Context, name string, op, undo []byte) error {
	r := u.m.byName[name]
	if r == nil || r.group == nil && name == SharedName {
		return fmt.Errorf("logmgr: no resource named %q was given to Open", name)
	} else if r.group != nil {
		if err := r.group.secure(ctx, u.m); err != nil {
			return err
		}
	}
	if len(op)+len(undo) > ChangeBytesMax {
		return fmt.Errorf("%w: a change of %d bytes, with its undo, is over the limit of 255 MiB", fault.ErrTooLarge, len(op)+len(undo))
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.change(ctx, r, op, undo, nil)
}

// TryChange is Change under the resource's own lock.
func (u *Unit) TryChange(ctx context.Context, name string, op, undo []byte, apply func() error) (tried bool, err error) {
	r := u.m.byName[name]
	if r == nil || name == SharedName || len(op)+len(undo) > ChangeBytesMax || u.m.state().Compression == compress.Zstd || !u.mu.TryLock() {
		return false, nil
	}
	defer u.mu.Unlock()
	if err = u.change(ctx, r, op, undo, apply); errors.Is(err, errBusy) {
		return false, nil
	}
	return true, err
}

// change waits for nothing if it is given apply.
func (u *Unit) change(ctx context.Context, r *resource, op, undo []byte, apply func() error) error {
	step := unit.Step{Depth: u.Depth + 1, Below: u.Top, Op: op, Undo: undo}
	var e [1]ring.Entry
	if done := u.fill(&e[0], format.Change, r.rm, &step); done != nil {
		defer done()
	}
	var c ring.Claim
	var sp *Savepoint
	if len(undo) > 0 {
		c.Reserve = stackReserve(unit.OpCost(undo))
		if n := len(u.savepoints); n > 0 && u.savepoints[n-1].padding == 0 {
			sp, c.Ending = u.savepoints[n-1], c.Ending+format.BlockBytes
		}
	}
	err := u.advance(ctx, e[:], c, func(c ring.Claim) error {
		if apply != nil {
			return u.m.tryLogAndApply(ctx, r, e[:], c, apply)
		}
		return u.m.logAndApply(ctx, r, e[:], c, op)
	})
	if e[0].RBA != 0 {
		u.Changed(e[0].RBA, &step)
		u.Touch(r.rm)
		if sp != nil {
			sp.padding = format.BlockBytes
		}
	}
	return err
}

// fill makes e the record of a step, until done, if not nil, is called.
func (u *Unit) fill(e *ring.Entry, t format.Type, rm format.RM, step *unit.Step) (done func()) {
	e.Type, e.RM, e.URID, e.Begins = t, rm, u.State.URID, u.State.URID == 0
	e.Data[0], e.Data[1], e.Data[2] = step.AppendHead(u.head[:0]), step.Op, step.Undo
	if u.m.byRM[rm].name == SharedName {
		return nil
	}
	return u.m.compress(e)
}

// Prepare makes the unit durable, and leaves it in doubt.
func (u *Unit) Prepare(ctx context.Context, xid string) error {
	if xid == "" || len(xid) > unit.XIDBytesMax {
		return fmt.Errorf("logmgr: xid %.300q: want 1 to %d bytes", xid, unit.XIDBytesMax)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	e := [...]ring.Entry{u.entry(format.Prepare, format.Recovery)}
	e[0].Data[0] = []byte(xid)
	return u.advance(ctx, e[:], ring.Claim{}, func(c ring.Claim) error {
		if err := u.m.name(xid, u); err != nil {
			return err
		}
		err := u.m.Writer.Write(ctx, e[:], c)
		if e[0].RBA == 0 {
			u.m.unname(xid)
		} else {
			u.Prepared(e[0].RBA, xid)
			u.inDoubt.Store(true)
			return err
		}
		return noRoom(err)
	})
}

func (m *Manager) name(xid string, u *Unit) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.prepared[xid] != nil {
		return fmt.Errorf("logmgr: a unit is already in doubt under xid %q", xid)
	}
	m.prepared[xid] = u
	return nil
}

func (m *Manager) unname(xid string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.prepared, xid)
}

// Commit ends the unit, durably.
func (u *Unit) Commit(ctx context.Context) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if err := u.checkInFlight(); err != nil {
		return err
	}
	return u.commit(ctx)
}

func (u *Unit) commit(ctx context.Context) error {
	return u.insist(ctx, func() error { return u.end(ctx, format.Commit, true) })
}

// insist repeats a step towards the unit's end for as long as offload, which is failing, leaves no room for it.
// It waits with the unit unlocked, since the checkpoint that would cure a full disk must see it.
func (u *Unit) insist(ctx context.Context, step func() error) error {
	for status := u.Status; ; {
		u.refused = nil
		err := step()
		if u.refused == nil {
			return err
		}
		u.mu.Unlock()
		err = u.m.Writer.AwaitRoom(ctx, u.refused, ring.Claim{Right: ring.ToEnd})
		u.mu.Lock()
		if err != nil {
			return err
		} else if u.ended || u.Status != status {
			return u.errEnded()
		}
	}
}

// noteRefusal keeps the size of a record that found no room, for insist.
func (u *Unit) noteRefusal(e *ring.Entry, err error) error {
	if errors.Is(err, fault.ErrFull) {
		u.refused = []ring.Entry{{Header: e.Header}}
	}
	return err
}

// end writes the unit's last record, if it has any other.
func (u *Unit) end(ctx context.Context, t format.Type, force bool) (err error) {
	if u.State.URID == 0 {
		u.ended = true
		return nil
	}
	e := [...]ring.Entry{u.entry(t, format.Recovery)}
	c := ring.Claim{Reserve: unitReserve.Add(stackReserve(u.Cost)).Add(paddingOf(u.savepoints)).Negated(), Right: ring.ToEnd, Patience: ring.OffloadsOnly}
	if force {
		err = u.m.Writer.Write(ctx, e[:], c)
	} else {
		err = u.m.Writer.Append(ctx, e[:], c)
	}
	if e[0].RBA != 0 {
		u.ended, u.Last = true, e[0].RBA
		u.gone.Store(true)
		u.m.delist(u)
		if t == format.Commit {
			u.m.Stats.Commits.Add(1)
		} else {
			u.m.Stats.Backouts.Add(1)
		}
	}
	return u.noteRefusal(&e[0], err)
}

// Resolve ends the unit that is in doubt under xid, durably.
func (m *Manager) Resolve(ctx context.Context, xid string, commit bool) error {
	if err := m.Writer.Admit(ctx); err != nil {
		return err
	}
	return m.withPrepared(xid, func(u *Unit) error {
		// Once the unit is gone, a retry is told that it is done. So it must be, whatever becomes of ctx.
		if !commit {
			return u.rollback()
		} else if u.Status == unit.InBackout {
			return fmt.Errorf("%w: %q is being rolled back", fault.ErrNotInDoubt, xid)
		}
		return u.commit(context.WithoutCancel(ctx))
	})
}

func (m *Manager) withPrepared(xid string, f func(*Unit) error) error {
	m.mu.Lock()
	u := m.prepared[xid]
	m.mu.Unlock()
	if u != nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		if !u.ended && u.XID == xid {
			return f(u)
		}
	}
	return cmp.Or(m.Writer.Position().Err, fmt.Errorf("%w: %q", fault.ErrNotInDoubt, xid))
}
