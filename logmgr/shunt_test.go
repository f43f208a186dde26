package logmgr_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs/crashfs"
)

func TestAUnitIsShuntedAtEveryThirdCheckpointWithOnlyItsUndo(t *testing.T) {
	r := newUnitRig(t, ringOf(4, 1<<20))
	inFlight, inDoubt := r.Begin(), r.Begin()
	r.add(inFlight, "a", 1, 50000)
	r.add(inDoubt, "b", 1, 50000)
	require.NoError(t, inDoubt.Prepare(t.Context(), "x"))
	for i := 1; i <= 9; i++ {
		r.checkpoint(1)
		require.Equal(t, i/3*2, r.said("CSQR026I"), "checkpoint %d", i)
	}
	require.Less(t, r.Stats().ShuntBytes, uint64(200))
}

func TestALongUnitOutlivesAHundredLapsWithArchivingOff(t *testing.T) {
	for _, ending := range []string{"rollback", "crash", "prepared"} {
		for _, dataSets := range []int{2, 3, 6} {
			r := newUnitRig(t, ringOf(dataSets, dataSet))
			u, ring, changes := r.Begin(), rba.RBA(dataSets*dataSet), int64(0)
			for ; changes*16000 < 3*int64(ring); changes++ {
				r.add(u, "a", 1, 16000)
			}
			if ending == "prepared" {
				require.NoError(t, u.Prepare(t.Context(), "x"))
			}
			var commits int64
			for goal := r.Bounds().End + 100*ring; r.Bounds().End < goal; commits++ {
				r.commit(1, 16000)
			}
			if ending == "rollback" {
				require.NoError(t, u.Rollback())
			} else {
				r.crash()
			}
			if ending == "prepared" {
				require.NoError(t, r.CommitPrepared(t.Context(), "x"))
				r.crash()
			} else {
				changes = 0
			}
			r.requireSums(changes, commits)
		}
	}
}

func TestAfterAShuntNothingReadsTheOriginals(t *testing.T) {
	for _, restart := range []bool{false, true} {
		r := newUnitRig(t, ringOf(3, 16<<20))
		r.commit(0, 9<<20) // beyond the start of the epoch, which restart checks
		u := r.Begin()
		for range 5000 {
			r.add(u, "a", 1, 200)
		}
		require.NoError(t, r.Force(t.Context(), r.Bounds().End-1))
		originals := rba.Range{Start: u.URID(), End: r.Bounds().End}
		r.checkpoint(3)
		r.add(u, "a", 1, 0)
		r.commit(0, 9<<20) // and out of the buffer

		reads := r.countReads("/log/active.001", originals)
		if restart {
			r.crash()
		} else {
			require.NoError(t, u.Rollback())
		}
		r.requireSums(0, 0)
		require.Zero(t, reads.Load())
	}
}

func TestAUnitCanRollBackWhileItIsBeingShunted(t *testing.T) {
	for round := range 60 {
		r := newUnitRig(t, ringOf(4, 1<<20))
		u := r.Begin()
		var sp logmgr.Savepoint
		for i := range 3000 {
			if i == 1000 {
				sp = u.Savepoint()
			}
			r.add(u, "a", int64(i), 0)
		}
		r.checkpoint(2)
		var wg sync.WaitGroup
		log := r.Log
		wg.Go(func() { _ = log.Checkpoint(t.Context()) })
		time.Sleep(time.Duration(round) * 10 * time.Microsecond)
		require.NoError(t, u.RollbackTo(sp))
		r.add(u, "a", 77, 0)
		r.commit(0, 0)
		if round%2 == 0 {
			wg.Wait()
		}
		r.crash()
		wg.Wait()
		r.requireSums(0, 0)
	}
}

func TestAShuntPilesLittleUpBehindACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newUnitRig(t, ringOf(4, 16<<20))
		u := r.Begin()
		for range 1000 {
			require.NoError(t, u.Change(t.Context(), "a", addOp(1, 0), addOp(-1, 1000)))
		}
		r.commit(0, 9<<20) // so that the shunt must read the disk
		r.checkpoint(2)
		reads, writes := make(chan struct{}), make(chan struct{})
		var committing atomic.Bool
		r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
			if op.Kind == crashfs.Read {
				<-reads
			} else if op.Kind == crashfs.Write && committing.Load() {
				<-writes
			}
			return crashfs.Fault{}
		})
		var wg sync.WaitGroup
		wg.Go(func() { r.checkpoint(1) })
		synctest.Wait()
		committing.Store(true)
		wg.Go(func() { r.write(1, 10) })
		synctest.Wait()
		close(reads)
		synctest.Wait()
		piled := r.Stats().ShuntBytes
		close(writes)
		wg.Wait()
		require.Less(t, piled, uint64(32<<10))
		require.Greater(t, r.Stats().ShuntBytes, uint64(1000*1000))
	})
}

func TestRollingBackAShuntedUnitStepByStepDoesNotRereadWhatIsUndone(t *testing.T) {
	const steps, each = 20, 5000
	r := newUnitRig(t, ringOf(3, 16<<20))
	u := r.Begin()
	var savepoints []logmgr.Savepoint
	for range steps {
		savepoints = append(savepoints, u.Savepoint())
		for range each {
			r.add(u, "a", 1, 0)
		}
	}
	r.checkpoint(3)
	reads := func(sp logmgr.Savepoint) uint64 {
		before := r.Stats()
		require.NoError(t, u.RollbackTo(sp))
		after := r.Stats()
		return after.BufferReads + after.ActiveReads - before.BufferReads - before.ActiveReads
	}
	first := reads(savepoints[steps-1])
	for i := steps - 2; i > 0; i-- {
		require.LessOrEqual(t, reads(savepoints[i]), first+1)
	}
	r.checkpoint(1)
	r.crash()
	r.requireSums(0, 0)
}
