package logmgr_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/vfs/crashfs"
)

func TestAUnitTakesEffectWhollyOrNotAtAll(t *testing.T) {
	for _, mode := range []compress.Mode{compress.None, compress.RLE} {
		r := newUnitRig(t, func(o *logmgr.Options) { o.Compression, o.RBABytes = mode, 6 })
		committed, rolledBack, inFlight, prepared := r.Begin(), r.Begin(), r.Begin(), r.Begin()
		for i, u := range []*logmgr.Unit{committed, rolledBack, inFlight, prepared} {
			r.add(u, "a", 1<<i, 300)
			r.checkpoint(i % 2)
			r.add(u, "b", -1<<i, 5000)
		}
		require.NoError(t, rolledBack.Rollback())
		require.NoError(t, prepared.Prepare(t.Context(), "xa-1"))
		require.NoError(t, prepared.Rollback(), "a deferred rollback does nothing")
		require.NoError(t, committed.Commit(t.Context()))
		require.ErrorIs(t, committed.Change(t.Context(), "a", nil, nil), logmgr.ErrUnitEnded)
		r.requireSums(13, -13)

		r.crash()
		r.requireSums(9, -9)
		require.Contains(t, r.messages.String(), "in_commit=0 in_doubt=1 in_flight=1 in_backout=0")
		require.Equal(t, []string{"xa-1"}, r.InDoubt())
		var locked []string
		require.NoError(t, r.WalkPrepared(t.Context(), "xa-1", func(resource string, _ []byte) error {
			locked = append(locked, resource)
			return nil
		}))
		require.Equal(t, []string{"b", "a"}, locked)
		require.ErrorContains(t, r.Begin().Prepare(t.Context(), "xa-1"), "already in doubt")

		require.NoError(t, r.RollbackPrepared(t.Context(), "xa-1"))
		require.ErrorIs(t, r.CommitPrepared(t.Context(), "xa-1"), logmgr.ErrNotInDoubt)
		r.crash()
		r.requireSums(1, -1)
		require.Empty(t, r.InDoubt())
	}
}

func TestWhatAUnitWrites(t *testing.T) {
	r := newUnitRig(t)
	before := r.Stats()
	require.NoError(t, errors.Join(r.Begin().Commit(t.Context()), r.Begin().Rollback()))
	require.Equal(t, before.Appends, r.Stats().Appends)
	r.commit(1, 0)
	require.Equal(t, before.Writes+1, r.Stats().Writes)

	u := r.Begin()
	r.add(u, "a", 7, 0)
	rec, err := r.Read(t.Context(), u.URID())
	require.NoError(t, err)
	op, undo, _ := rec.Ops()
	require.Equal(t, [][]byte{addOp(7, 0), addOp(-7, 0)}, [][]byte{op, undo})
	require.Equal(t, rec.RBA, rec.URID)
	require.Equal(t, "a", r.Map().Resources[rec.RM-logmgr.RMFirstResource])
	require.NoError(t, u.Rollback())
	r.close()
	require.Equal(t, []logmgr.RecordType{logmgr.TypeChange, logmgr.TypeCommit, logmgr.TypeChange, logmgr.TypeCompensation, logmgr.TypeBackedOut}, r.types())
	r.open()
	r.requireAcked() // none of it is a plain record
}

func TestSavepointsNestAndSurviveShunts(t *testing.T) {
	for _, end := range []func(unitRig, *logmgr.Unit){
		func(r unitRig, _ *logmgr.Unit) { r.commit(0, 0); r.crash() },
		func(_ unitRig, u *logmgr.Unit) { require.NoError(t, u.Rollback()) },
	} {
		r := newUnitRig(t)
		u := r.Begin()
		r.add(u, "a", 1, 0)
		outer := u.Savepoint()
		r.add(u, "a", 2, 0)
		inner := u.Savepoint()
		r.add(u, "a", 4, 0)
		r.checkpoint(3)
		r.add(u, "a", 8, 0)
		require.NoError(t, u.RollbackTo(inner))
		r.requireSums(3, 0)
		require.NoError(t, u.RollbackTo(outer))
		r.add(u, "a", 16, 0)
		r.add(u, "a", 32, 0)
		require.ErrorContains(t, u.RollbackTo(inner), "rolled back past")
		require.ErrorContains(t, r.Begin().RollbackTo(outer), "another unit's")
		r.requireSums(49, 0)
		end(r, u)
		r.requireSums(0, 0)
	}
}

// fillWithUnits has three units make changes with large undo operations until none has room.
func (r unitRig) fillWithUnits() (units []*logmgr.Unit) {
	for range 3 {
		units = append(units, r.Begin())
	}
	for i := 0; ; i++ {
		if err := units[i%3].Change(r.t.Context(), "a", addOp(1, 0), addOp(-1, 300)); err != nil {
			require.ErrorIs(r.t, err, logmgr.ErrFull)
			require.Greater(r.t, i, 20)
			return units
		}
	}
}

func TestUnitsThatFillTheRingGetErrFullAndCanAlwaysEnd(t *testing.T) {
	for _, dataSets := range []int{2, 3, 6} {
		r := newUnitRig(t, ringOf(dataSets, dataSet))
		for range 5 {
			for _, u := range r.fillWithUnits() {
				r.checkpoint(2)
				require.NoError(t, u.Rollback())
			}
			r.commit(1, 20000)
		}

		r.fillWithUnits()
		require.NoError(t, r.Force(t.Context(), r.Bounds().End-1))
		r.disk.PowerCut()
		for step := 1; step < 60; step++ {
			r.abandon()
			r.disk.PowerCutAt(step)
			_ = r.tryOpen()
			r.disk.PowerCut()
		}
		r.open()
		r.commit(1, 20000)
		r.requireSums(0, 6)
	}
}

func TestAFullLogReopensEndlesslyAndResumesWhenReleased(t *testing.T) {
	r := newUnitRig(t, failWhenFull)
	u := r.Begin()
	r.add(u, "a", 1, 0)
	require.NoError(t, u.Prepare(t.Context(), "x"))
	var err error
	for err == nil {
		_, err = r.Write(t.Context(), nil)
	}
	require.ErrorContains(t, err, "active log full")
	for range 50 {
		r.open()
		r.checkpoint(1)
	}
	require.Positive(t, r.said("CSQR027I"))
	r.releaseAll()
	for range 100 {
		r.commit(1, 5000)
	}
	require.NoError(t, r.RollbackPrepared(t.Context(), "x"))
	r.requireSums(0, 100)
}

func TestAUnitMayOutgrowTheRingAndRollsBackFromArchives(t *testing.T) {
	for _, restart := range []bool{false, true} {
		r := newUnitRig(t, archiving(archive.Options{HistoryBytes: -1}))
		u := r.Begin()
		for range 200 {
			require.NoError(t, u.Change(t.Context(), "a", addOp(1, 0), addOp(-1, 5000)))
		}
		require.NoError(t, u.Change(t.Context(), "a", addOp(1, 5*dataSet), addOp(-1, 5*dataSet)))
		require.NoError(t, r.Offload(t.Context()))
		require.Equal(t, 1, r.said("CSQJ160I"))
		require.Contains(t, r.messages.String(), "offloads=9")
		if restart {
			r.crash()
		} else {
			require.NoError(t, u.Rollback())
		}
		r.requireSums(0, 0)
		require.Positive(t, r.Stats().ArchiveReads)

		r.checkpoint(1)
		require.NoError(t, r.Offload(t.Context()))
		require.LessOrEqual(t, len(r.Map().Archives), 1, "nothing holds the rest")
	}
}

func TestDestroyedOriginalsGiveTheReasonCode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newUnitRig(t)
		u := r.Begin()
		r.add(u, "a", 1, 0)
		r.checkpoint(1)
		r.disk.PowerCut()
		r.flip("/log", u.URID())
		r.repair(logmgr.RepairOptions{AcceptLoss: true})
		require.ErrorContains(t, r.tryOpen(), "00D1032A")
	})
}

func TestInterruptedRestartsDoNotRepeatFinishedWork(t *testing.T) {
	const changes = 100_000
	for _, commit := range []bool{true, false} {
		r := newUnitRig(t, ringOf(3, 64<<20))
		u := r.Begin()
		for range changes {
			r.add(u, "a", 1, 0)
		}
		work, want := 2*changes, int64(0)
		if commit {
			work, want = changes, changes
			require.NoError(t, u.Commit(t.Context()))
		}
		r.commit(0, 0)
		r.disk.PowerCut()

		r.a.applied = 0
		for range 10 {
			until := r.a.applied + work/10
			r.a.onApply = func() error {
				if r.a.applied == until {
					r.disk.PowerCut()
					return errors.New("interrupted")
				}
				return nil
			}
			require.Error(t, r.tryOpen())
		}
		var last logmgr.Progress
		r.a.onApply, r.opts.Progress = nil, func(p logmgr.Progress) { last = p }
		r.open()
		r.requireSums(want, 0)
		require.LessOrEqual(t, r.a.applied, work*3/2)
		require.True(t, last.Undoing && last.Done == last.Total)
	}
}

func TestCloseWakesWaitersRollsBackAndLeavesThePreparedInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newUnitRig(t)
		inFlight, prepared := r.Begin(), r.Begin()
		r.write(1, 10) // unreleased, so that a full ring is worth waiting for
		r.add(prepared, "b", 1, 0)
		require.NoError(t, prepared.Prepare(t.Context(), "x"))
		var wg sync.WaitGroup
		wg.Go(func() {
			var err error
			for err == nil {
				err = inFlight.Change(t.Context(), "a", addOp(1, 5000), addOp(-1, 0))
			}
			assert.ErrorIs(t, err, logmgr.ErrClosed)
		})
		time.Sleep(time.Minute)
		r.close()
		wg.Wait()
		require.ErrorIs(t, inFlight.Commit(t.Context()), logmgr.ErrClosed)
		r.requireSums(0, 1)
		r.open()
		r.requireSums(0, 1)
		require.Equal(t, []string{"x"}, r.InDoubt())
	})
}

func TestOpenChecksTheResourcesAgainstTheLog(t *testing.T) {
	r := newUnitRig(t)
	r.commit(5, 0)
	r.disk.PowerCut()
	all := r.opts.Resources
	r.opts.Resources = map[string]logmgr.Resource{"a": r.a}
	err := r.tryOpen()
	require.ErrorIs(t, err, logmgr.ErrNeedsResource)
	require.ErrorContains(t, err, `"b"`)
	r.repair(logmgr.RepairOptions{})
	r.opts.Resources = all
	r.open()
	r.close()

	r.opts.Resources = nil // nothing is left to recover
	r.open()
	r.write(1, 10)
	r.releaseAll()
	r.close()

	r.opts.Resources, r.b.saved = all, r.a.saved // lost, but the log goes back far enough
	r.open()
	r.requireSums(0, 5)
	for range 40 {
		r.commit(1, 10000)
	}
	r.close()
	r.b.saved = r.a.saved
	require.ErrorContains(t, r.tryOpen(), `resource "b" has lost its state`)
	r.b.saved.asOf = 1<<63 - 1
	require.ErrorContains(t, r.tryOpen(), "belongs to another log")
}

func TestAFailedSaveIsRetriedAndAFailedApplyEndsTheLog(t *testing.T) {
	r := newUnitRig(t)
	r.commit(1, 0)
	r.b.onSave = func() error { return errors.New("disk on fire") }
	require.ErrorContains(t, r.Checkpoint(t.Context()), `save resource "b": disk on fire`)
	r.b.onSave = nil
	r.checkpoint(1)
	require.EqualValues(t, 1, r.b.saved.value)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	u := r.Begin()
	require.ErrorIs(t, u.Change(cancelled, "b", addOp(9, 0), nil), context.Canceled)
	require.ErrorContains(t, u.Change(t.Context(), "c", nil, nil), `no resource named "c"`)
	r.b.onApply = func() error { r.b.value = 666; panic("bug") }
	require.Panics(t, func() { _ = u.Change(t.Context(), "b", addOp(1, 0), addOp(-1, 0)) })
	require.ErrorIs(t, r.Close(), logmgr.ErrFailed)
	r.b.onApply = nil
	r.open()
	r.requireSums(0, 1)
}

func TestUnitsEndBeyondTheStopAndAResetKeepsTheResources(t *testing.T) {
	r := newUnitRig(t, startingAt(6, 0xFFF8_0000_0000-4*block))
	r.commit(5, 0)
	u := r.Begin()
	var err error
	for err == nil {
		err = u.Change(t.Context(), "a", addOp(1, 0), addOp(-1, 500))
	}
	require.ErrorIs(t, err, logmgr.ErrRangeEnd)
	require.NoError(t, u.Rollback())
	r.close()
	require.NoError(t, logmgr.ResetRBA(t.Context(), "/log", logmgr.Options{FS: r.disk.FS()}))
	r.open()
	r.commit(1, 0)
	r.crash()
	r.requireSums(0, 6)
}

func TestADataSetThatCannotBeOpenedIsNotCalledDamaged(t *testing.T) {
	r := newUnitRig(t)
	u := r.Begin()
	r.add(u, "a", 1, 0)
	r.write(1, dataSet)
	r.checkpoint(1)
	r.disk.PowerCut()
	file, _ := r.place(r.dir, u.URID())
	cutOff := func() {
		r.disk.SetHook(func(op crashfs.Op) (f crashfs.Fault) {
			if op.Path == file {
				f.Err = crashfs.ErrIO
			}
			return f
		})
	}
	requireCause := func(err error) {
		require.ErrorIs(t, err, crashfs.ErrIO)
		require.NotErrorIs(t, err, logmgr.ErrCorrupt)
		r.disk.SetHook(nil)
	}

	cutOff() // as the log is checked
	requireCause(r.tryOpen())
	r.opts.Progress = func(logmgr.Progress) { cutOff() } // as the unit is backed out
	requireCause(r.tryOpen())

	r.opts.Progress = nil
	r.open()
	r.requireSums(0, 0)
}
