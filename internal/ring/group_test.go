package ring

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/spin"
)

// heldBack keeps a woken committer from running until its channel is closed.
type heldBack struct {
	*spin.Mutex
	run chan struct{}
}

func (h heldBack) Lock() { <-h.run }

func TestEveryCommitterIsWokenHoweverManyWritesEndBeforeAnyRuns(t *testing.T) {
	const each = 3
	for writes := range uint64(7) {
		synctest.Test(t, func(t *testing.T) {
			var g group
			g.init(new(spin.Mutex))
			run := make(chan struct{})
			for i := range g.queues {
				g.queues[i].L = heldBack{g.mu, run}
			}
			var returned atomic.Uint64
			join := func() {
				go func() {
					g.mu.Lock()
					g.waitAndUnlock(g.begun+1, false)
					returned.Add(1)
				}()
				synctest.Wait()
			}
			for range writes + 1 {
				for range each {
					join()
				}
				g.mu.Lock()
				g.begun++
				g.finishAndUnlock(each, 0, 0, 0)
			}
			join() // to be offered the lead
			close(run)
			synctest.Wait()
			require.Equal(t, (writes+1)*each+1, returned.Load(), "after %d writes", writes+1)
		})
	}
}
