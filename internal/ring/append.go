package ring

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// An Entry is a record to append. Appending fills in RBA, and the header's length and batch, and raises its LRSN.
type Entry struct {
	format.Header
	Data   [3][]byte // joined
	Begins bool      // it is the first record of a unit, whose URID is its own RBA
	RBA    rba.RBA
}

// Append puts entries in the buffer, as one batch that a crash keeps or drops whole.
func (w *Writer) Append(ctx context.Context, entries []Entry, c Claim) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.mu.Lock()
	err := w.append(ctx, entries, &c)
	backlog := w.flushDue()
	w.mu.Unlock()
	if backlog {
		signal(w.flush)
	}
	return err
}

// Write is Append and Force in one visit to the lock.
func (w *Writer) Write(ctx context.Context, entries []Entry, c Claim) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.mu.Lock()
	if err := w.append(ctx, entries, &c); err != nil {
		w.mu.Unlock()
		return err
	}
	w.stats.Forces++
	return unknownOutcome(ctx, w.forceAndUnlock(ctx, w.next))
}

// unknownOutcome wraps the error of a force whose record is in the buffer. A context's error promises that
// nothing was done, so it is only quoted.
func unknownOutcome(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ctx.Err()):
		return fmt.Errorf("%w: gave up waiting for the disk: %s", fault.ErrUnknownOutcome, err.Error())
	}
	return fmt.Errorf("%w: %w", fault.ErrUnknownOutcome, err)
}

func (w *Writer) append(ctx context.Context, entries []Entry, c *Claim) error {
	for i := range entries {
		e := &entries[i]
		e.Length, e.BatchBlocks = len(e.Data[0])+len(e.Data[1])+len(e.Data[2]), uint32(min(len(entries)-1, 1))
		if e.Begins {
			e.URID = 1 // for now, to have room made for it
		}
	}
	end := w.endOf(entries, w.next)
	if w.gated || w.ring.suspended.Load() || !w.roomFor(end, c) || !w.fits(end) || w.closing || w.failure != nil {
		return w.appendSlowly(ctx, entries, c)
	}
	return w.put(entries, end, c)
}

// endOf returns where the log would end if entries were appended at next.
func (w *Writer) endOf(entries []Entry, next rba.RBA) rba.RBA {
	for i := range entries {
		_, next = format.Place(next, entries[i].Bytes(w.head.Width), entries[i].Length)
	}
	return next
}

// fits reports whether the buffer has room for the log to end at end.
func (w *Writer) fits(end rba.RBA) bool { return end-w.durable <= rba.RBA(len(w.bytes)) }

// put copies entries, which end at end, into the buffer. A long append is written as it goes.
func (w *Writer) put(entries []Entry, end rba.RBA, c *Claim) error {
	w.reserve = w.reserve.Add(c.Reserve)
	now := w.clock.now()
	for i := range entries {
		e := &entries[i]
		size := e.Bytes(w.head.Width)
		if len(w.room) < size {
			if err := w.nextBlock(end, c.Right); err != nil {
				return err
			}
		}
		if w.head.First == 0 {
			w.head.First = int(w.next - w.head.RBA)
		}
		if e.BatchBlocks != 0 {
			e.BatchBlocks = uint32((format.Ceil(end) - w.head.RBA) / format.BlockBytes)
		}
		w.head.LRSN = max(now, w.head.LRSN+1, e.LRSN)
		e.RBA, e.LRSN = w.next, w.head.LRSN
		if e.Begins {
			e.URID = e.RBA
		}
		e.Put(w.room, w.head.Width)
		w.advance(size)
		for _, data := range &e.Data {
			for len(data) > 0 {
				if len(w.room) == 0 {
					if err := w.nextBlock(end, c.Right); err != nil {
						return err
					}
				}
				n := copy(w.room, data)
				w.advance(n)
				data = data[n:]
			}
		}
		w.count(e)
	}
	return nil
}

func (w *Writer) count(e *Entry) {
	w.group.locked += lockedTime(e.Type)
	w.stats.Appends++
	w.stats.AppendBytes += uint64(e.Length)
	if e.Type == format.Plain {
		w.plainEnd = e.RBA + 1
	}
	if e.Type < format.Shunt {
		w.work++
		if w.untilLoaded--; w.untilLoaded == 0 {
			w.loaded = true
			signal(w.keep)
		}
	}
}

func (w *Writer) nextBlock(end rba.RBA, right Right) error {
	if w.long {
		w.seal() // now, so that a force meanwhile has nothing to pad
		if err := w.awaitBlock(min(w.next+format.BlockBytes, end), right); err != nil {
			return err
		}
	}
	w.openBlock()
	return nil
}
