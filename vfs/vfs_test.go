package vfs_test

import (
	"bytes"
	"io"
	"io/fs"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

// onEach runs a test in an empty directory of the real file system and of the simulated one, which is
// worth something only while the two agree.
func onEach(t *testing.T, test func(t *testing.T, fsys vfs.FS, dir string)) {
	t.Helper()
	t.Run("OS", func(t *testing.T) { test(t, vfs.OS{}, t.TempDir()) })
	t.Run("crashfs", func(t *testing.T) {
		fsys := crashfs.New(1).FS()
		require.NoError(t, fsys.Mkdir("/dir"))
		test(t, fsys, filepath.FromSlash("/dir"))
	})
}

func open(t *testing.T, fsys vfs.FS, path string, mode vfs.Mode) vfs.File {
	t.Helper()
	f, err := fsys.Open(path, mode)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func put(t *testing.T, fsys vfs.FS, path, text string) {
	t.Helper()
	f := open(t, fsys, path, vfs.Write|vfs.Create)
	_, err := f.WriteAt([]byte(text), 0)
	require.NoError(t, err)
	require.NoError(t, f.Sync())
	require.NoError(t, f.Close())
}

func get(t *testing.T, fsys vfs.FS, path string) string {
	t.Helper()
	f := open(t, fsys, path, vfs.ReadOnly)
	size, err := f.Size()
	require.NoError(t, err)
	data, err := io.ReadAll(io.NewSectionReader(f, 0, size))
	require.NoError(t, err)
	require.NoError(t, f.Close())
	return string(data)
}

func TestMissingPathsAreErrNotExist(t *testing.T) {
	onEach(t, func(t *testing.T, fsys vfs.FS, dir string) {
		missing := filepath.Join(dir, "missing")
		_, openErr := fsys.Open(missing, vfs.Write)
		_, createErr := fsys.Open(filepath.Join(missing, "file"), vfs.Write|vfs.Create)
		_, listErr := fsys.ReadDir(missing)
		_, lockErr := fsys.Lock(missing)
		_, resolveErr := fsys.Resolve(missing)
		for i, err := range []error{
			openErr, createErr, listErr, lockErr, resolveErr, fsys.Mkdir(filepath.Join(missing, "sub")),
			fsys.Remove(missing), fsys.Rename(missing, missing+"2"), fsys.SyncDir(missing),
		} {
			require.ErrorIs(t, err, fs.ErrNotExist, "call %d", i)
			require.ErrorContains(t, err, "missing", "call %d", i)
		}
	})
}

func TestCreateKeepsWhatExists(t *testing.T) {
	onEach(t, func(t *testing.T, fsys vfs.FS, dir string) {
		path := filepath.Join(dir, "file")
		put(t, fsys, path, "first")
		put(t, fsys, path, "FI")
		require.Equal(t, "FIrst", get(t, fsys, path))
		require.ErrorIs(t, fsys.Mkdir(path), fs.ErrExist)
		require.ErrorIs(t, fsys.Mkdir(dir), fs.ErrExist)
	})
}

func TestHolesReadAsZerosAndTheEndAsEOF(t *testing.T) {
	onEach(t, func(t *testing.T, fsys vfs.FS, dir string) {
		f := open(t, fsys, filepath.Join(dir, "file"), vfs.Write|vfs.Create)
		_, err := f.WriteAt([]byte("across"), 8190)
		require.NoError(t, err)

		got := bytes.Repeat([]byte{0xFF}, 9000)
		n, err := f.ReadAt(got, 0)
		require.Equal(t, io.EOF, err)
		require.Equal(t, append(make([]byte, 8190), "across"...), got[:n])

		n, err = f.ReadAt(got, 1<<20)
		require.Equal(t, io.EOF, err)
		require.Zero(t, n)
	})
}

func TestAllocateGrowsAndNeverShrinks(t *testing.T) {
	onEach(t, func(t *testing.T, fsys vfs.FS, dir string) {
		path := filepath.Join(dir, "file")
		put(t, fsys, path, "abc")
		f := open(t, fsys, path, vfs.Write)
		require.NoError(t, f.Allocate(6))
		require.NoError(t, f.Allocate(2))
		require.Equal(t, "abc\x00\x00\x00", get(t, fsys, path))
	})
}

func TestReadOnlyAndClosedFilesRefuseWrites(t *testing.T) {
	onEach(t, func(t *testing.T, fsys vfs.FS, dir string) {
		path := filepath.Join(dir, "file")
		put(t, fsys, path, "abc")
		readOnly := open(t, fsys, path, vfs.ReadOnly)
		_, err := readOnly.WriteAt([]byte("x"), 0)
		require.Error(t, err)
		require.Error(t, readOnly.Allocate(100))

		closed := open(t, fsys, path, vfs.Write)
		require.NoError(t, closed.Close())
		_, err = closed.WriteAt([]byte("x"), 0)
		require.ErrorIs(t, err, fs.ErrClosed)
		require.ErrorIs(t, closed.Close(), fs.ErrClosed)
		require.Equal(t, "abc", get(t, fsys, path))
	})
}

func TestDirectAndCachedHandlesSeeEachOthersWrites(t *testing.T) {
	onEach(t, func(t *testing.T, fsys vfs.FS, dir string) {
		path := filepath.Join(dir, "file")
		direct := open(t, fsys, path, vfs.Write|vfs.Create|vfs.Direct|vfs.Durable)
		block := vfs.Buffer(vfs.Alignment)
		copy(block, "direct")
		_, err := direct.WriteAt(block, 0)
		require.NoError(t, err)
		require.Equal(t, string(block), get(t, fsys, path))

		_, err = open(t, fsys, path, vfs.Write).WriteAt([]byte("cached"), 0)
		require.NoError(t, err)
		_, err = direct.ReadAt(block, 0)
		require.NoError(t, err)
		require.Equal(t, "cached", string(block[:6]))
	})
}

func TestRenameReplacesAndRemoveSparesFullDirectories(t *testing.T) {
	onEach(t, func(t *testing.T, fsys vfs.FS, dir string) {
		for _, name := range []string{"c", "a", "d", "b"} {
			put(t, fsys, filepath.Join(dir, name), name)
		}
		require.NoError(t, fsys.Rename(filepath.Join(dir, "a"), filepath.Join(dir, "c")))
		require.NoError(t, fsys.Remove(filepath.Join(dir, "d")))
		require.Error(t, fsys.Remove(dir))
		require.NoError(t, fsys.SyncDir(dir))

		names, err := fsys.ReadDir(dir)
		require.NoError(t, err)
		require.Equal(t, []string{"b", "c"}, names)
		require.Equal(t, "a", get(t, fsys, filepath.Join(dir, "c")))
	})
}

func TestLockAdmitsOneWriterAtATime(t *testing.T) {
	onEach(t, func(t *testing.T, fsys vfs.FS, dir string) {
		for range 2 {
			lock, err := fsys.Lock(dir)
			require.NoError(t, err)
			_, err = fsys.Lock(dir)
			require.ErrorIs(t, err, vfs.ErrLocked)
			require.NoError(t, lock.Close())
		}
		names, err := fsys.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, names)
	})
}

func TestResolveGivesOneNameToADirectory(t *testing.T) {
	onEach(t, func(t *testing.T, fsys vfs.FS, dir string) {
		require.NoError(t, vfs.MkdirAll(fsys, filepath.Join(dir, "a", "b")))
		plain, err := fsys.Resolve(dir)
		require.NoError(t, err)
		roundabout, err := fsys.Resolve(dir + "/a/b/../..")
		require.NoError(t, err)
		require.Equal(t, plain, roundabout)
	})
}

func TestBufferIsAlignedAndZero(t *testing.T) {
	for _, size := range []int{1, vfs.Alignment, 3 * vfs.Alignment, 2 << 20} {
		b := vfs.Buffer(size)
		require.Zero(t, uintptr(unsafe.Pointer(&b[0]))%vfs.Alignment)
		require.True(t, bytes.Equal(make([]byte, size), b))
		require.Equal(t, size, cap(b))
	}
}
