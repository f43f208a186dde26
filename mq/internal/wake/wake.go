// Package wake lets a goroutine rest until there is work for it.
package wake

import (
	"context"
	"time"
)

// A Bell calls one goroutine, which receives from it. Rings that it has yet to hear count as one.
type Bell chan struct{}

// NewBell returns a bell that has not been rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never waits.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Clear forgets a ring that has not been heard.
func (b Bell) Clear() {
	select {
	case <-b:
	default:
	}
}

// Sleep waits until the time has passed, ctx has ended, or early, which may be nil, is ready.
func Sleep(ctx context.Context, d time.Duration, early <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-early:
	case <-time.After(d):
	}
}
