package store_test

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"iter"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

// flipPages damages every page of a file but its roots.
func (v *vault) flipPages(file string) {
	for at := 2 * store.PageBytes; at < len(must(v.disk.ReadFile(file))); at += store.PageBytes {
		v.flip(file, int64(at+100))
	}
}

// losses are given a page set's file, and what that held some checkpoints ago.
var losses = map[string]func(v *vault, file string, old []byte){
	"missing":   func(v *vault, file string, _ []byte) { v.remove(file) },
	"emptied":   func(v *vault, file string, _ []byte) { require.NoError(v.t, v.disk.Truncate(file, 0)) },
	"truncated": func(v *vault, file string, _ []byte) { require.NoError(v.t, v.disk.Truncate(file, 3*store.PageBytes)) },
	"flipped":   func(v *vault, file string, _ []byte) { v.flipPages(file) },
	"stale pages": func(v *vault, file string, old []byte) {
		require.NoError(v.t, v.disk.Overwrite(file, 2*store.PageBytes, old[2*store.PageBytes:]))
	},
	"an old copy": func(v *vault, file string, old []byte) { require.NoError(v.t, v.disk.Overwrite(file, 0, old)) },
}

func TestALostPageSetIsRebuiltToTheLastCommit(t *testing.T) {
	for _, source := range []string{"a backup", "the archives", "the ring"} {
		v := newVault(t, noHistory, func(o *logmgr.Options) {
			if source == "the ring" {
				o.Archive, o.DataSetSize = archive.Options{Off: true}, 1<<20
			}
		})
		v.write(30)
		v.open()
		old := v.disk.Clone()
		v.write(60)
		from := "the start of the log"
		if source == "a backup" {
			from = v.backup().Name
		}
		v.write(40)
		v.open()
		v.write(3)
		v.disk.PowerCut()
		v.abandon()
		for name, lose := range losses {
			for _, file := range []string{"pageset.00", "pageset.01"} {
				t.Run(source+"/"+name+"/"+file, func(t *testing.T) {
					hurt := v.on(v.disk.Clone(), v.dir)
					hurt.t = t
					lose(hurt, "/store/"+file, must(old.ReadFile("/store/"+file)))
					opened := hurt.on(hurt.disk.Clone(), v.dir)
					err := opened.check() // which may rebuild it unasked, if the log goes back far enough
					if err != nil || source == "a backup" {
						require.ErrorContains(t, err, "reclog repair")
						opened.repair()
						opened.requireWhole()
					}
					if actions := hurt.repair(); err != nil {
						require.Contains(t, actions, from)
					}
					require.Empty(t, hurt.files(v.dir, logmgr.SetAside))
					hurt.requireWhole()
					require.Empty(t, hurt.repair())
				})
			}
		}
	}
}

func TestRepairFindsAnyOnePageThatIsStaleOrFlipped(t *testing.T) {
	const file = "/store/pageset.01"
	v := newVault(t)
	v.write(30)
	v.open()
	v.write(30)
	v.abandon()
	old := must(v.disk.ReadFile(file))
	v.open()
	v.write(30)
	inUse := v.Usage().PageSets[1].Used - 2
	v.abandon()
	for _, stale := range []bool{false, true} {
		found := 0
		for at := int64(2 * store.PageBytes); at < 24*store.PageBytes; at += store.PageBytes {
			hurt := v.on(v.disk.Clone(), v.dir)
			if hurt.flip(file, at+100); stale {
				require.NoError(t, hurt.disk.Overwrite(file, at, old[at:at+store.PageBytes]))
			}
			if hurt.repair() != "" {
				found++
			}
			hurt.requireWhole()
			hurt.abandon()
		}
		require.Equal(t, inUse, found)
	}
}

func TestAPageSetThatCannotBeReadIsRebuilt(t *testing.T) {
	v := newVault(t)
	v.write(30)
	v.abandon()
	v.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind == crashfs.Rename && strings.Contains(op.Path, "pageset") { // and not an archive
			v.disk.SetHook(nil)
		} else if op.Kind == crashfs.Read && op.Path == "/store/pageset.01" {
			return crashfs.Fault{Err: crashfs.ErrIO}
		}
		return crashfs.Fault{}
	})
	require.Contains(t, v.repair(), "rebuilt")
	v.requireWhole()
}

func TestRepairHasNothingToDoInAnEmptyStore(t *testing.T) {
	v := &vault{t: t, disk: crashfs.New(1), dir: "/store"}
	v.open()
	require.Empty(t, v.repair())
}

func TestWithNoBackupAndAWrappedRingALostPageSetStaysAnError(t *testing.T) {
	v := newVault(t, func(o *logmgr.Options) { o.Archive = archive.Options{Off: true} })
	v.write(200)
	_, err := v.Backup(t.Context())
	require.ErrorContains(t, err, "archiving is off")
	v.abandon()
	v.remove("/store/pageset.00")
	_, err = v.tryRepair()
	require.ErrorIs(t, err, logmgr.ErrStateLost)
	require.ErrorIs(t, v.tryOpen(), logmgr.ErrStateLost)
	require.Len(t, v.files(v.dir, "pageset.01"), 1)
}

func TestALostPrimaryIsRebuiltFromTheMirror(t *testing.T) {
	for _, to := range []string{"", shelf} {
		v := newVault(t, noHistory, func(o *logmgr.Options) { o.MirrorDir, o.Archive.To = "/mirror", to })
		v.write(60)
		v.backup()
		v.disk.SetHook(func(op crashfs.Op) (fault crashfs.Fault) { // so that the next identity archives this one's data sets
			if op.Kind == crashfs.Create && strings.Contains(op.Path, ".archive") {
				fault.Err = syscall.EMFILE
			}
			return fault
		})
		v.write(40)
		v.disk.PowerCut()
		v.abandon()
		v.disk.SetHook(nil)
		v.remove(v.dir)
		must(store.Repair(t.Context(), "/mirror", logmgr.RepairOptions{FS: v.disk.FS()}))
		v.requireWhole()
		v.offload()
		require.NoError(t, v.Log().VerifyBackups(t.Context()))
		v.abandon()
		if to == "" {
			to = "/store/archive"
		}
		v.on(v.disk, "/new").restore(to, logmgr.RestoreOptions{})
	}
}

func TestACrashAtAnyStepOfARepairLosesNothing(t *testing.T) {
	v := newVault(t, noHistory)
	v.write(40)
	v.backup()
	v.write(20)
	v.abandon()
	v.flipPages("/store/pageset.01")
	for step, disk := range v.disk.EveryStep(func(fsys vfs.FS) { _, _ = store.Repair(t.Context(), v.dir, logmgr.RepairOptions{FS: fsys}) }) {
		opened := v.on(disk.Clone(), v.dir)
		if err := opened.check(); err != nil {
			require.ErrorContains(t, err, "reclog repair", step)
		}
		opened.abandon()
		after := v.on(disk, v.dir)
		after.repair()
		after.requireWhole()
		require.Empty(t, append(after.files(v.dir, logmgr.SetAside), after.files(v.dir, ".restoring")...), step)
		after.abandon()
	}
}

// A tally is a program's own resource, which counts its changes in a file beside the log.
type tally struct {
	dir   string
	fs    vfs.FS
	count int8
	saved []byte
}

func (c *tally) Load(fsys vfs.FS) (rba.LRSN, error) {
	c.fs, c.count, c.saved = fsys, 0, make([]byte, 9)
	f, err := fsys.Open(c.dir+"/tally", vfs.ReadOnly)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	_, err = f.ReadAt(c.saved, 0)
	c.count = int8(c.saved[8])
	return rba.LRSN(binary.LittleEndian.Uint64(c.saved)), errors.Join(err, f.Close())
}

func (c *tally) Apply(op []byte) error {
	c.count += int8(op[0])
	return nil
}

func (c *tally) Snapshot(asOf rba.LRSN) func() error {
	b := append(binary.LittleEndian.AppendUint64(nil, uint64(asOf)), byte(c.count))
	return func() error {
		f, err := c.fs.Open(c.dir+"/tally", vfs.Write|vfs.Create)
		if err != nil {
			return err
		}
		_, err = f.WriteAt(b, 0)
		return errors.Join(err, f.Close())
	}
}

func (c *tally) ImageBytes() int64 { return 9 }

func (c *tally) Image() (iter.Seq2[logmgr.Extent, error], func()) {
	saved := &tally{dir: c.dir}
	_, err := saved.Load(c.fs)
	return func(yield func(logmgr.Extent, error) bool) {
		yield(logmgr.Extent{File: "tally", Data: saved.saved}, err)
	}, func() {}
}

func TestAProgramsOwnResourceIsBackedUpWithTheStore(t *testing.T) {
	own := &tally{dir: "/store"}
	v := newVault(t, noHistory, func(o *logmgr.Options) { o.Resources = map[string]logmgr.Resource{"tally": own} })
	count := func() {
		require.NoError(t, v.Update(t.Context(), func(tx *store.Tx) error { return tx.Unit().Change(t.Context(), "tally", []byte{1}, []byte{0xff}) }))
		v.write(40)
	}
	count()
	v.backup()
	count()
	v.offload()
	v.abandon()

	t.Run("a repair leaves it alone", func(t *testing.T) {
		before := must(v.disk.ReadFile("/store/tally"))
		v.remove("/store/pageset.01")
		v.repair()
		require.Equal(t, before, must(v.disk.ReadFile("/store/tally")))
		v.requireWhole()
		require.EqualValues(t, 2, own.count)
		v.abandon()
	})
	t.Run("no backup leaves it out", func(t *testing.T) {
		without := v.on(v.disk, v.dir)
		without.open()
		_, err := without.Backup(t.Context())
		require.ErrorIs(t, err, logmgr.ErrNeedsResource)
		without.abandon()
	})
	for dir, given := range map[string]bool{"/with": true, "/without": false} {
		t.Run("a restore "+dir[1:]+" it", func(t *testing.T) {
			restored, own := v.on(v.disk, dir), &tally{dir: dir}
			restored.opts.Resources = map[string]logmgr.Resource{"tally": own}
			var opts logmgr.RestoreOptions
			if given {
				opts.Log.Resources = restored.opts.Resources
			}
			restored.restore(shelf, opts)
			require.EqualValues(t, 2, own.count)
		})
	}
}
