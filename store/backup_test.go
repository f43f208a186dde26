package store_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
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

func (v *vault) remove(path string) { require.NoError(v.t, v.disk.RemoveAll(path)) }

func TestARestoreNeedsOnlyTheArchives(t *testing.T) {
	v := newVault(t, noHistory)
	v.write(60)
	b := v.backup()
	v.write(40)
	v.offload()
	v.abandon()
	v.remove(v.dir)

	restored := v.on(v.disk, "/new")
	require.Equal(t, b.Name, restored.restore(shelf, logmgr.RestoreOptions{}).Backup)
	v.remove(shelf)
	restored.write(60)
	restored.requireWhole()
}

func TestALostPageSetIsRebuiltToTheLastCommit(t *testing.T) {
	v := newVault(t, noHistory)
	v.write(60)
	b := v.backup()
	v.write(40)
	v.disk.PowerCut()
	v.remove("/store/pageset.01")
	require.ErrorContains(t, v.tryOpen(), "reclog repair")
	require.Contains(t, v.repair(), b.Name)
	v.requireWhole()
}
