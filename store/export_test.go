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
