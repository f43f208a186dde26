package ring

import (
	"context"
	"errors"
	"fmt"
	"runtime"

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
	if w.gated || w.suspended || end > w.limit || !w.fits(end) || w.closing || w.failure != nil {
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
		if err := w.awaitBlock(); err != nil {
			return err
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
