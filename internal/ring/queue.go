package ring

import (
	"sync"
	"sync/atomic"
	"time"

	"example.com/reclog/internal/format"
)

// A queue is the committers that wait for one write.
//
// They are woken in relay, each by the one before. The scheduler then runs them all on one processor, whose cache has
// the locks and the buffer; that beats several sharing them. But if they turn out to have much work of their own
// between commits, the rest are woken at once, for every processor to run.
type queue struct {
	sync.Cond
	waiting int32

	legMax   atomic.Int64 // how long each may run, on average, before the next
	passed   atomic.Int32 // how many have run
	passedAt atomic.Int64 // when the first did
}

// lockedTime returns about the most that it takes to make and log a record, where that is mostly under one lock.
func lockedTime(t format.Type) time.Duration {
	if t == format.Plain {
		return 2 * time.Microsecond
	}
	return 5 * time.Microsecond // as in a store
}

// serve readies the relay, given the lockedTime of a write's records, and returns how many committers it has to wake.
func (q *queue) serve(locked time.Duration) (woken int32) {
	woken, q.waiting = q.waiting, 0
	q.passed.Store(0)
	q.legMax.Store(int64(locked) / int64(woken+1))
	return woken
}

// relay wakes the next. It looks at the clock ever more seldom.
func (q *queue) relay() {
	switch n := q.passed.Add(1); {
	case n == 1:
		q.passedAt.Store(int64(monotonic()))
	case n&(n-1) == 0 && int64(monotonic())-q.passedAt.Load() > int64(n)*q.legMax.Load():
		q.Broadcast()
	}
	q.Signal()
}
