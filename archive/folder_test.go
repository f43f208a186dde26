package archive_test

import (
	"bytes"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/archive/archivetest"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

const dir = "/archive"

// content takes two whole writes, a short one and an unaligned end.
var content = archivetest.Content(2<<20 + 8<<10 + 100)

func newDisk(t *testing.T, seed uint64) *crashfs.Disk {
	disk := crashfs.New(seed)
	require.NoError(t, vfs.MkdirAll(disk.FS(), dir))
	return disk
}

func put(t *testing.T, fsys vfs.FS) error {
	return archive.Folder(fsys, dir).Put(t.Context(), "a", bytes.NewReader(content))
}

// requireStored checks that the folder holds the whole object, durably, and nothing else.
func requireStored(t *testing.T, disk *crashfs.Disk) {
	t.Helper()
	disk.PowerCut()
	got, err := disk.ReadFile(dir + "/a")
	require.NoError(t, err)
	require.True(t, bytes.Equal(content, got), "the object is not whole")
	names, err := disk.FS().ReadDir(dir)
	require.NoError(t, err)
	require.Equal(t, []string{"a"}, names)
}

// putAgain does what offload does after an attempt whose outcome it does not know.
func putAgain(t *testing.T, disk *crashfs.Disk) {
	t.Helper()
	if err := put(t, disk.FS()); err != nil {
		require.ErrorIs(t, err, fs.ErrExist)
	}
	requireStored(t, disk)
}

func TestFolderOnDisk(t *testing.T) {
	archivetest.Run(t, func(t *testing.T) archive.Destination { return archive.Folder(vfs.OS{}, t.TempDir()) })
}

func TestFolderInMemory(t *testing.T) {
	archivetest.Run(t, func(t *testing.T) archive.Destination {
		disk := newDisk(t, 1)
		t.Cleanup(func() { assert.Zero(t, disk.Stats().OpenFiles) })
		return archive.Folder(disk.FS(), dir)
	})
}

func TestPowerCutLeavesAnObjectWholeOrAbsent(t *testing.T) {
	for seed := range uint64(10) {
		var err error
		for step, disk := range newDisk(t, seed).EveryStep(func(fsys vfs.FS) { err = put(t, fsys) }) {
			t.Logf("seed %d, step %d", seed, step)
			listed, listErr := archive.Folder(disk.FS(), dir).List(t.Context(), "")
			require.NoError(t, listErr)
			if err == nil || len(listed) > 0 {
				require.Equal(t, []archive.Info{{Name: "a", Size: int64(len(content))}}, listed)
			}
			putAgain(t, disk)
		}
		require.NoError(t, err, "the last cut comes after Put")
	}
}

func TestObjectLeftByAKilledProcessIsMadeDurable(t *testing.T) {
	for seed := range uint64(10) {
		for step, done := 1, false; !done; step++ {
			t.Logf("seed %d, step %d", seed, step)
			disk := newDisk(t, seed)
			disk.KillAt(step)
			done = put(t, disk.FS()) == nil
			disk.Kill()
			putAgain(t, disk)
		}
	}
}

func TestPutOnAFullDiskGivesItsSpaceBack(t *testing.T) {
	disk := newDisk(t, 1)
	disk.SetCapacity(300 << 10)
	assert.True(t, vfs.IsFull(put(t, disk.FS())))
	assert.Zero(t, disk.Stats().BytesUsed)
	disk.SetCapacity(-1)
	putAgain(t, disk)
}

func TestAPutFlushesAsItGoesUnlessTheDiskIsSlowTo(t *testing.T) {
	const mib = 1 << 20
	for flush, most := range map[time.Duration]int64{time.Millisecond: mib, 30 * time.Millisecond: 8 * mib} {
		synctest.Test(t, func(t *testing.T) {
			disk := newDisk(t, 1)
			var unflushed, worst int64
			disk.SetHook(func(op crashfs.Op) crashfs.Fault {
				switch op.Kind {
				case crashfs.Write:
					unflushed += op.Bytes
				case crashfs.Sync:
					worst, unflushed = max(worst, unflushed), 0
					time.Sleep(flush)
				}
				return crashfs.Fault{}
			})
			require.NoError(t, archive.Folder(disk.FS(), dir).Put(t.Context(), "a", bytes.NewReader(make([]byte, 20*mib))))
			require.Equal(t, most, worst)
		})
	}
}
