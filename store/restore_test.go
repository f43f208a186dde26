package store_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store"
	"example.com/reclog/vfs"
)

func TestARestoreNeedsOnlyTheArchives(t *testing.T) {
	v := newVault(t, noHistory)
	v.write(60)
	b := v.backup()
	v.write(40)
	v.offload()
	v.abandon()
	v.remove(v.dir)

	restored, phases := v.on(v.disk, "/new"), map[string]bool{}
	report := restored.restore(shelf, logmgr.RestoreOptions{Progress: func(phase string, _, _ int64) { phases[phase] = true }})
	require.Equal(t, b.Name, report.Backup)
	require.Subset(t, phases, map[string]bool{"copying archives": true, "installing the backup": true})
	v.remove(shelf)
	restored.write(60)
	restored.requireWhole()
}

func TestARestoreToATimeHasWhatWasCommittedByThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVault(t)
		start, wanted := time.Now(), map[time.Time]*vault{}
		for i := range 6 {
			time.Sleep(time.Minute)
			if v.write(15); i%3 == 2 {
				v.backup()
			}
			wanted[time.Now().Add(time.Second)] = v.on(v.disk, fmt.Sprint("/new", i))
		}
		for at, then := range wanted {
			require.WithinRange(t, then.restore(shelf, logmgr.RestoreOptions{ToTime: at}).Time, at.Add(-time.Second), at)
		}
		_, err := v.on(v.disk, "/early").tryRestore(shelf, logmgr.RestoreOptions{ToTime: start.Add(-time.Second)})
		require.ErrorIs(t, err, logmgr.ErrNoRecord)
	})
}

func TestUnitsShuntedAcrossABackupEndAsTheyStoodAtThePoint(t *testing.T) {
	v := newVault(t, noHistory, func(o *logmgr.Options) { o.Backup.Keep = 1 })
	v.write(23)
	open, prepared := must(v.Begin(t.Context())), must(v.Begin(t.Context()))
	v.set(open, "kz-open", "1")
	v.set(prepared, "prepared", "2")
	require.NoError(t, prepared.Prepare("xid"))
	began := v.Log().Bounds().End
	for range 3 {
		v.write(80)
		v.backup()
	}
	v.write(80)
	require.Greater(t, v.archivedFrom(), began, "their first records have gone")
	before, point := v.on(v.disk, "/before"), v.Log().Bounds().Durable-1
	require.NoError(t, open.Commit())
	require.NoError(t, v.RollbackPrepared(t.Context(), "xid"))
	v.want["kz-open"] = "1"
	v.offload()

	before.restore(shelf, logmgr.RestoreOptions{ToRBA: point})
	require.Equal(t, []string{"xid"}, before.InDoubt())
	require.NoError(t, before.CommitPrepared(t.Context(), "xid"))
	require.NoError(t, before.View(t.Context(), func(tx *store.Tx) error {
		require.Equal(t, "2", string(must(tx.Get(must(before.FindTable("T1")), []byte("prepared")))))
		return nil
	}))
	after := v.on(v.disk, "/after")
	after.restore(shelf, logmgr.RestoreOptions{})
	require.Empty(t, after.InDoubt())

	v.abandon()
	v.remove("/store/pageset.01")
	v.repair()
	v.requireWhole()
}

func TestArchivesMissingAtEitherEndOfAStoreAreAnError(t *testing.T) {
	v := newVault(t)
	v.write(60)
	b := v.backup()
	v.abandon()
	archives := v.files(shelf, ".archive")

	last := v.on(v.disk.Clone(), "/new")
	last.remove(shelf + "/" + archives[len(archives)-1])
	_, err := last.tryRestore(shelf, logmgr.RestoreOptions{})
	require.ErrorIs(t, err, store.ErrCorrupt)
	require.ErrorContains(t, err, "-"+b.RBA.String())

	first := v.on(v.disk.Clone(), "/new")
	first.remove(shelf + "/" + archives[0])
	first.remove(shelf + "/" + b.Name)
	_, err = first.tryRestore(shelf, logmgr.RestoreOptions{})
	require.ErrorIs(t, err, logmgr.ErrStateLost)
}

func TestEachGenerationArchivedToOnePlaceIsInTheNextRestore(t *testing.T) {
	for _, backUp := range []bool{true, false} {
		v := newVault(t)
		for generation := range 4 {
			v.write(7)
			if backUp {
				v.backup()
			}
			v.write(3)
			v.offload()
			v.abandon()
			v.remove(v.dir)
			v = v.on(v.disk, fmt.Sprint("/new", generation))
			var opts logmgr.RestoreOptions
			opts.Log.Archive.To = shelf
			v.restore(shelf, opts)
		}
	}
}

func TestABackupFromAfterAnEarlierRestoresPointIsNotUsed(t *testing.T) {
	v := newVault(t)
	v.write(30)
	then := v.on(v.disk, "/second")
	tx := must(v.Begin(t.Context()))
	v.set(tx, "kz", "abandoned")
	b := v.backup()
	require.NoError(t, tx.Commit())
	v.write(30)
	v.backup()
	v.abandon()
	for back := rba.RBA(1); back < 3*4096; back += 256 {
		second := then.on(v.disk.Clone(), "/second")
		opts := logmgr.RestoreOptions{ToRBA: b.RBA - back}
		opts.Log.Archive.To = shelf
		must(second.tryRestore(shelf, opts))
		second.open()
		second.write(23)
		second.offload()
		second.abandon()
		for _, own := range second.files(shelf, ".backup") {
			if own[:16] != b.Name[:16] {
				second.remove(shelf + "/" + own)
			}
		}
		third := second.on(second.disk, "/third")
		third.restore(shelf, logmgr.RestoreOptions{})
		third.abandon()
	}
}

func TestARestoreCutShortAtAnyStepDoesNotOpenAndCanBeRunAgain(t *testing.T) {
	v := newVault(t, noHistory)
	v.write(40)
	v.backup()
	v.write(30)
	v.set(must(v.Begin(t.Context())), "kz", "never committed")
	v.offload()
	v.abandon()
	var finished bool
	opened := 0
	for step, disk := range v.disk.EveryStep(func(fsys vfs.FS) {
		_, err := store.Restore(t.Context(), shelf, "/new", logmgr.RestoreOptions{Log: logmgr.Options{FS: fsys, DataSets: 4, DataSetSize: 128 << 10}})
		finished = err == nil
	}) {
		after := v.on(disk, "/new")
		names, _ := disk.FS().ReadDir("/new")
		after.opts.MustExist = len(names) == 0 // it has not begun
		if err := after.check(); err == nil || finished {
			require.NoError(t, err, step)
			opened++
		} else {
			require.ErrorIs(t, err, logmgr.ErrNoLog, step)
			_, err = after.tryRepair()
			require.ErrorIs(t, err, logmgr.ErrNoLog, step)
			after.restore(shelf, logmgr.RestoreOptions{})
		}
		after.abandon()
	}
	require.LessOrEqual(t, opened, 3, "only the removal of the mark, and its sync, come after the last of the work")
}
