package logmgr_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
)

// tryChange adds n to a.
func (r unitRig) tryChange(u *logmgr.Unit, n int64, padding int) (tried bool) {
	r.t.Helper()
	tried, err := u.TryChange(r.t.Context(), "a", addOp(n, padding), addOp(-n, 0), func() error {
		r.a.value += n
		return nil
	})
	require.NoError(r.t, err)
	return tried
}

func TestATriedChangeIsSavedRedoneAndUndoneLikeAnyOther(t *testing.T) {
	for checkpoints := range 2 {
		r := newUnitRig(t, func(o *logmgr.Options) { o.Compression = compress.RLE })
		committed, rolledBack, inFlight := r.Begin(), r.Begin(), r.Begin()
		require.True(t, r.tryChange(committed, 1, 300) && r.tryChange(inFlight, 2, 0))
		r.checkpoint(checkpoints)
		require.True(t, r.tryChange(rolledBack, 4, 0))
		require.Zero(t, r.a.applied)
		require.NoError(t, errors.Join(rolledBack.Rollback(), committed.Commit(t.Context())))
		r.requireSums(3, 0)
		r.crash()
		r.requireSums(1, 0)
	}
}

func TestAChangeIsNotTriedIfItWouldHaveToWait(t *testing.T) {
	r := newUnitRig(t)
	u := r.Begin()
	r.a.onApply = func() error {
		require.False(t, r.tryChange(u, 1, 0), "beside another change to the resource")
		return nil
	}
	other := r.Begin()
	r.add(other, "a", 0, 0)
	r.a.onApply = nil
	require.NoError(t, other.Commit(t.Context()))

	require.False(t, r.tryChange(u, 1, 9<<20), "beyond the buffer")
	require.NoError(t, r.Suspend(t.Context()))
	require.False(t, r.tryChange(u, 1, 0), "while the log is suspended")
	r.Resume()
	require.Zero(t, u.URID())
	require.Empty(t, r.Units())
	r.requireSums(0, 0)
	require.True(t, r.tryChange(u, 1, 0))
}

func TestATriedChangeThatFailsIsNeverSaved(t *testing.T) {
	r := newUnitRig(t)
	tried, err := r.Begin().TryChange(t.Context(), "a", addOp(1, 0), addOp(-1, 0), func() error {
		r.a.value = 99
		return errors.New("broken")
	})
	require.True(t, tried)
	require.ErrorIs(t, err, logmgr.ErrFailed)
	require.ErrorIs(t, r.Checkpoint(t.Context()), logmgr.ErrFailed)
	r.crash()
	r.requireSums(0, 0)
}
