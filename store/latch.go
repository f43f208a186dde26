package store

import (
	"runtime"
	"sync"
	"sync/atomic"

	"example.com/reclog/logmgr"
)

// A latch is the mutex that guards a store. While little but reading goes on it also hands out seats, from each of
// which one reader can look at the store, and write nothing that another processor has. Lock empties them all.
//
//  1. While any seat is listed, nothing that the latch guards changes, but that read-only transactions end.
//  2. Before Lock returns, each reader that it unseats has the locks on what it has read.
type latch struct {
	exclusive logmgr.Mutex
	seats     []*seat // the listed ones
	calm      int     // views that have ended since seats were last emptied, less those that must pay for that

	_     [64]byte    // readers look only at what follows
	open  atomic.Bool // seats may be listed
	spare sync.Pool
}

const (
	// Seats are handed out only after so many views, and more for each seat that had to be emptied. That bounds what
	// they cost when writers keep coming.
	calmViews        = 64
	calmViewsPerSeat = 16
	seatsMax         = 1024
)

func (l *latch) Lock() {
	if l.exclusive.Lock(); l.open.Load() {
		l.unseat()
	}
}

func (l *latch) Unlock() { l.exclusive.Unlock() }

// turnEntries is how many entries a long job deals with before it yields.
const turnEntries = 512

// yield lets others have the latch.
func (l *latch) yield() {
	l.Unlock()
	runtime.Gosched()
	l.Lock()
}

// endView calls release, which gives up the locks of a read-only transaction. No seat looks at those, so all stay listed.
func (l *latch) endView(release func()) {
	l.exclusive.Lock()
	defer l.exclusive.Unlock()
	release()
	if l.calm++; l.calm == calmViews {
		l.open.Store(true)
	}
}

// seat locks and lists a transaction's seat, if it can.
func (l *latch) seat(tx *Tx) bool {
	if !l.open.Load() {
		return false
	} else if tx.seat == nil {
		tx.seat = spareSeat(&l.spare)
	}
	s := tx.seat
	if s.mu.Lock(); !s.listed {
		s.mu.Unlock()
		l.exclusive.Lock()
		defer l.exclusive.Unlock()
		if !l.open.Load() || len(l.seats) == seatsMax {
			return false
		}
		s.mu.Lock()
		s.listed, l.seats = true, append(l.seats, s)
	}
	s.tx = tx
	return true
}

func (l *latch) unseat() {
	l.open.Store(false)
	for _, s := range l.seats { // first, since a reader looks at the locks
		s.mu.Lock()
	}
	for _, s := range l.seats {
		s.empty()
		s.mu.Unlock()
	}
	l.calm = -calmViewsPerSeat * len(l.seats)
	clear(l.seats)
	l.seats = l.seats[:0]
}
