package store_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/format"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

// A vault is a store with a table in each of two page sets, and a record of what was committed to both.
type vault struct {
	*store.Store
	t      *testing.T
	disk   *crashfs.Disk
	dir    string
	opts   logmgr.Options
	want   map[string]string
	serial int
}

const shelf = "/shelf"

func noHistory(o *logmgr.Options) { o.Archive.HistoryBytes = -1 }

func newVault(t *testing.T, configure ...func(*logmgr.Options)) *vault {
	v := &vault{t: t, disk: crashfs.New(1), dir: "/store", want: map[string]string{}}
	v.opts = logmgr.Options{DataSets: 4, DataSetSize: 128 << 10}
	v.opts.Archive.To = shelf
	for _, f := range configure {
		f(&v.opts)
	}
	v.open()
	t.Cleanup(v.abandon)
	require.NoError(t, v.DefinePageSet(t.Context(), 1, 0))
	for id := range 2 {
		must(v.DefineTable(t.Context(), fmt.Sprint("T", id), store.TableOptions{PageSet: id}))
	}
	return v
}

// on returns the vault as it should be in a directory of a disk, unopened.
func (v *vault) on(disk *crashfs.Disk, dir string) *vault {
	other := &vault{t: v.t, disk: disk, dir: dir, want: maps.Clone(v.want), serial: v.serial + 1000}
	v.t.Cleanup(other.abandon)
	return other
}

func (v *vault) abandon() {
	if v.Store != nil {
		_ = v.Close()
	}
}

func (v *vault) tryOpen() (err error) {
	v.abandon()
	v.opts.FS = v.disk.FS()
	v.Store, err = store.Open(v.dir, store.Options{Log: v.opts, PoolSize: 1 << 20})
	return err
}

func (v *vault) open() {
	v.t.Helper()
	require.NoError(v.t, v.tryOpen())
}

func (v *vault) set(tx *store.Tx, key, value string) {
	for id := range 2 {
		require.NoError(v.t, tx.Set(must(v.FindTable(fmt.Sprint("T", id))), []byte(key), []byte(value)))
	}
}

// write commits n transactions, each of about two blocks of log.
func (v *vault) write(n int) {
	for range n {
		v.serial++
		key, value := fmt.Sprint("k", v.serial%23), string(noise(v.serial, 1500))
		tx := must(v.Begin(v.t.Context()))
		v.set(tx, key, value)
		require.NoError(v.t, tx.Commit())
		v.want[key] = value
	}
}

func (v *vault) backup() logmgr.BackupStatus {
	v.t.Helper()
	b, err := v.Backup(v.t.Context())
	require.NoError(v.t, err)
	return b
}

func (v *vault) offload() { require.NoError(v.t, v.Log().Offload(v.t.Context())) }

// check opens the store and reads it through.
func (v *vault) check() error {
	err := v.tryOpen()
	for id := 0; id < 2 && err == nil; id++ {
		got := map[string]string{}
		err = v.View(v.t.Context(), func(tx *store.Tx) error {
			table, err := v.FindTable(fmt.Sprint("T", id))
			if err != nil {
				return err
			}
			for e, err := range tx.ScanPrefix(table, []byte("k")) {
				if err != nil {
					return err
				}
				got[string(e.Key)] = string(e.Value)
			}
			return nil
		})
		if err == nil && !maps.Equal(got, v.want) {
			err = mismatch("table %d", id)
		}
	}
	return err
}

func (v *vault) requireWhole() {
	v.t.Helper()
	require.NoError(v.t, v.check())
}

func (v *vault) tryRepair() (logmgr.RepairReport, error) {
	v.abandon()
	return store.Repair(v.t.Context(), v.dir, logmgr.RepairOptions{FS: v.disk.FS()})
}

func (v *vault) repair() (actions string) {
	v.t.Helper()
	report, err := v.tryRepair()
	require.NoError(v.t, err)
	return strings.Join(report.Actions, "; ")
}

func (v *vault) tryRestore(from string, opts logmgr.RestoreOptions) (logmgr.RestoreReport, error) {
	opts.Log.FS, opts.Log.DataSets, opts.Log.DataSetSize = v.disk.FS(), 4, 128<<10
	return store.Restore(v.t.Context(), from, v.dir, opts)
}

func (v *vault) restore(from string, opts logmgr.RestoreOptions) logmgr.RestoreReport {
	v.t.Helper()
	report, err := v.tryRestore(from, opts)
	require.NoError(v.t, err)
	v.requireWhole()
	return report
}

func (v *vault) files(dir, suffix string) []string {
	return slices.DeleteFunc(must(v.disk.FS().ReadDir(dir)), func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

// archivedFrom returns where the archives start, once those that have expired have gone.
func (v *vault) archivedFrom() rba.RBA {
	v.offload()
	_, first, _ := format.ParseArchiveName(v.files(shelf, ".archive")[0])
	return first.Start
}

func (v *vault) remove(path string) { require.NoError(v.t, v.disk.RemoveAll(path)) }

// requireBackups checks that these are the backups listed, and in time the only ones stored.
func (v *vault) requireBackups(dir string, want ...logmgr.BackupStatus) {
	v.t.Helper()
	v.offload()
	require.Equal(v.t, want, v.Log().Backups())
	require.Len(v.t, v.files(dir, ".backup"), len(want))
	require.NoError(v.t, v.Log().VerifyBackups(v.t.Context()))
}

func (v *vault) flip(path string, offset int64) { require.NoError(v.t, v.disk.Flip(path, offset)) }

func TestTheLastBackupsAreKeptWithTheirLog(t *testing.T) {
	v := newVault(t, noHistory)
	var taken []logmgr.BackupStatus
	for range 4 {
		v.write(40)
		taken = append(taken, v.backup())
	}
	v.requireBackups(shelf, taken[2:]...)
	require.LessOrEqual(t, v.archivedFrom(), taken[2].Hold)
	require.Greater(t, v.archivedFrom(), taken[1].Hold)

	v.opts.Backup.Keep = 1
	v.open()
	v.requireBackups(shelf, taken[3])
}

func TestAScheduleOfBackupsOutlastsRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVault(t, func(o *logmgr.Options) { o.Backup = logmgr.BackupOptions{Every: time.Hour, Keep: 10} })
		v.opts.Backup = logmgr.BackupOptions{}
		for range 8 {
			v.write(3)
			time.Sleep(25 * time.Minute)
			v.open()
		}
		taken := v.Log().Backups()
		require.Len(t, taken, 3)
		require.Equal(t, time.Hour, taken[2].Time.Sub(taken[1].Time))
	})
}

func TestABackupThatIsAskedForMeetsAnOverdueSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVault(t, func(o *logmgr.Options) { o.Backup = logmgr.BackupOptions{Every: time.Hour, Keep: 10} })
		for i, asked := range []bool{true, true, false} {
			v.write(3)
			require.NoError(t, v.Close())
			time.Sleep(2 * time.Hour)
			v.open()
			if synctest.Wait(); asked {
				v.backup()
			}
			time.Sleep(time.Minute)
			require.Len(t, v.Log().Backups(), i+1)
		}
	})
}

func TestAStoreBacksItselfUpOnceItsArchivesOutgrowIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVault(t, noHistory, func(o *logmgr.Options) { o.DataSetSize = 64 << 10 })
		for len(v.Log().Backups()) == 0 {
			require.Less(t, v.serial, 1100, "the catalogue has overflowed")
			v.write(1)
			v.offload()
			synctest.Wait()
		}
		own := v.Log().Backups()[0]
		require.True(t, own.Own)
		require.Greater(t, v.serial, 400)
		v.offload()
		require.Less(t, len(v.files(shelf, "")), 10)
		v.requireBackups(shelf, v.backup())
	})
}

func TestAStoresOwnBackupGivesWayToAFullDiskAndComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVault(t, noHistory)
		v.write(60)
		v.disk.SetCapacity(v.disk.Stats().BytesUsed + 100<<10)
		v.write(400)
		require.Less(t, len(v.files(shelf, ".archive")), 4, "the log is no longer held from its start")

		v.disk.SetCapacity(-1)
		v.write(40)
		time.Sleep(2 * time.Minute)
		own := v.Log().Backups()
		require.Len(t, own, 1)
		require.True(t, own[0].Own)
		v.abandon()
		v.remove("/store/pageset.00")
		require.Contains(t, v.repair(), own[0].Name)
		v.requireWhole()
	})
}

func TestANewDestinationGetsABackupOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVault(t)
		v.write(60)
		v.offload()
		v.write(3)
		v.opts.Archive.To = "/elsewhere"
		v.open()
		synctest.Wait()
		v.remove(shelf)
		v.on(v.disk, "/new").restore("/elsewhere", logmgr.RestoreOptions{})
	})
}

func TestABackupHoldsTheStoreAsItWasWhileCommitsGoOn(t *testing.T) {
	v := newVault(t, noHistory)
	v.write(60)
	then := v.on(v.disk, "/new")
	var once sync.Once
	reading, resume := make(chan struct{}), make(chan struct{})
	v.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind == crashfs.Read && op.Mode == vfs.Direct && isFile(op, pageSetFiles) {
			once.Do(func() { close(reading); <-resume })
		}
		return crashfs.Fault{}
	})
	taken := make(chan logmgr.BackupStatus)
	go func() { taken <- must(v.Backup(t.Context())) }()
	<-reading
	for range 4 {
		v.write(30)
		require.NoError(t, v.Log().Checkpoint(t.Context()))
	}
	close(resume)
	b := <-taken
	v.offload() // so that no archive expires under the restore
	require.Equal(t, b.Name, then.restore(shelf, logmgr.RestoreOptions{ToRBA: b.RBA}).Backup)
}

func TestADamagedPageIsNeverBackedUp(t *testing.T) {
	v := newVault(t, func(o *logmgr.Options) { o.Backup.Keep = 1 })
	v.write(30)
	sound := v.backup()
	v.flipPages("/store/pageset.01")
	_, err := v.Backup(t.Context())
	require.ErrorContains(t, err, "reclog repair")
	v.requireBackups(shelf, sound)
}

func TestEitherDestinationHasAllThatIsNeeded(t *testing.T) {
	v := newVault(t, noHistory, func(o *logmgr.Options) { o.Archive.Mirror = "/twin" })
	v.write(60)
	b := v.backup()
	v.write(20)
	v.requireBackups("/twin", b)
	v.flip(shelf+"/"+b.Name, 5000)
	require.ErrorContains(t, v.Log().VerifyBackups(t.Context()), shelf+"/"+b.Name)

	v.abandon()
	v.on(v.disk, "/new").restore("/twin", logmgr.RestoreOptions{})
	v.remove("/store/pageset.01")
	require.Contains(t, v.repair(), b.Name)
	v.requireWhole()
}

func TestADamagedBackupGivesWayToTheOneBefore(t *testing.T) {
	for name, spoil := range map[string]func(v *vault, earlier, latest string) error{
		"flipped":         func(v *vault, _, latest string) error { return v.disk.Flip(latest, 40_000) },
		"flipped version": func(v *vault, _, latest string) error { return v.disk.Flip(latest, 20) },
		"cut short":       func(v *vault, _, latest string) error { return v.disk.Truncate(latest, 40_000) },
		"swapped":         func(v *vault, earlier, latest string) error { return v.disk.Copy(earlier, latest) },
	} {
		t.Run(name, func(t *testing.T) {
			v := newVault(t, noHistory)
			v.write(60)
			earlier := v.backup().Name
			v.write(60)
			latest := v.backup().Name
			require.NoError(t, spoil(v, shelf+"/"+earlier, shelf+"/"+latest))
			require.ErrorIs(t, v.Log().VerifyBackups(t.Context()), store.ErrCorrupt)
			v.abandon()

			report := v.on(v.disk, "/new").restore(shelf, logmgr.RestoreOptions{})
			require.Equal(t, earlier, report.Backup)
			require.ErrorContains(t, errors.Join(report.Skipped...), latest)
			v.remove("/store/pageset.01")
			require.Contains(t, v.repair(), earlier)
			v.requireWhole()

			replacement := v.Log().Backups()[1].Name
			require.NotEqual(t, latest, replacement)
			v.abandon()
			require.NoError(t, spoil(v, shelf+"/"+earlier, shelf+"/"+replacement))
			v.remove(shelf + "/" + earlier)
			v.remove("/store/pageset.01")
			_, err := v.tryRepair()
			require.ErrorIs(t, err, logmgr.ErrStateLost)
			require.Equal(t, []string{"pageset.00"}, v.files(v.dir, ".00"), "a repair that cannot succeed takes nothing away")
			_, err = v.on(v.disk, "/other").tryRestore(shelf, logmgr.RestoreOptions{})
			require.ErrorIs(t, err, logmgr.ErrStateLost)
		})
	}
}

func TestACrashAtAnyStepOfABackupLeavesOneToRestoreFrom(t *testing.T) {
	v := newVault(t, noHistory, func(o *logmgr.Options) { o.Backup.Keep = 1 })
	v.write(40)
	v.backup()
	v.write(20)
	v.offload()
	v.abandon()
	var taken logmgr.BackupStatus
	for step, disk := range v.disk.EveryStep(func(fsys vfs.FS) {
		taken = logmgr.BackupStatus{}
		if s, err := store.Open(v.dir, store.Options{Log: logmgr.Options{FS: fsys}}); err == nil {
			taken, _ = s.Backup(t.Context())
			_ = s.Close()
		}
	}) {
		restored := v.on(disk, "/new")
		if used := restored.restore(shelf, logmgr.RestoreOptions{}).Backup; taken.Name != "" {
			require.Equal(t, taken.Name, used, step)
		}
		restored.abandon()
		after := v.on(disk, v.dir)
		after.remove("/store/pageset.00")
		after.repair()
		after.requireWhole()
		after.requireBackups(shelf, after.Log().Backups()[0])
		after.abandon()
	}
}
