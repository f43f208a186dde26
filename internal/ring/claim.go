package ring

import (
	"context"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A Reserve is log space kept back from ordinary appends.
type Reserve struct {
	Ending int64 // to roll back and end every open unit
	Relief int64 // to shunt every open unit once, and take the checkpoint that frees the ring
}

// Add returns the sum of two reserves.
func (r Reserve) Add(o Reserve) Reserve { return Reserve{r.Ending + o.Ending, r.Relief + o.Relief} }

// Negated returns the reserve that cancels r.
func (r Reserve) Negated() Reserve { return Reserve{-r.Ending, -r.Relief} }

// A Right says which reserves an append may use.
type Right uint8

// The rights. Only Ordinary is refused at the RBA stop, and once the writer is closing.
const (
	Ordinary  Right = iota // neither
	ToTidy                 // neither, for a checkpoint that frees nothing
	ToRelieve              // Relief
	ToEnd                  // both
)

// A Patience says what an append waits for when the ring has no room.
type Patience uint8

// The degrees of patience. An append that runs out of it fails with ErrFull.
const (
	Patient      Patience = iota // anything
	UnlessUnits                  // anything but the end of some unit, which may be waiting for the caller
	OffloadsOnly                 // an offload that is working
	Impatient                    // nothing
	Instant                      // nothing, and not for the buffer either
)

// A Claim is the terms of an append. The zero value is a plain record's.
type Claim struct {
	Reserve  // added to the writer's if the append succeeds
	Right    Right
	Patience Patience
}

// reserveShare is how much of the ring each reserve may take when archiving is on. A unit may then outgrow the
// ring, and so large a rollback goes on as offload does.
const reserveShare = 8

// kept returns the space that an append must leave.
func (w *Writer) kept(s *bsds.State, c *Claim) rba.RBA {
	r := w.reserve.Add(c.Reserve)
	if !s.Archiving.Off {
		most := int64(len(s.DataSets)-1) * s.DataSetBytes / reserveShare
		r = Reserve{min(r.Ending, most), min(r.Relief, most)}
	}
	switch c.Right {
	case Ordinary, ToTidy:
		return rba.RBA(r.Ending + r.Relief)
	case ToRelieve:
		return rba.RBA(r.Ending)
	}
	return 0
}

// roomFor reports whether the log may grow to end.
func (w *Writer) roomFor(end rba.RBA, c *Claim) bool {
	s := w.state
	return end+w.kept(s, c) <= w.limit && (c.Right != Ordinary || end <= s.Width.Stop())
}

// Keep sets the reserve that the log starts with: a base that lasts, and that of the units which restart found.
func (w *Writer) Keep(base, units Reserve) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.base, w.reserve = base, base.Add(units)
}

// Unpadded runs a rollback, which must not force the log. A force between two of its records would pad a block that
// nobody has reserved, so while room is short forces wait for it.
func (w *Writer) Unpadded(rollback func() error) error {
	count := func(n int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.rollbacks += n
		w.announce()
	}
	count(1)
	defer count(-1)
	return rollback()
}

func (w *Writer) mayPad() bool {
	return w.rollbacks == 0 || w.roomFor(format.Ceil(w.next), &Claim{Right: ToTidy})
}

// awaitPadding waits until the log can afford a force up to this RBA, or needs none.
func (w *Writer) awaitPadding(ctx context.Context, before rba.RBA) (err error) {
	for err == nil && before > w.forced() && !w.mayPad() {
		err = w.await(ctx)
	}
	return err
}

// Adjust changes the reserve without asking whether there is room.
func (w *Writer) Adjust(by Reserve) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reserve = w.reserve.Add(by)
	w.announce()
}

// AwaitRoom waits, as Append would, until entries could be appended.
func (w *Writer) AwaitRoom(ctx context.Context, entries []Entry, c Claim) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.awaitSpace(ctx, entries, &c)
}

// Hooks are how the writer calls on the layers above it. But for Waiting, they are called with no lock held.
type Hooks struct {
	Switched func()                      // soon after a data set fills
	Loaded   func()                      // soon after the number of records given to ExpectLoad
	Waiting  func()                      // each time that an append waits for room in the ring
	Stalled  func()                      // when an offload fails
	Relieve  func(context.Context) error // tries to make room in the ring, and returns when it has tried
}

// SetHooks sets all the hooks. Until then, none is called.
func (w *Writer) SetHooks(h Hooks) { w.hooks.Store(&h) }

// ExpectLoad has the Loaded hook called once so many more records, shunts aside, have been appended.
func (w *Writer) ExpectLoad(records int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.untilLoaded = records
}
