package ring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A group is the committers that wait for the disk. There is no timer and no writing goroutine: the committer
// that finds the disk idle leads, by writing for everyone, and then hands the lead to one that came too late.
type group struct {
	idle   sync.Pool    // of *waiter
	waking atomic.Int32 // committers that were told of success and have yet to run

	// Guarded by the writer's mu.
	led         bool
	first, last *waiter
	writeTime   time.Duration // a running estimate of the shortest write
}

type waiter struct {
	before rba.RBA
	next   *waiter
	wake   chan verdict
}

type verdict uint8

const (
	succeeded verdict = iota
	failed
	leads
)

func (g *group) push(w *waiter) {
	if w.next = nil; g.first == nil {
		g.first = w
	} else {
		g.last.next = w
	}
	g.last = w
}

// take removes the waiters that match, and returns them as a list.
func (g *group) take(match func(*waiter) bool) (taken *waiter, n int32) {
	var out group
	rest := g.first
	for g.first = nil; rest != nil; {
		w := rest
		if rest = w.next; match(w) {
			out.push(w)
			n++
		} else {
			g.push(w)
		}
	}
	return out.first, n
}

// Force makes each record that starts before this RBA durable.
func (w *Writer) Force(ctx context.Context, before rba.RBA) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.mu.Lock()
	err := w.refusal()
	if err == nil && before > w.next {
		err = fmt.Errorf("%w: the log ends at RBA %v", fault.ErrNoRecord, w.next)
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
	for w.long && before > w.forced { // a long append starts with all before it forced, so this is the append itself
		if err := w.await(ctx); err != nil {
			w.mu.Unlock()
			return err
		}
	}
	g := &w.group
	switch {
	case before <= w.forced:
		w.mu.Unlock()
		return nil
	case w.failure != nil:
		defer w.mu.Unlock()
		return w.failure
	case !g.led:
		return w.leadAndUnlock()
	}
	me := g.idle.Get().(*waiter)
	defer g.idle.Put(me)
	me.before = before
	g.push(me)
	w.mu.Unlock()

	v, ok := w.wait(ctx, me)
	switch {
	case !ok:
		return ctx.Err()
	case v == succeeded:
		g.waking.Add(-1)
		return nil
	case v == leads:
		w.mu.Lock()
		return w.leadAndUnlock()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

func (w *Writer) wait(ctx context.Context, me *waiter) (v verdict, ok bool) {
	if done := ctx.Done(); done != nil {
		select {
		case v := <-me.wake:
			return v, true
		case <-done:
		}
		w.mu.Lock()
		_, queued := w.group.take(func(other *waiter) bool { return other == me })
		w.mu.Unlock()
		if queued > 0 {
			return 0, false
		}
	}
	return <-me.wake, true
}

// leadAndUnlock writes all that is in the buffer, and tells the group.
func (w *Writer) leadAndUnlock() error {
	g := &w.group
	g.led = true
	w.gather()
	w.seal()
	start, end, forced := w.issued, w.next, w.next
	if w.long {
		forced = w.forced
	}
	w.issued = end
	err := w.failure
	w.mu.Unlock()

	began := time.Now()
	writes := uint64(0)
	for at := start; at < end && err == nil; writes++ {
		blocks := w.from(at, end)
		err = w.ring.write(blocks)
		at += rba.RBA(len(blocks))
	}
	now := time.Now()

	w.mu.Lock()
	outcome := failed
	if w.failure = cmp.Or(w.failure, err); w.failure == nil {
		outcome = succeeded
		w.durable, w.forced, w.head.Durable = end, forced, end
		w.stats.Writes += writes
		w.stats.Blocks += uint64(end-start) / format.BlockBytes
		w.clock.set(now)
		if writes > 0 {
			g.observe(now.Sub(began))
		}
	}
	err = w.failure
	served, n := g.take(func(x *waiter) bool { return err != nil || x.before <= forced })
	successor := g.first
	if g.led = successor != nil; g.led {
		g.first = successor.next
	}
	every := step(w.ring.Boot.State())
	wakeKeeper := w.keeperIdle || start/every != end/every
	w.keeperIdle = false
	w.announce()
	g.waking.Add(n)
	w.mu.Unlock()

	if successor != nil {
		successor.wake <- leads
	}
	for served != nil {
		x := served
		served = x.next
		x.wake <- outcome
	}
	if wakeKeeper {
		signal(w.keep)
	}
	return err
}

// gather lets the committers that the last write served run before the next write starts. Those that commit
// again at once would otherwise just miss it, which halves the size of every group. It never waits for a
// committer that is doing something else, so a lone one does not wait at all.
func (w *Writer) gather() {
	g := &w.group
	if g.waking.Load() == 0 {
		return
	}
	patience := g.writeTime
	w.mu.Unlock()
	for began := time.Now(); ; {
		runtime.Gosched()
		if g.waking.Load() == 0 || time.Since(began) >= patience {
			break
		}
	}
	w.mu.Lock()
}

// observe follows the time of a write down at once, and up slowly.
func (g *group) observe(d time.Duration) {
	if g.writeTime == 0 || d < g.writeTime {
		g.writeTime = d
	} else {
		g.writeTime += min(d-g.writeTime, g.writeTime) / 64
	}
}

// flushAhead writes a stream of appends out while it is being made, so that it seldom waits for the buffer.
func (w *Writer) flushAhead(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.flush:
		}
		w.mu.Lock()
		for !w.group.led && w.refusal() == nil && int(w.next-w.issued) >= len(w.bytes)/8 {
			_ = w.drain(ctx) // a failure is kept, for every later call to report
		}
		w.mu.Unlock()
	}
}
