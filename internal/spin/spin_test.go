package spin

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAMutexExcludesThoseWhoSpinAndThoseWhoSleep(t *testing.T) {
	const callers, turns = 16, 2000
	var (
		m     Mutex
		all   sync.WaitGroup
		count int
	)
	for range callers {
		all.Go(func() {
			for turn := range turns {
				m.Lock()
				seen := count
				if turn%500 == 0 {
					time.Sleep(time.Millisecond)
				}
				count = seen + 1
				m.Unlock()
			}
		})
	}
	all.Wait()
	require.Equal(t, callers*turns, count)
	require.False(t, m.slow.Load(), "the next caller spins again")
}
