package logmgr_test

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs/crashfs"
)

func withUnitRig(t *testing.T, configure func(*logmgr.Options), test func(*testing.T, unitRig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newUnitRig(t, configure)) })
}

func offloading(o *logmgr.Options) { o.Archive.Off = false }

// tryAdd adds 1 to a, unless the log stays full.
func (r unitRig) tryAdd(u *logmgr.Unit, undoPadding int) bool {
	ctx, cancel := context.WithTimeout(r.t.Context(), 50*time.Millisecond)
	defer cancel()
	return u.Change(ctx, "a", addOp(1, 0), addOp(-1, undoPadding)) == nil
}

// failOffload fails each new archive until the function that it returns is called.
func (r unitRig) failOffload() (mend func()) {
	r.disk.SetHook(func(op crashfs.Op) (f crashfs.Fault) {
		if op.Kind == crashfs.Create && strings.Contains(op.Path, ".archive") {
			f.Err = crashfs.ErrIO
		}
		return f
	})
	return func() { r.disk.SetHook(nil) }
}

func TestForcesBetweenRollbacksToSavepointsLeaveRoomForTheRest(t *testing.T) {
	withUnitRig(t, ringOf(4, dataSet), func(t *testing.T, r unitRig) {
		r.write(1, 10)
		u := r.Begin()
		savepoints := []logmgr.Savepoint{u.Savepoint()}
		for r.tryAdd(u, 0) {
			savepoints = append(savepoints, u.Savepoint())
		}
		for _, savepoint := range slices.Backward(savepoints) {
			require.NoError(t, u.RollbackTo(savepoint))
			r.checkpoint(1)
		}
		r.crash()
		r.requireSums(0, 0)
	})
}

func TestForcesBesideARollbackLeaveItRoom(t *testing.T) {
	r := newUnitRig(t, ringOf(4, dataSet))
	r.write(1, 10)
	u := r.Begin()
	for r.tryAdd(u, 0) {
	}
	var forces sync.WaitGroup
	r.a.onApply = func() error {
		forces.Go(func() { assert.NoError(t, r.Force(t.Context(), r.Bounds().End-1)) })
		runtime.Gosched()
		return nil
	}
	require.NoError(t, u.Rollback())
	forces.Wait()
	r.requireSums(0, 0)
}

func TestARollbackWakesAWriteThatWaitsForItsReserve(t *testing.T) {
	withUnitRig(t, ringOf(4, dataSet), func(t *testing.T, r unitRig) {
		var units []*logmgr.Unit
		for u := r.Begin(); r.tryAdd(u, 0); u = r.Begin() {
			units = append(units, u)
		}
		written := make(chan error)
		go func() {
			_, err := r.Write(t.Context(), make([]byte, 9000))
			written <- err
		}()
		time.Sleep(time.Minute)
		for _, u := range units {
			require.NoError(t, u.Rollback())
		}
		require.NoError(t, <-written)
	})
}

func TestARollbackThatWaitsForOffloadHoldsUpNoCheckpoint(t *testing.T) {
	withUnitRig(t, offloading, func(t *testing.T, r unitRig) {
		mend, u := r.failOffload(), r.Begin()
		for r.tryAdd(u, 5000) {
		}
		ended := make(chan error)
		go func() { ended <- u.Rollback() }()
		synctest.Wait()
		require.Equal(t, "IN BACKOUT", r.Units()[0].Status)
		r.checkpoint(1)
		mend()
		require.NoError(t, <-ended)
		r.requireSums(0, 0)
	})
}

func TestAFailingOffloadTakesNoRoomFromRollback(t *testing.T) {
	withUnitRig(t, offloading, func(t *testing.T, r unitRig) {
		r.failOffload()
		u := r.Begin()
		for i := range 10 {
			require.True(t, r.tryAdd(u, 0) || i > 3) // checkpoints and shunts may fill the last data set
			require.ErrorIs(t, r.Offload(t.Context()), crashfs.ErrIO)
		}
		r.crash()
		r.requireSums(0, 0)
	})
}

func TestAnIdleLogStopsCheckpointingAndShunting(t *testing.T) {
	every := func(o *logmgr.Options) { o.Archive.Off, o.Archive.Every = false, time.Second }
	withUnitRig(t, every, func(t *testing.T, r unitRig) {
		r.commit(1, 0)
		for range 6 {
			require.NoError(t, r.Begin().Change(t.Context(), "a", addOp(1, 0), addOp(-1, dataSet)))
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		end := r.Bounds().End
		time.Sleep(time.Minute)
		require.Equal(t, end, r.Bounds().End)
	})
}

func TestAWriteThatNoShuntCanMakeRoomForIsRefused(t *testing.T) {
	failing := func(o *logmgr.Options) { o.DataSets, o.FailWhenFull = 6, true }
	withUnitRig(t, failing, func(t *testing.T, r unitRig) {
		u := r.Begin()
		for range 70 {
			require.True(t, r.tryAdd(u, 1000))
		}
		_, err := r.Write(t.Context(), make([]byte, 3*dataSet))
		require.ErrorIs(t, err, logmgr.ErrFull)
	})
}

func TestARecordThatCannotFitBesideTheReserveIsTooLarge(t *testing.T) {
	withUnitRig(t, ringOf(2, dataSet), func(t *testing.T, r unitRig) {
		for r.Bounds().End < dataSet-8<<10 {
			r.commit(1, 0)
		}
		_, err := r.Write(t.Context(), make([]byte, 55000))
		require.ErrorIs(t, err, logmgr.ErrTooLarge)
		require.ErrorIs(t, r.Begin().Change(t.Context(), "a", addOp(1, 0), addOp(-1, 30000)), logmgr.ErrTooLarge)
	})
}

func TestAPreparedUnitDoesNotPinABusyRing(t *testing.T) {
	r := newUnitRig(t, ringOf(6, dataSet))
	prepared := r.Begin()
	r.add(prepared, "b", 1, 0)
	require.NoError(t, prepared.Prepare(t.Context(), "x"))
	var committers sync.WaitGroup
	for range 4 {
		committers.Go(func() {
			for i := 0; i < 5000 && !t.Failed(); i++ {
				u := r.Begin()
				for range 3 {
					assert.NoError(t, u.Change(t.Context(), "a", addOp(1, 1000), addOp(-1, 0)))
				}
				assert.NoError(t, u.Commit(t.Context()))
			}
		})
	}
	committers.Wait()
	r.requireSums(60000, 1)
}

func TestRestartNeedsOnlyTheResourcesThatOpenUnitsChanged(t *testing.T) {
	r := newUnitRig(t)
	r.close()
	delete(r.opts.Resources, "b")
	r.open()
	r.add(r.Begin(), "a", 1, 0)
	r.checkpoint(1)
	r.disk.PowerCut()
	delete(r.opts.Resources, "a")
	require.ErrorIs(t, r.tryOpen(), logmgr.ErrNeedsResource)
	r.opts.Resources["a"] = r.a
	r.open()
	r.requireSums(0, 0)
}

func TestAFullDiskLetsGoOfWhatOnlyAnOldCheckpointHolds(t *testing.T) {
	withUnitRig(t, offloading, func(t *testing.T, r unitRig) {
		r.disk.SetCapacity(0)
		u := r.Begin()
		r.add(u, "a", 1, dataSet)
		_ = r.Offload(t.Context()) // it fails, unless a shunt has let go of the data set already
		synctest.Wait()
		require.NoError(t, u.Commit(t.Context()))
		time.Sleep(time.Minute)
		require.Zero(t, r.Stats().OffloadBacklog)
	})
}

func TestARecordLongerThanTheRingLeavesUnitsRoomToEnd(t *testing.T) {
	withUnitRig(t, offloading, func(t *testing.T, r unitRig) {
		prepared := r.Begin()
		r.add(prepared, "b", 1, 0)
		require.NoError(t, prepared.Prepare(t.Context(), "x"))
		r.failOffload()
		var write sync.WaitGroup
		write.Go(func() { _, _ = r.Write(t.Context(), make([]byte, 5*dataSet)) })
		synctest.Wait()
		r.disk.PowerCut()
		r.abandon()
		write.Wait()

		r.failOffload()
		r.opts.FailWhenFull = true
		r.open()
		require.NoError(t, r.CommitPrepared(t.Context(), "x"))
		r.requireSums(0, 1)
	})
}
