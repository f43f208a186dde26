// Package spin has the lock for what every committer touches.
package spin

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A Mutex is a [sync.Mutex] whose callers wait briefly on their processors before they sleep.
//
// A sync.Mutex does so only while no other goroutine is ready to run, and a group commit readies hundreds. Each that
// finds the lock taken then sleeps and lets the next try, until all queue for the lock and few reach the next group.
type Mutex struct {
	sync.Mutex
	slow atomic.Bool // somebody has waited in vain, and is asleep
}

// A caller waits for some tens of microseconds in all. It seldom looks, so that the holder keeps the cache line.
const (
	looks      = 100
	pauseTurns = 1000
)

var oneProcessor = runtime.GOMAXPROCS(0) == 1

// Lock locks m.
func (m *Mutex) Lock() {
	if !m.TryLock() {
		m.wait()
	}
}

func (m *Mutex) wait() {
	for i := 0; i < looks && !oneProcessor && !m.slow.Load(); i++ {
		for range pauseTurns { //nolint:revive // it passes the time
		}
		if m.TryLock() {
			return
		}
	}
	m.slow.Store(true)
	m.Mutex.Lock()
	m.slow.Store(false)
}
