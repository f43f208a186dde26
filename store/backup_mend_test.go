package store_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/vfs"
)

// damage returns what an inspector finds wrong at a path.
func (v *vault) damage(path string) (found []*logmgr.DamageError) {
	in := must(logmgr.Inspect(path, logmgr.InspectOptions{FS: v.disk.FS()}))
	defer in.Close()
	for d, err := range in.Verify(v.t.Context()) {
		require.NoError(v.t, err)
		found = append(found, d)
	}
	return found
}

func TestADamagedBackupIsMendedFromItsTwin(t *testing.T) {
	v := newVault(t, func(o *logmgr.Options) { o.Archive.Mirror = "/twin" })
	v.write(30)
	flipped, missing := v.backup(), v.backup()
	v.flip(shelf+"/"+flipped.Name, 5000)
	v.remove("/twin/" + missing.Name)
	v.abandon()

	found := v.damage(v.dir)
	require.Len(t, found, 2)
	require.ErrorContains(t, found[0], "run reclog repair")
	require.ErrorContains(t, found[1], "run reclog repair")
	require.Len(t, v.damage(shelf), 1, "among the archives alone")
	require.Empty(t, v.damage(shelf+"/"+v.files(shelf, ".archive")[0]), "in one archive")

	require.Contains(t, v.repair(), "from its twin")
	require.Empty(t, v.damage(v.dir))
	v.open()
	v.requireBackups(shelf, flipped, missing)
}

func TestABackupWithNoSoundTwinIsReplacedAndPushesOutNoOther(t *testing.T) {
	v := newVault(t, noHistory)
	v.write(30)
	sound, lost := v.backup(), v.backup()
	v.flip(shelf+"/"+lost.Name, 5000)
	v.abandon()
	require.True(t, v.damage(v.dir)[0].Lost)

	for step, disk := range v.disk.EveryStep(func(fsys vfs.FS) {
		_, _ = store.Repair(t.Context(), v.dir, logmgr.RepairOptions{FS: fsys})
	}) {
		after := v.on(disk, v.dir)
		after.repair()
		require.Empty(t, after.damage(v.dir), step)
		after.requireWhole()
		kept := after.Log().Backups()
		require.Len(t, kept, 2, step)
		require.Equal(t, sound, kept[0], step)
		require.False(t, kept[1].Own, step)
		after.abandon()
	}
}

func TestBackupsOnAnUnmountedDiskAreNotLetGoOf(t *testing.T) {
	v := newVault(t)
	v.write(100)
	b := v.backup()
	v.write(100)
	v.offload()
	v.abandon()
	for _, name := range append(v.files(shelf, ".archive"), b.Name) {
		v.remove(shelf + "/" + name)
	}
	report, err := v.tryRepair()
	require.NoError(t, err)
	require.Equal(t, []string{b.Name}, report.LostBackups)
	v.open()
	require.Equal(t, []logmgr.BackupStatus{b}, v.Log().Backups())
}

func TestTheSettingsOfBackupsChangeWhileTheStoreRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVault(t)
		set := func(o logmgr.BackupOptions) error { return v.Log().SetBackupOptions(t.Context(), o) }
		require.ErrorContains(t, set(logmgr.BackupOptions{Keep: 101}), "1 to 100")
		require.NoError(t, set(logmgr.BackupOptions{Keep: 5, Every: time.Hour}))
		time.Sleep(3*time.Hour + time.Minute)
		taken := v.Log().Backups()
		require.Len(t, taken, 3)

		require.NoError(t, set(logmgr.BackupOptions{Every: -1}))
		time.Sleep(3 * time.Hour)
		require.NoError(t, set(logmgr.BackupOptions{Keep: 1}))
		v.requireBackups(shelf, taken[2])
		v.open()
		require.Equal(t, logmgr.BackupOptions{Keep: 1}, v.Log().BackupOptions())
	})
}

func TestArchivesGiveWayToAPageSetThatCannotGrow(t *testing.T) {
	for _, c := range []struct {
		name, to      string
		asked, yields bool
	}{
		{name: "the store's own hold", yields: true},
		{name: "but not a backup that was asked for", asked: true},
		{name: "nor archives elsewhere", to: shelf},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := newVault(t, func(o *logmgr.Options) { o.Archive.To = c.to })
			if c.asked {
				v.backup()
			}
			v.write(1000)
			v.offload()
			require.NoError(t, v.Log().Checkpoint(t.Context()))
			v.disk.SetCapacity(v.disk.Stats().BytesUsed)
			hold := v.Log().Map().Mark

			err := v.Update(t.Context(), func(tx *store.Tx) error {
				return tx.Set(must(v.FindTable("T1")), []byte("large"), make([]byte, 1200<<10))
			})
			require.Equal(t, !c.yields, errors.Is(err, store.ErrFull), fmt.Sprint(err))
			require.Equal(t, c.yields, err == nil, fmt.Sprint(err))
			require.Equal(t, c.yields, v.Log().Map().Mark > hold)
		})
	}
}
