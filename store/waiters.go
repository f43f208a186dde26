package store

import (
	"context"
	"math"
	"slices"
	"time"
)

// A waitingRoom holds those who wait for a message of one queue. Each is woken by closing its channel.
type waitingRoom struct {
	waiters []chan struct{}            // who take any message
	choosy  map[uint64][]chan struct{} // by the hash of the correlation id that they want
}

// wake wakes one waiter that takes any message, who passes it on.
func (r *waitingRoom) wake() {
	if len(r.waiters) > 0 {
		close(r.waiters[0])
		r.waiters = r.waiters[1:]
	}
}

func (r *waitingRoom) wakeChoosy(id uint64) {
	for _, w := range r.choosy[id] {
		close(w)
	}
	delete(r.choosy, id)
}

func (r *waitingRoom) wakeAllChoosy() {
	for id := range r.choosy {
		r.wakeChoosy(id)
	}
}

func (r *waitingRoom) wakeAll() {
	for r.wakeAllChoosy(); len(r.waiters) > 0; {
		r.wake()
	}
}

func (r *waitingRoom) join(w want) chan struct{} {
	wake := make(chan struct{})
	if !w.choosy {
		r.waiters = append(r.waiters, wake)
		return wake
	}
	if r.choosy == nil {
		r.choosy = map[uint64][]chan struct{}{}
	}
	id := hashOf([]byte(w.id))
	r.choosy[id] = append(r.choosy[id], wake)
	return wake
}

func (r *waitingRoom) leave(w want, wake chan struct{}) {
	select {
	case <-wake:
		return
	default:
	}
	same := func(other chan struct{}) bool { return other == wake }
	if id := hashOf([]byte(w.id)); !w.choosy {
		r.waiters = slices.DeleteFunc(r.waiters, same)
	} else if r.choosy[id] = slices.DeleteFunc(r.choosy[id], same); len(r.choosy[id]) == 0 {
		delete(r.choosy, id)
	}
}

// await releases the store's lock until there may be a message. Meanwhile the queues in which the transaction has
// only looked can be cleared or deleted.
func (tx *Tx) await(ctx context.Context, obj *object, w want) error {
	s, h, wake := tx.s, tx.h, obj.join(w)
	for i := range h.uses {
		u := &h.uses[i]
		u.idle = u.kind == queueKind && !u.wrote
	}
	h.awaiting = true
	h.DropBrief()
	var due <-chan time.Time
	if obj.nextDue != math.MaxInt64 {
		due = time.After(time.Until(time.Unix(0, obj.nextDue)))
	}
	s.mu.Unlock()
	select {
	case <-wake:
	case <-due:
	case <-s.aborted:
	case <-ctx.Done():
	case <-tx.ctx.Done():
	}
	s.mu.Lock()
	h.awaiting = false
	obj.leave(w, wake)
	return ctx.Err()
}
