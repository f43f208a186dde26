package vfs

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func openWithFlags(t *testing.T, path string, mode Mode) (f File, flags func() int) {
	t.Helper()
	f, err := OS{}.Open(path, mode)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f, func() int {
		flags, err := unix.FcntlInt(f.(*osFile).Fd(), unix.F_GETFL, 0)
		require.NoError(t, err)
		return flags
	}
}

// Misaligned I/O gets the same EINVAL as a file system that takes O_DIRECT at open and refuses it later.
func TestRefusedDirectIOFallsBackAndStaysDurable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	writer, flags := openWithFlags(t, path, Write|Create|Direct|Durable)
	n, err := writer.WriteAt([]byte("misaligned"), 3)
	require.NoError(t, err)
	require.Equal(t, 10, n)
	require.Equal(t, unix.O_DSYNC, flags()&unix.O_DSYNC)

	reader, _ := openWithFlags(t, path, Direct)
	got := make([]byte, 7)
	_, err = reader.ReadAt(got, 6)
	require.NoError(t, err)
	require.Equal(t, "aligned", string(got))
}

// The null device is a file on every Linux system that refuses O_DIRECT at open.
func TestDirectRefusedAtOpenFallsBackAndStaysDurable(t *testing.T) {
	_, flags := openWithFlags(t, "/dev/null", Write|Direct|Durable)
	require.Equal(t, unix.O_DSYNC, flags()&(unix.O_DSYNC|unix.O_DIRECT))
}

func TestAlignedIOStaysDirect(t *testing.T) {
	f, flags := openWithFlags(t, filepath.Join(t.TempDir(), "file"), Write|Create|Direct|Durable)
	before := flags()
	_, err := f.WriteAt(Buffer(Alignment), Alignment)
	require.NoError(t, err)
	_, err = f.ReadAt(Buffer(2*Alignment), 0)
	require.NoError(t, err)
	require.Equal(t, before, flags())
}

func TestSyncWritesABacklogOfManyPiecesAndForgetsIt(t *testing.T) {
	const writeBytes = 16 << 10
	path := filepath.Join(t.TempDir(), "file")
	f, _ := openWithFlags(t, path, Write|Create)
	want := Buffer(5 * pieceBytes)
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(len(want) / writeBytes) {
		part := want[i*writeBytes:][:writeBytes]
		copy(part, strconv.Itoa(i))
		_, err := f.WriteAt(part, int64(i*writeBytes))
		require.NoError(t, err)
	}
	require.Len(t, f.(*osFile).pieces, 5)
	require.NoError(t, f.Sync())
	require.Empty(t, f.(*osFile).pieces)

	got := Buffer(len(want))
	reader, _ := openWithFlags(t, path, Direct)
	_, err := reader.ReadAt(got, 0)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got))
}

// The kernel reports a failed write-back once, so the fsync that follows would succeed.
func TestSyncReportsAFailureThatItMeetsInAPiece(t *testing.T) {
	t.Cleanup(func() { syncFileRange = unix.SyncFileRange })
	for failing, want := range map[int]error{unix.SYNC_FILE_RANGE_WAIT_AFTER: unix.EIO, unix.SYNC_FILE_RANGE_WRITE: nil} {
		syncFileRange = func(_ int, _, _ int64, flags int) error {
			if flags == failing {
				return cmp.Or[error](want, unix.ENOSYS)
			}
			return nil
		}
		f, _ := openWithFlags(t, filepath.Join(t.TempDir(), "file"), Write|Create)
		for at := int64(0); at < pieceBytes; at += 64 << 10 {
			_, err := f.WriteAt(make([]byte, 64<<10), at)
			require.NoError(t, err)
		}
		require.ErrorIs(t, f.Sync(), want)
	}
}
