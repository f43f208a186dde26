package ring

import (
	"sync/atomic"
	"time"

	"example.com/reclog/internal/spin"
)

// A group is the committers that wait for the disk. There is no timer and no writing goroutine: a committer
// that finds the disk idle leads, by writing for everyone. Writes are numbered, and a committer waits for the
// number that will carry its record: that of the write in flight, or the next.
type group struct {
	mu     *spin.Mutex // the writer's, which guards all but the atomics
	led    bool
	begun  uint64
	locked time.Duration // the lockedTime of the records appended since the last write began
	queues [4]queue      // more than two, so that a late wake-up seldom meets a queue's next use

	watchdog *time.Timer
	watching bool
	watched  uint64 // done, when the watchdog last looked

	writeTime time.Duration // about the least that a write takes
	roundTrip time.Duration // about how long after one woken committer the next runs
	woken     int32         // how many the last write served
	wokenAt   time.Duration
	askedAt   time.Duration // when a committer first waited for the next write, or 0

	_       [64]byte // woken committers touch only what follows, and must not slow those that append
	done    atomic.Uint64
	forced  atomic.Uint64 // an RBA: see Writer.forced
	waking  atomic.Int32  // served committers that have yet to run
	spare   atomic.Int32  // how many of them the next write may leave behind
	inLine  atomic.Int32  // how many of them, those of the last write, wait for an earlier relay to end
	drained atomic.Int64  // when the last of them ran
	_       [64]byte
}

// leaveUnlocked makes a sync.Cond return from Wait without the lock. Nearly every woken committer has only to
// return, and hundreds of them would otherwise queue for it.
type leaveUnlocked struct{ *spin.Mutex }

func (leaveUnlocked) Lock() {}

func (g *group) init(mu *spin.Mutex) {
	g.mu = mu
	for i := range g.queues {
		g.queues[i].L = leaveUnlocked{mu}
	}
}

func (g *group) queue(write uint64) *queue { return &g.queues[write%uint64(len(g.queues))] }

// waitAndUnlock returns when that write is done, or earlier if there is cause to look again: the lead is
// free, or the disk is slow and the caller might want to give up.
func (g *group) waitAndUnlock(write uint64, mayGiveUp bool) {
	if mayGiveUp && !g.watching {
		g.watch()
	}
	q := g.queue(write)
	q.waiting++
	q.Wait()
	if g.done.Load() < write {
		g.mu.Lock()
		early := g.done.Load() < write
		if early {
			q.waiting--
		}
		g.mu.Unlock()
		if early {
			return
		}
	}
	left := g.waking.Add(-1)
	if left == 0 {
		g.drained.Store(int64(monotonic()))
	}
	// The scheduler keeps the last that is woken on this processor, and lets another take the rest. So the leader, who
	// will block one, comes first, and the relay stays where its data is cached.
	if inLine := g.inLine.Load(); left == g.spare.Load() || inLine > 0 && left <= inLine {
		g.mu.Lock()
		if left == g.spare.Load() {
			g.offer()
		}
		if left <= g.inLine.Load() {
			g.startRelay()
		}
		g.mu.Unlock()
	}
	q.relay()
}

// startRelay wakes the first of those that are in line, if any are.
func (g *group) startRelay() {
	if g.inLine.Swap(0) > 0 {
		g.queue(g.done.Load()).Signal()
	}
}

// stallTime is how long a write may take before those who wait look at their contexts. Having each select on
// its context instead costs a third of a small commit.
const stallTime = 5 * time.Millisecond

func (g *group) watch() {
	g.watching, g.watched = true, g.done.Load()
	if g.watchdog != nil {
		g.watchdog.Reset(stallTime)
		return
	}
	g.watchdog = time.AfterFunc(stallTime, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.watching = false; g.led && g.done.Load() == g.watched {
			g.queue(g.watched + 1).Broadcast()
			g.queue(g.watched + 2).Broadcast()
		} else if g.led || g.queue(g.begun+1).waiting > 0 {
			g.watch()
		}
	})
}

// gathering reports whether the next write should wait for committers that the last one served. Those that
// commit again at once would otherwise just miss it, which halves every group. A write never waits for one that
// has gone on to other work, so a lone committer does not wait at all.
func (g *group) gathering() bool { return g.waking.Load() > g.spare.Load() }

// relaying reports whether a committer that has just come should leave the lead to one that has been offered it.
func (g *group) relaying() bool { return g.waking.Load() > 0 && g.queue(g.begun+1).waiting > 0 }

// finishAndUnlock ends the write in flight, wakes those whom it served, and offers the lead to one whom it did not.
func (g *group) finishAndUnlock(bytes int64, locked, began, now time.Duration) {
	if took := now - began; g.writeTime == 0 || took < g.writeTime {
		g.writeTime = took
	} else {
		g.writeTime += min(took-g.writeTime, g.writeTime) / 64
	}
	if g.woken > 0 {
		drained := time.Duration(g.drained.Load())
		if drained < g.wokenAt {
			drained = now
		}
		g.roundTrip += (min((drained-g.wokenAt)/time.Duration(g.woken), g.writeTime) - g.roundTrip) / 8
	}
	served, next := g.queue(g.begun), g.queue(g.begun+1)
	g.led, g.woken, g.wokenAt = false, served.serve(locked), now
	g.startRelay()
	g.inLine.Store(g.woken) // first, so that the last of an earlier relay cannot miss it
	waking := g.waking.Add(g.woken)
	g.spare.Store(g.toLeaveBehind(next.waiting+waking, bytes/int64(max(g.woken, 1))))
	g.done.Store(g.begun)
	first := waking == g.woken
	if first {
		g.inLine.Store(0)
	}
	g.mu.Unlock()
	if first {
		served.Signal()
	}
	if !g.gathering() {
		next.Signal() // last, so that the scheduler runs it first
	}
}

// toLeaveBehind returns how many of all the committers, who log about so many bytes each, may run while the others'
// records are written. That pays if they log so much that one more write adds little, or if running them takes much
// longer than a write; but not if the write hardly counts, and two relays would share one lock.
func (g *group) toLeaveBehind(all int32, bytesEach int64) int32 {
	const fewMax, bulkBytesMin = 160, 512 << 10
	running := time.Duration(all) * g.roundTrip
	if int64(all)*bytesEach < bulkBytesMin && (running <= 2*g.writeTime || running > 5*g.writeTime && all <= fewMax) {
		return 0
	} else if all > fewMax { // a third group in line would start its relay beside the first's, and on another processor
		return min(all*3/5, g.woken)
	}
	return all * 3 / 5
}

// offer wakes a committer to lead, if none does.
func (g *group) offer() {
	if !g.led {
		g.queue(g.begun + 1).Signal()
	}
}

var processStart = time.Now()

func monotonic() time.Duration { return time.Since(processStart) }
