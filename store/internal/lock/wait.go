package lock

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// An Owner holds locks, and waits for one other owner at a time.
type Owner struct {
	// Born orders owners by age. Of those in a deadlock, the youngest gives way.
	Born uint64

	keys   []*keyLock
	ranges []*rangeLock
	brief  *keyLock

	waitsFor *Owner
	waiters  []*Owner
	wake     chan struct{}
	victim   bool
}

// ErrDeadlock means that the owner must release its locks, for others to go on.
var ErrDeadlock = errors.New("store: deadlock; the transaction must be rolled back and tried again")

// Wait releases mu until blocker has released locks, or abort is closed.
func (o *Owner) Wait(ctx context.Context, mu sync.Locker, blocker *Owner, abort <-chan struct{}) error {
	youngest, at := o, blocker
	for ; at != nil && at != o; at = at.waitsFor {
		if at.Born > youngest.Born {
			youngest = at
		}
	}
	if at == o && youngest == o {
		return ErrDeadlock
	} else if at == o {
		youngest.victim = true
		youngest.stopWaiting()
	}

	if o.wake == nil {
		o.wake = make(chan struct{}, 1)
	}
	o.waitsFor, blocker.waiters = blocker, append(blocker.waiters, o)
	mu.Unlock()
	select {
	case <-o.wake:
	case <-abort:
	case <-ctx.Done():
	}
	mu.Lock()
	o.stopWaiting()
	select {
	case <-o.wake:
	default:
	}
	if o.victim {
		o.victim = false
		return ErrDeadlock
	}
	return ctx.Err()
}

func (o *Owner) stopWaiting() {
	if blocker := o.waitsFor; blocker != nil {
		i := slices.Index(blocker.waiters, o)
		blocker.waiters, o.waitsFor = slices.Delete(blocker.waiters, i, i+1), nil
		o.wake <- struct{}{}
	}
}

// wakeWaiters wakes the longest waiter last, since the scheduler runs that one first.
func (o *Owner) wakeWaiters() {
	for _, w := range slices.Backward(o.waiters) {
		w.waitsFor = nil
		w.wake <- struct{}{}
	}
	clear(o.waiters)
	o.waiters = o.waiters[:0]
}
