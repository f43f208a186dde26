package ring

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"

	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// An Entry is a record to append. Appending fills in RBA, and the header's length, LRSN and batch.
type Entry struct {
	format.Header
	Data []byte
	RBA  rba.RBA
}

// Append puts entries in the buffer, as one batch that a crash keeps or drops whole.
func (w *Writer) Append(ctx context.Context, entries []Entry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.mu.Lock()
	err := w.append(ctx, entries)
	backlog := int(w.next-w.issued) >= len(w.bytes)/8 && !w.group.led
	w.mu.Unlock()
	if backlog {
		signal(w.flush)
	}
	return err
}

// Write is Append and Force in one visit to the lock.
func (w *Writer) Write(ctx context.Context, entries []Entry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	warm(entries)
	w.mu.Lock()
	if err := w.append(ctx, entries); err != nil {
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

func (w *Writer) append(ctx context.Context, entries []Entry) error {
	for i := range entries {
		e := &entries[i]
		e.Length, e.BatchBlocks = len(e.Data), uint32(min(len(entries)-1, 1))
	}
	end := w.endOf(entries, w.next)
	if w.gated || end > w.limit || !w.fits(end) || w.closing || w.failure != nil {
		return w.appendSlowly(ctx, entries)
	}
	return w.put(entries, end)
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

// appendSlowly waits for space in the ring, and then for its turn at the buffer.
func (w *Writer) appendSlowly(ctx context.Context, entries []Entry) error {
	for {
		if err := w.awaitSpace(ctx, entries); err != nil {
			return err
		}
		if done, err := w.appendInTurn(ctx, entries); done || err != nil {
			return err
		}
	}
}

func (w *Writer) awaitSpace(ctx context.Context, entries []Entry) error {
	for waited := false; ; {
		end, s := w.endOf(entries, w.next), w.ring.Boot.State()
		if err := w.refusal(); err != nil || end <= w.limit {
			return err
		}
		// The data set that the log ends in cannot be reused, however much is released.
		if need, most := int64(w.endOf(entries, 0)), int64(len(s.DataSets)-1)*s.DataSetBytes; need > most {
			return fmt.Errorf("%w: %d bytes of log are needed at once, and a ring of %d data sets of %d bytes can free %d",
				fault.ErrTooLarge, need, len(s.DataSets), s.DataSetBytes, most)
		}
		if end > s.Width.Stop() {
			return fault.ErrRangeEnd
		}
		if w.durable < w.next { // what is not durable cannot be read, and so may never be released
			if err := w.drain(ctx); err != nil {
				return err
			}
			continue
		}
		if !w.full {
			w.full = true
			w.mu.Unlock()
			w.ring.events.Say(event.OutOfSpace, slog.String("held_by", s.Holder()))
			w.mu.Lock()
			continue
		}
		if w.failWhenFull {
			return fmt.Errorf("%w: all %d data sets are held by %s", fault.ErrFull, len(s.DataSets), s.Holder())
		}
		if !waited {
			waited = true
			w.stats.SpaceWaits++
		}
		if err := w.await(ctx); err != nil {
			return err
		}
	}
}

// appendInTurn holds other appends back until there is room in the buffer. It gives up, to wait for the ring
// without the turn, if that has filled meanwhile.
func (w *Writer) appendInTurn(ctx context.Context, entries []Entry) (done bool, err error) {
	w.stats.BufferWaits++
	w.mu.Unlock()
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		w.mu.Lock()
		return false, ctx.Err()
	}
	w.mu.Lock()
	w.gated = true
	defer func() {
		w.gated, w.long = false, false
		w.announce()
		<-w.turn
	}()
	for {
		end := w.endOf(entries, w.next)
		if err := w.refusal(); err != nil || end > w.limit {
			return false, err
		}
		if w.fits(end) || w.durable == w.next {
			w.long = !w.fits(end)
			return true, w.put(entries, end)
		}
		if err := w.drain(ctx); err != nil {
			return false, err
		}
	}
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

// put copies entries, which end at end, into the buffer. A long append is written as it goes.
func (w *Writer) put(entries []Entry, end rba.RBA) error {
	now := w.clock.now()
	for i := range entries {
		e := &entries[i]
		size := e.Bytes(w.head.Width)
		if len(w.room) < size {
			if err := w.nextBlock(); err != nil {
				return err
			}
		}
		if w.head.First == 0 {
			w.head.First = int(w.next - w.head.RBA)
		}
		if e.BatchBlocks != 0 {
			e.BatchBlocks = uint32((format.Ceil(end) - w.head.RBA) / format.BlockBytes)
		}
		w.head.LRSN = max(now, w.head.LRSN+1)
		e.RBA, e.LRSN = w.next, w.head.LRSN
		e.Put(w.room, w.head.Width)
		w.advance(size)
		for data := e.Data; ; {
			n := copy(w.room, data)
			w.advance(n)
			if data = data[n:]; len(data) == 0 {
				break
			}
			if err := w.nextBlock(); err != nil {
				return err
			}
		}
		w.stats.Appends++
		w.stats.AppendBytes += uint64(e.Length)
	}
	return nil
}

func (w *Writer) nextBlock() error {
	if w.long {
		w.seal() // now, so that a force meanwhile has nothing to pad
		for !w.fits(w.next + format.BlockBytes) {
			if err := w.drain(context.Background()); err != nil {
				return err
			}
		}
	}
	w.openBlock()
	return nil
}

// warm reads the start of the data into the processor's cache, so that the wait for memory is not spent holding the lock.
func warm(entries []Entry) {
	var sum byte
	for i := range entries {
		data := entries[i].Data
		for j := 0; j < min(len(data), 256<<10); j += 64 {
			sum += data[j]
		}
	}
	runtime.KeepAlive(sum)
}
