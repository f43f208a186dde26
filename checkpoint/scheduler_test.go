package checkpoint_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/checkpoint"
	"example.com/reclog/internal/fault"
)

// A rig is a scheduler whose checkpoints each take a second.
type rig struct {
	*checkpoint.Scheduler
	begun   []checkpoint.Cause
	running bool
	failure error
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := new(rig)
		r.Scheduler = checkpoint.Start(func(ctx context.Context, cause checkpoint.Cause) error {
			assert.False(t, r.running, "two checkpoints at once")
			r.begun, r.running = append(r.begun, cause), true
			defer func() { r.running = false }()
			select {
			case <-time.After(time.Second):
				return r.failure
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		defer r.Stop()
		test(t, r)
	})
}

func TestRequestsDuringACheckpointMakeOneMore(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.Request(checkpoint.Loaded)
		synctest.Wait()
		for range 10 {
			r.Request(checkpoint.Switched)
			r.Request(checkpoint.Crowded)
		}
		assert.Zero(t, time.Since(start), "a request waited")
		time.Sleep(time.Hour)
		r.Stop()
		assert.Equal(t, []checkpoint.Cause{checkpoint.Loaded, checkpoint.Switched | checkpoint.Crowded}, r.begun)
	})
}

func TestTakeWaitsForACheckpointThatStartsLater(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.Request(checkpoint.Loaded)
		synctest.Wait()
		require.NoError(t, r.Take(t.Context(), checkpoint.Asked))
		assert.Equal(t, 2*time.Second, time.Since(start))
	})
}

func TestFailureGoesToItsOwnWaiterAlone(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.failure = errors.New("cannot save")
		require.ErrorIs(t, r.Take(t.Context(), checkpoint.Asked), r.failure)
		r.failure = nil
		assert.NoError(t, r.Take(t.Context(), checkpoint.Asked))
	})
}

func TestCheckpointOutlivesAWaiterWhoGivesUp(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		require.ErrorIs(t, r.Take(ctx, checkpoint.Asked), context.DeadlineExceeded)
		synctest.Wait()
		assert.True(t, r.running)
	})
}

func TestStopAbandonsTheCheckpointAndWakesWaiters(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		start, results := time.Now(), make(chan error)
		for range 2 { // one under way, and one after it
			go func() { results <- r.Take(t.Context(), checkpoint.Asked) }()
			synctest.Wait()
		}
		r.Stop()
		assert.False(t, r.running)
		assert.ErrorIs(t, <-results, fault.ErrClosed)
		assert.ErrorIs(t, <-results, fault.ErrClosed)
		assert.ErrorIs(t, r.Take(t.Context(), checkpoint.Asked), fault.ErrClosed)
		assert.Len(t, r.begun, 1)
		assert.Zero(t, time.Since(start))
	})
}
