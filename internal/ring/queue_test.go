package ring

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestARelayWakesEveryoneOnceItsCommittersProveSlow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const committers = 10
		q := &queue{waiting: committers}
		q.L = new(sync.Mutex)
		var woken atomic.Int32
		for range committers {
			go func() {
				q.L.Lock()
				defer q.L.Unlock()
				q.Wait()
				woken.Add(1)
			}()
		}
		synctest.Wait()
		q.serve(committers + 1)
		for i, want := range []int32{1, 2, 3, committers} {
			if i == 2 {
				time.Sleep(time.Millisecond)
			}
			q.relay()
			synctest.Wait()
			require.Equal(t, want, woken.Load())
		}
	})
}
