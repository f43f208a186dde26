package store

import (
	"testing"
	"time"
)

// SetBurialLease changes burialLease until the test ends.
func SetBurialLease(t *testing.T, d time.Duration) {
	t.Helper()
	was := burialLease
	burialLease = d
	t.Cleanup(func() { burialLease = was })
}

// Seated reports whether the transaction has read something from a seat, and has no lock on it.
func (tx *Tx) Seated() bool {
	if tx.seat == nil {
		return false
	}
	tx.seat.mu.Lock()
	defer tx.seat.mu.Unlock()
	return len(tx.seat.tables) > 0
}
