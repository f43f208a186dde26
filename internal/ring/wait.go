package ring

import (
	"context"
	"fmt"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
)

// appendSlowly waits for space in the ring, and then, in its turn, for room in the buffer.
func (w *Writer) appendSlowly(ctx context.Context, entries []Entry) error {
	for done := false; !done; {
		if err := w.awaitSpace(ctx, entries); err != nil {
			return err
		}
		w.stats.BufferWaits++
		err := w.inTurn(ctx, func() (err error) {
			done, err = w.putWhenItFits(ctx, entries)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// oversized reports whether the ring could never have room for all of entries at once: the data set that the
// log ends in cannot be reused.
func (w *Writer) oversized(s *bsds.State, entries []Entry) bool {
	return int64(w.endOf(entries, 0)) > int64(len(s.DataSets)-1)*s.DataSetBytes
}

// admits reports whether entries may start now. Oversized ones go on as offload does.
func (w *Writer) admits(entries []Entry) bool {
	end, s := w.endOf(entries, w.next), w.ring.Boot.State()
	return !w.suspended && (end <= w.limit || !s.Archiving.Off && w.stalled == nil && end <= s.Width.Stop() && w.oversized(s, entries))
}

func (w *Writer) awaitSpace(ctx context.Context, entries []Entry) (err error) {
	for waited := false; w.refusal() == nil && !w.admits(entries); {
		switch s := w.ring.Boot.State(); {
		case w.suspended:
			err = w.await(ctx)
		case w.endOf(entries, w.next) > s.Width.Stop():
			err = fmt.Errorf("%w: the log stops at RBA %v; run reclog rba widen or reclog rba reset", fault.ErrRangeEnd, s.Width.Stop())
		case s.Archiving.Off && w.oversized(s, entries):
			err = fmt.Errorf("%w: with archiving off, %d bytes of log must fit in all but one of %d data sets of %d bytes",
				fault.ErrTooLarge, w.endOf(entries, 0), len(s.DataSets), s.DataSetBytes)
		case w.durable < w.next: // what is not durable cannot be read or offloaded, and so may never make way
			err = w.drain(ctx)
		case !waited && w.full.Due():
			why := w.whyFull(s)
			w.mu.Unlock()
			w.ring.Events.Say(event.OutOfSpace, event.Cause(why))
			w.mu.Lock()
		case w.failWhenFull && (s.Archiving.Off || w.stalled != nil):
			err = fmt.Errorf("%w: %w", fault.ErrFull, w.whyFull(s))
		default:
			if !waited {
				waited = true
				w.stats.SpaceWaits++
			}
			err = w.await(ctx)
		}
		if err != nil {
			return err
		}
	}
	return w.refusal()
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
func (w *Writer) putWhenItFits(ctx context.Context, entries []Entry) (done bool, err error) {
	for w.refusal() == nil && w.admits(entries) {
		end := w.endOf(entries, w.next)
		if long := !w.fits(end) || end > w.limit; !long || w.durable == w.next {
			w.long = long
			return true, w.put(entries, end)
		}
		if err := w.drain(ctx); err != nil {
			return false, err
		}
	}
	return false, w.refusal()
}

// awaitBlock waits until a long append can have one more block. Half a record cannot be taken back, so only
// Close or a failure ends the wait.
func (w *Writer) awaitBlock() (err error) {
	for end := w.next + format.BlockBytes; err == nil && (!w.fits(end) || end > w.limit); {
		switch {
		case w.durable < w.next:
			err = w.drain(context.Background())
		case w.refusal() != nil:
			w.failure = w.refusal()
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
	return w.leadAndUnlock()
}
