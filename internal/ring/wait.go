package ring

import (
	"cmp"
	"context"
	"fmt"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// appendSlowly waits for space in the ring, and then, in its turn, for room in the buffer.
func (w *Writer) appendSlowly(ctx context.Context, entries []Entry, c *Claim) error {
	if c.Patience == Instant {
		return fault.ErrFull
	}
	for done := false; !done; {
		if err := w.awaitSpace(ctx, entries, c); err != nil {
			return err
		}
		w.stats.BufferWaits++
		err := w.inTurn(ctx, func() (err error) {
			done, err = w.putWhenItFits(ctx, entries, c)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// capacity is the most room that the ring is sure to have: the data set that the log ends in cannot be reused.
func capacity(s *bsds.State) rba.RBA { return rba.RBA(len(s.DataSets)-1) * rba.RBA(s.DataSetBytes) }

// needs returns the room that entries would take if no other unit were open.
func (w *Writer) needs(entries []Entry, c *Claim) rba.RBA {
	if c.Right != Ordinary {
		return w.endOf(entries, 0)
	}
	r := w.base.Add(c.Reserve)
	return w.endOf(entries, 0) + rba.RBA(r.Ending+r.Relief)
}

// admits reports whether entries may start now. If the ring could never have room for all of them at once, they
// go on as offload does.
func (w *Writer) admits(entries []Entry, c *Claim) bool {
	end, s := w.endOf(entries, w.next), w.state
	return !w.ring.suspended.Load() && (w.roomFor(end, c) || !s.Archiving.Off && w.stalled == nil && !w.closing &&
		(end <= s.Width.Stop() || c.Right != Ordinary) && w.endOf(entries, 0)+w.kept(s, c) > capacity(s))
}

func (w *Writer) awaitSpace(ctx context.Context, entries []Entry, c *Claim) (err error) {
	var waited bool
	var relief struct {
		at  rba.RBA // the end of the log when relief last failed to make room
		err error
	}
	for w.refusal(c.Right) == nil && !w.admits(entries, c) {
		s, relieve := w.state, w.hooks.Load().Relieve
		stuck := s.Archiving.Off || w.stalled != nil // no offload is about to make room
		switch {
		case c.Patience == Impatient:
			err = fault.ErrFull
		case w.closing:
			err = fault.ErrClosed
		case w.ring.suspended.Load():
			err = w.await(ctx)
		case c.Right == Ordinary && w.endOf(entries, w.next) > s.Width.Stop():
			err = fmt.Errorf("%w: the log stops at RBA %v; run reclog rba widen or reclog rba reset", fault.ErrRangeEnd, s.Width.Stop())
		case s.Archiving.Off && c.Right == ToEnd:
			err = fmt.Errorf("%w: a unit that outgrew the ring while archiving was on cannot end without it; turn it on, or add data sets", fault.ErrFull)
		case s.Archiving.Off && w.needs(entries, c) > capacity(s):
			err = fmt.Errorf("%w: with archiving off, %d bytes of log and reserve must fit in all but one of %d data sets of %d bytes",
				fault.ErrTooLarge, w.needs(entries, c), len(s.DataSets), s.DataSetBytes)
		case stuck && c.Patience == OffloadsOnly:
			err = fmt.Errorf("%w: %w", fault.ErrFull, w.whyFull(s))
		case w.durable < format.Floor(w.next): // what is not durable cannot be read or offloaded, and so may never make way
			err = w.drain(ctx)
		case stuck && relieve != nil && c.Right == Ordinary && relief.at != w.next:
			limit, next := w.limit, w.next
			w.mu.Unlock()
			relief.err = relieve(ctx)
			w.mu.Lock()
			if err = ctx.Err(); w.limit == limit && (w.next == next || relief.err != nil) {
				relief.at = w.next
			}
		case w.durable < w.next && (w.mayPad() || c.Right == ToEnd): // after relief, whose room the padding would take
			err = w.drain(ctx)
		case !waited && w.full.Due():
			why := w.whyFull(s)
			w.mu.Unlock()
			w.ring.Events.Say(event.OutOfSpace, event.Cause(why))
			w.mu.Lock()
		case stuck && (w.failWhenFull || relief.err != nil):
			err = fmt.Errorf("%w: %w", fault.ErrFull, cmp.Or(relief.err, w.whyFull(s)))
		case s.Archiving.Off && c.Patience == UnlessUnits && w.rollbacks == 0 && s.StartOf(s.MarkIf(w.next)) >= s.StartOf(w.next):
			err = fmt.Errorf("%w: open units need the rest of the ring to roll back in; end one, add data sets, or turn archiving on", fault.ErrFull)
		default:
			if !waited {
				waited = true
				w.stats.SpaceWaits++
			}
			if waiting := w.hooks.Load().Waiting; waiting != nil {
				waiting()
			}
			err, relief.at = w.await(ctx), 0
		}
		if err != nil {
			return err
		}
	}
	return w.refusal(c.Right)
}

func (w *Writer) whyFull(s *bsds.State) error {
	if s.Archiving.Off {
		return fmt.Errorf("all %d data sets are held by %s", len(s.DataSets), s.Holder())
	}
	why := fmt.Errorf("%d of %d data sets await offload", len(s.Backlog(w.durable)), len(s.DataSets))
	if w.stalled != nil {
		return fmt.Errorf("%w: %w", why, w.stalled)
	}
	return why
}

// inTurn calls f, with mu held, while all other appends are held back. Turns are taken in order.
func (w *Writer) inTurn(ctx context.Context, f func() error) error {
	w.mu.Unlock()
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		w.mu.Lock()
		return ctx.Err()
	}
	w.mu.Lock()
	w.gated = true
	defer func() {
		w.gated, w.long = false, false
		w.announce()
		<-w.turn
	}()
	return f()
}

// putWhenItFits gives up, to wait for the ring without the turn, if that has filled meanwhile.
func (w *Writer) putWhenItFits(ctx context.Context, entries []Entry, c *Claim) (done bool, err error) {
	for w.refusal(c.Right) == nil && w.admits(entries, c) {
		end := w.endOf(entries, w.next)
		if long := !w.fits(end) || !w.roomFor(end, c); !long || w.durable == w.next {
			w.long = long
			return true, w.put(entries, end, c)
		}
		if err := w.drain(ctx); err != nil {
			return false, err
		}
	}
	return false, w.refusal(c.Right)
}

// awaitBlock waits until a long append can have one more block, filled up to end, and still leave the reserve: offload
// may fail at any point of it. Half a record cannot be taken back, so only Close or a failure ends the wait.
func (w *Writer) awaitBlock(end rba.RBA, right Right) (err error) {
	for err == nil && (!w.fits(w.next+format.BlockBytes) || !w.roomFor(end, &Claim{Right: right})) {
		switch {
		case w.durable < w.next:
			err = w.drain(context.Background())
		case w.refusal(Ordinary) != nil:
			w.failure = w.refusal(Ordinary)
			err = w.failure
		default:
			err = w.await(context.Background())
		}
	}
	return err
}

// drain releases mu until one more write has finished.
func (w *Writer) drain(ctx context.Context) error {
	if w.failure != nil {
		return w.failure
	}
	if w.group.led {
		return w.await(ctx)
	}
	defer w.mu.Lock()
	return w.leadAndUnlock(w.group.queue(w.group.begun+1).waiting > 0)
}
