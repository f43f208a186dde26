package logmgr_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs/crashfs"
)

func toVault(o *logmgr.Options) { o.Archive = archive.Options{To: "/vault"} }

// restoreOn restores the rig's archives on a copy of its disk, and opens the result, which should hold what is acked.
func (r *rig) restoreOn(disk *crashfs.Disk, opts logmgr.RestoreOptions, acked []logmgr.Record) (*rig, error) {
	opts.Log.FS, opts.Log.DataSets, opts.Log.DataSetSize = disk.FS(), 4, dataSet
	if _, err := logmgr.Restore(r.t.Context(), "/vault", "/new", opts); err != nil {
		return nil, err
	}
	restored := &rig{t: r.t, disk: disk, dir: "/new", acked: slices.Clone(acked)}
	r.t.Cleanup(restored.abandon)
	restored.open()
	restored.requireAcked()
	return restored, nil
}

func (r *rig) vaultArchives() (paths []string) {
	names, err := r.disk.FS().ReadDir("/vault")
	require.NoError(r.t, err)
	for _, name := range names {
		if !strings.HasSuffix(name, ".owner") {
			paths = append(paths, "/vault/"+name)
		}
	}
	return paths
}

func TestAPlainLogIsRestoredToAnyRecordAndGoesOn(t *testing.T) {
	r := newRig(t, toVault)
	for i := range 45 {
		data := noise(i, []int{10, 0, 300, 5000, 20, 90_000, 4000}[i%7])
		at, err := r.Append(t.Context(), data)
		require.NoError(t, err)
		r.acked = append(r.acked, logmgr.Record{RBA: at, Data: data})
	}
	require.NoError(t, r.Offload(t.Context()))
	r.close()
	for i, rec := range r.acked {
		restored, err := r.restoreOn(r.disk.Clone(), logmgr.RestoreOptions{ToRBA: rec.RBA + rba.RBA(i%2)}, r.acked[:i+1])
		require.NoError(t, err)
		restored.write(8, 40_000)
		restored.disk.PowerCut()
		restored.open()
		restored.requireAcked()
		restored.close()
		require.Empty(t, restored.damage())
	}
	_, err := r.restoreOn(r.disk, logmgr.RestoreOptions{ToRBA: 1 << 30}, nil)
	require.ErrorIs(t, err, logmgr.ErrNoRecord)
}

func TestARecordOfWhichOnlyTheStartWasArchivedIsLeftOut(t *testing.T) {
	r := newRig(t, toVault)
	r.write(3, 100)
	r.write(1, 3*dataSet)
	require.NoError(t, r.Offload(t.Context()))
	r.close()
	for _, path := range slices.Backward(r.vaultArchives()[1:]) {
		require.NoError(t, r.disk.RemoveAll(path))
		restored, err := r.restoreOn(r.disk.Clone(), logmgr.RestoreOptions{}, r.acked[:3])
		require.NoError(t, err)
		restored.write(8, 40_000)
		restored.open()
		restored.requireAcked()
	}
}

func TestABadArchiveStopsARestoreAndIsNamedByItsRBAs(t *testing.T) {
	r := newRig(t, toVault)
	r.write(70, 100)
	require.NoError(t, r.Offload(t.Context()))
	r.close()
	paths, bad := r.vaultArchives(), rba.Range{Start: 2 * dataSet, End: 3 * dataSet}
	for name, spoil := range map[string]func(*crashfs.Disk) error{
		"missing":   func(d *crashfs.Disk) error { return d.RemoveAll(paths[2]) },
		"cut short": func(d *crashfs.Disk) error { return d.Truncate(paths[2], 500) },
		"flipped":   func(d *crashfs.Disk) error { return d.Flip(paths[2], 500) },
		"swapped":   func(d *crashfs.Disk) error { return d.Copy(paths[1], paths[2]) },
	} {
		t.Run(name, func(t *testing.T) {
			disk := r.disk.Clone()
			require.NoError(t, spoil(disk))
			_, err := r.restoreOn(disk, logmgr.RestoreOptions{}, nil)
			require.ErrorIs(t, err, logmgr.ErrCorrupt)
			require.ErrorContains(t, err, bad.String())

			before := slices.DeleteFunc(slices.Clone(r.acked), func(rec logmgr.Record) bool { return rec.RBA >= bad.Start })
			_, err = r.restoreOn(disk.Clone(), logmgr.RestoreOptions{ToRBA: bad.Start - 1}, before)
			require.NoError(t, err)
			after := slices.DeleteFunc(slices.Clone(r.acked), func(rec logmgr.Record) bool { return rec.RBA < bad.End })
			_, err = r.restoreOn(disk.Clone(), logmgr.RestoreOptions{FromRBA: bad.End}, after)
			require.NoError(t, err)
		})
	}
}

func TestARestoreOverwritesNothing(t *testing.T) {
	r := newRig(t, toVault)
	r.write(3, 100)
	require.NoError(t, r.Offload(t.Context()))
	r.close()
	before := r.disk.Stats().Steps
	for dir, want := range map[string]string{"/log": "log exists", "/vault": "other files", "/": "other files"} {
		_, err := logmgr.Restore(t.Context(), "/vault", dir, logmgr.RestoreOptions{Log: logmgr.Options{FS: r.disk.FS()}})
		require.ErrorContains(t, err, want)
	}
	require.Equal(t, before, r.disk.Stats().Steps)
}

// moveTwice restores the rig's archives to a log that archives to a new place, loses all but that place, and restores again.
func (r *rig) moveTwice(to rba.RBA) {
	r.t.Helper()
	require.NoError(r.t, r.Offload(r.t.Context()))
	r.close()
	opts := logmgr.Options{FS: r.disk.FS(), DataSets: 4, DataSetSize: dataSet, Archive: archive.Options{To: "/vault2"}}
	_, err := logmgr.Restore(r.t.Context(), "/vault", "/new", logmgr.RestoreOptions{Log: opts, ToRBA: to})
	require.NoError(r.t, err)
	r.disk.PowerCut()
	for _, lost := range []string{"/log", "/vault", "/new"} {
		require.NoError(r.t, r.disk.RemoveAll(lost))
	}
	opts.FS = r.disk.FS()
	_, err = logmgr.Restore(r.t.Context(), "/vault2", "/log", logmgr.RestoreOptions{Log: opts})
	require.NoError(r.t, err)
}

func TestANewArchivePlaceAloneRestoresThePlainRecords(t *testing.T) {
	r := newRig(t, toVault)
	r.write(70, 100)
	r.acked = r.acked[:60]
	r.moveTwice(r.acked[59].RBA)
	r.open()
	r.requireAcked()
}

func TestANewArchivePlaceAloneRestoresAResourceThatHasNoBackup(t *testing.T) {
	r := newUnitRig(t, toVault)
	for range 70 {
		r.commit(1, 100)
	}
	r.add(r.Begin(), "a", 5, 0)
	r.commit(1, 0)
	r.moveTwice(r.Bounds().End - 1)
	*r.a, *r.b = sum{}, sum{}
	r.open()
	r.requireSums(0, 71)
}
