package ring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// Force makes each record that starts before this RBA durable.
func (w *Writer) Force(ctx context.Context, before rba.RBA) error { return w.force(ctx, before, false) }

// ForceAtOnce is Force, even if its padding must come out of the reserve.
func (w *Writer) ForceAtOnce(ctx context.Context, before rba.RBA) error {
	return w.force(ctx, before, true)
}

func (w *Writer) force(ctx context.Context, before rba.RBA, atOnce bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.mu.Lock()
	err := w.refusal(ToEnd)
	if err == nil && before > w.next {
		err = fmt.Errorf("%w: the log ends at RBA %v", fault.ErrNoRecord, w.next)
	}
	if err == nil && !atOnce {
		err = w.awaitPadding(ctx, before)
	}
	if err != nil {
		w.mu.Unlock()
		return err
	}
	w.stats.Forces++
	if err = w.forceAndUnlock(ctx, before); errors.Is(err, ctx.Err()) {
		return err
	}
	return unknownOutcome(ctx, err)
}

func (w *Writer) forceAndUnlock(ctx context.Context, before rba.RBA) error {
	for g, waited := &w.group, false; ; w.mu.Lock() {
		var err error
		switch {
		case before <= w.forced():
		case w.failure != nil:
			err = w.failure
		case w.long: // it began with all before it forced, so only an RBA within it can be here
			if err = w.await(ctx); err == nil {
				w.mu.Unlock()
				continue
			}
		case !g.led && !g.gathering() && (waited || !g.relaying()):
			return w.leadAndUnlock(true)
		default:
			write := g.begun + 1
			if err = ctx.Err(); err != nil {
				if g.queue(write).waiting == 0 {
					g.askedAt = 0
				}
				break
			}
			if before <= w.forcing {
				write = g.begun
			} else if g.askedAt == 0 {
				g.askedAt = monotonic()
			}
			if g.waitAndUnlock(write, ctx.Done() != nil); before <= w.forced() {
				return nil
			}
			waited = true
			continue
		}
		g.offer() // in case this committer was offered the lead
		w.mu.Unlock()
		return err
	}
}

// forced returns the RBA before which each record is durable as a whole.
func (w *Writer) forced() rba.RBA { return rba.RBA(w.group.forced.Load()) }

// leadAndUnlock writes all that is in the buffer, and tells the group. Unless pad is set it leaves out the open
// block if it can, so that a long rollback wastes none of the space kept for it.
func (w *Writer) leadAndUnlock(pad bool) error {
	g := &w.group
	g.led = true
	start, end, err := w.issued, w.head.RBA, w.failure
	if pad || !w.open || w.head.RBA == start {
		w.seal()
		if end = w.next; !w.long {
			w.forcing = end
		}
	}
	w.issued = end
	g.begun++
	asked, locked := g.askedAt, g.locked
	g.askedAt, g.locked = 0, 0
	w.mu.Unlock()

	began, writes := monotonic(), uint64(0)
	for at := start; at < end && err == nil; writes++ {
		blocks := w.from(at, end)
		err = w.ring.write(blocks)
		at += rba.RBA(len(blocks))
	}
	now := time.Now()

	w.mu.Lock()
	if w.failure = cmp.Or(w.failure, err); w.failure == nil {
		w.durable, w.head.Durable = end, end
		g.forced.Store(uint64(w.forcing))
		w.stats.Writes += writes
		w.stats.Blocks += uint64(end-start) / format.BlockBytes
		w.clock.set(now)
		if pad && writes > 0 {
			w.stats.Latency.add(now.Sub(processStart) - cmp.Or(asked, began))
		}
	}
	s := w.ring.Boot.State()
	if d, _ := s.Find(start); w.keeperIdle || end >= d.Range.End || start/step(s) != end/step(s) {
		w.keeperIdle = false
		signal(w.keep)
	}
	w.announce()
	err = w.failure
	g.finishAndUnlock(int64(end-start), locked, began, now.Sub(processStart))
	return err
}

// flushDue reports whether enough is in the buffer to write it unasked, and nobody is doing so.
func (w *Writer) flushDue() bool { return int(w.next-w.issued) >= len(w.bytes)/8 && !w.group.led }

// flushAhead writes a stream of appends out while it is being made, so that it seldom waits for the buffer.
func (w *Writer) flushAhead(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.flush:
		}
		w.mu.Lock()
		for w.flushDue() && w.refusal(Ordinary) == nil {
			_ = w.drain(ctx) // a failure is kept, for every later call to report
		}
		w.mu.Unlock()
	}
}

// GiveWay paces a long job that has appended so many bytes since it last waited here. Once those would add much to the
// time of a commit, it waits for the one that is being written, if any is. It returns the bytes that still count.
func (w *Writer) GiveWay(ctx context.Context, bytes int) int {
	const bytesPerMicrosecond = 128
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.group.led || w.forcing == w.forced() || int64(bytes) < w.group.writeTime.Microseconds()*bytesPerMicrosecond {
		return bytes
	}
	_ = w.await(ctx) // the job's next append reports it
	return 0
}
