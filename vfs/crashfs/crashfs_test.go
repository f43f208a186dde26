package crashfs_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

const page = vfs.Alignment

func fill(c byte, n int) []byte {
	b := vfs.Buffer(n)
	copy(b, bytes.Repeat([]byte{c}, n))
	return b
}

func open(t *testing.T, d *crashfs.Disk, name string, mode vfs.Mode) vfs.File {
	t.Helper()
	f, err := d.FS().Open(name, mode)
	require.NoError(t, err)
	return f
}

func write(t *testing.T, f vfs.File, b []byte, offset int64) {
	t.Helper()
	_, err := f.WriteAt(b, offset)
	require.NoError(t, err)
}

// withOldFile returns a disk whose /f is durably two pages of 'o', and that file opened.
func withOldFile(t *testing.T, seed uint64, mode vfs.Mode) (*crashfs.Disk, vfs.File) {
	t.Helper()
	d := crashfs.New(seed)
	require.NoError(t, save(d.FS(), "/f", string(fill('o', 2*page))))
	return d, open(t, d, "/f", vfs.Write|mode)
}

// sectors draws a file with a character for each sector: its filling, '0' for zeros, or '?' if garbled.
func sectors(t *testing.T, d *crashfs.Disk, name string) string {
	t.Helper()
	data, err := d.ReadFile(name)
	require.NoError(t, err)
	var picture []byte
	for sector := range slices.Chunk(data, 512) {
		c := max(sector[0], '0')
		if bytes.Count(sector, sector[:1]) < len(sector) {
			c = '?'
		}
		picture = append(picture, c)
	}
	return string(picture)
}

// outcomes returns the distinct results of a scenario over many seeds.
func outcomes(scenario func(seed uint64) string) []string {
	seen := map[string]bool{}
	for seed := range uint64(400) {
		seen[scenario(seed)] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func inject(d *crashfs.Disk, kind crashfs.Kind, fault crashfs.Fault) {
	d.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind != kind {
			return crashfs.Fault{}
		}
		d.SetHook(nil)
		return fault
	})
}

func TestEachUnsyncedSectorLandsStaysOrIsGarbled(t *testing.T) {
	got := outcomes(func(seed uint64) string {
		d, f := withOldFile(t, seed, 0)
		write(t, f, fill('n', 1024), 512)
		d.PowerCut()
		picture := sectors(t, d, "/f")
		require.Regexp(t, "^o..o{13}$", picture)
		return picture[1:3]
	})
	require.Equal(t, []string{"??", "?n", "?o", "n?", "nn", "no", "o?", "on", "oo"}, got)
}

func TestAnyUnsyncedVersionOfASectorMayLand(t *testing.T) {
	require.Equal(t, []string{"?", "a", "b", "o"}, outcomes(func(seed uint64) string {
		d, f := withOldFile(t, seed, 0)
		write(t, f, fill('a', 512), 0)
		write(t, f, fill('b', 512), 0)
		d.PowerCut()
		return sectors(t, d, "/f")[:1]
	}))
}

func TestADurableWriteSavesItselfAndNothingElse(t *testing.T) {
	require.Equal(t, []string{"?", "c", "o"}, outcomes(func(seed uint64) string {
		d, f := withOldFile(t, seed, vfs.Durable)
		write(t, open(t, d, "/f", vfs.Write), fill('c', 512), 0)
		write(t, f, fill('d', 2*page), page)
		d.PowerCut()
		picture := sectors(t, d, "/f")
		require.Regexp(t, "^.o{7}d{16}$", picture)
		return picture[:1]
	}))
}

func TestUnsyncedGrowthMayBeLost(t *testing.T) {
	require.Equal(t, []string{"", "0", "00"}, outcomes(func(seed uint64) string {
		d, f := withOldFile(t, seed, 0)
		require.NoError(t, f.Allocate(2*page+1024))
		d.PowerCut()
		return sectors(t, d, "/f")[16:]
	}))
}

func TestAnySubsetOfDirectoryChangesLands(t *testing.T) {
	require.Equal(t, []string{"", "f", "f g", "f g sub", "f sub", "g", "g sub", "sub"}, outcomes(func(seed uint64) string {
		d, _ := withOldFile(t, seed, 0)
		require.NoError(t, d.FS().Remove("/f"))
		require.NoError(t, open(t, d, "/g", vfs.Write|vfs.Create).Sync())
		require.NoError(t, d.FS().Mkdir("/sub"))
		require.NoError(t, d.FS().SyncDir("/sub"))
		d.PowerCut()
		names, err := d.FS().ReadDir("/")
		require.NoError(t, err)
		return strings.Join(names, " ")
	}))
}

func TestARenamedFileKeepsExactlyOneName(t *testing.T) {
	require.Equal(t, []string{"[f]", "[g]", "[h]"}, outcomes(func(seed uint64) string {
		d, _ := withOldFile(t, seed, 0)
		require.NoError(t, d.FS().Rename("/f", "/g"))
		require.NoError(t, d.FS().Rename("/g", "/h"))
		open(t, d, "/f", vfs.Write|vfs.Create)
		d = d.Clone()
		d.PowerCut()
		names, err := d.FS().ReadDir("/")
		require.NoError(t, err)
		return fmt.Sprint(slices.DeleteFunc(names, func(name string) bool { return sectors(t, d, name) == "" }))
	}))
}

func TestTheSeedDecidesWhatACutLeaves(t *testing.T) {
	scenario := func(seed uint64) string {
		d := crashfs.New(seed)
		for _, name := range []string{"a", "b", "c"} {
			write(t, open(t, d, name, vfs.Write|vfs.Create), fill('n', 2*page), 0)
		}
		require.NoError(t, d.FS().SyncDir("/"))
		d.PowerCut()
		return sectors(t, d, "a") + sectors(t, d, "b") + sectors(t, d, "c")
	}
	for seed := range uint64(50) {
		first := scenario(seed)
		require.Equal(t, first, scenario(seed))
	}
}

func TestAKillKeepsTheCacheUnsyncedAndFreesLocks(t *testing.T) {
	require.Equal(t, []string{"?", "n", "o"}, outcomes(func(seed uint64) string {
		d, f := withOldFile(t, seed, vfs.Durable)
		_, err := d.FS().Lock("/")
		require.NoError(t, err)
		d.KillAt(1)
		_, err = f.WriteAt(fill('n', 512), 0)
		require.ErrorIs(t, err, crashfs.ErrCrashed)

		_, err = d.FS().Lock("/")
		require.NoError(t, err)
		require.Equal(t, "n", sectors(t, d, "/f")[:1])
		d.PowerCut()
		return sectors(t, d, "/f")[:1]
	}))
}

func TestADeadProcessCannotTouchTheDisk(t *testing.T) {
	for _, crash := range []func(*crashfs.Disk){(*crashfs.Disk).Kill, (*crashfs.Disk).PowerCut} {
		d, f := withOldFile(t, 1, 0)
		dead := d.FS()
		lock, err := dead.Lock("/")
		require.NoError(t, err)
		crash(d)
		before := d.Stats()

		_, writeErr := f.WriteAt(fill('n', page), 0)
		_, readErr := f.ReadAt(fill(0, page), 0)
		_, openErr := dead.Open("/g", vfs.Write|vfs.Create)
		_, lockErr := dead.Lock("/")
		for _, err := range []error{writeErr, readErr, openErr, lockErr, f.Sync(), f.Close(), lock.Close(), dead.Remove("/f")} {
			require.ErrorIs(t, err, crashfs.ErrCrashed)
		}
		require.Equal(t, before, d.Stats())
		require.Regexp(t, "^o{16}$", sectors(t, d, "/f"))
	}
}

func TestAHungWriteIsInFlightWhenThePowerGoes(t *testing.T) {
	require.Equal(t, []string{"?", "n", "o"}, outcomes(func(seed uint64) string {
		d, f := withOldFile(t, seed, vfs.Durable)
		hung, resume, result := make(chan struct{}), make(chan struct{}), make(chan error)
		d.SetHook(func(crashfs.Op) crashfs.Fault {
			close(hung)
			<-resume
			return crashfs.Fault{}
		})
		go func() {
			_, err := f.WriteAt(fill('n', 512), 0)
			result <- err
		}()
		<-hung
		d.PowerCut()
		close(resume)
		require.ErrorIs(t, <-result, crashfs.ErrCrashed)
		return sectors(t, d, "/f")[:1]
	}))
}

func TestAFailedSyncDropsItsPagesForGood(t *testing.T) {
	d, f := withOldFile(t, 1, 0)
	write(t, f, fill('n', page), 0)
	inject(d, crashfs.Sync, crashfs.Fault{Err: crashfs.ErrIO})
	require.ErrorIs(t, f.Sync(), crashfs.ErrIO)
	require.NoError(t, f.Sync())
	firstByte := func(mode vfs.Mode) string {
		b := vfs.Buffer(page)
		_, err := open(t, d, "/f", mode).ReadAt(b, 0)
		require.NoError(t, err)
		return string(b[:1])
	}
	d.Kill()
	require.Equal(t, "n", firstByte(vfs.ReadOnly))
	require.Equal(t, "o", firstByte(vfs.Direct))
	d.PowerCut()
	require.Equal(t, "o", firstByte(vfs.ReadOnly))
}

func TestFaultyWrites(t *testing.T) {
	for name, test := range map[string]struct {
		fault crashfs.Fault
		want  []string // the first sectors of the two pages
	}{
		"none":         {crashfs.Fault{}, []string{"no"}},
		"lost":         {crashfs.Fault{Lost: true}, []string{"oo"}},
		"misplaced":    {crashfs.Fault{Shift: page}, []string{"on"}},
		"failed":       {crashfs.Fault{Err: crashfs.ErrIO}, []string{"?o", "no", "oo"}},
		"refused":      {crashfs.Fault{Err: crashfs.ErrIO, Lost: true}, []string{"oo"}},
		"sync ignored": {crashfs.Fault{IgnoreSync: true}, []string{"?o", "no", "oo"}},
	} {
		require.Equal(t, test.want, outcomes(func(seed uint64) string {
			d, f := withOldFile(t, seed, vfs.Durable)
			inject(d, crashfs.Write, test.fault)
			_, err := f.WriteAt(fill('n', 512), 0)
			require.ErrorIs(t, err, test.fault.Err)
			d.PowerCut()
			picture := sectors(t, d, "/f")
			return picture[:1] + picture[8:9]
		}), name)
	}
}

func TestTheHookSeesEachCallAndCanFailIt(t *testing.T) {
	d, f := withOldFile(t, 1, vfs.Direct)
	var ops []crashfs.Op
	d.SetHook(func(op crashfs.Op) crashfs.Fault {
		ops = append(ops, op)
		return crashfs.Fault{Err: crashfs.ErrIO}
	})
	_, err := f.ReadAt(vfs.Buffer(page), page)
	require.ErrorIs(t, err, crashfs.ErrIO)
	require.ErrorIs(t, d.FS().Remove("sub/../f"), crashfs.ErrIO)
	require.Equal(t, []crashfs.Op{
		{Kind: crashfs.Read, Path: "/f", Mode: vfs.Write | vfs.Direct, Offset: page, Bytes: page},
		{Kind: crashfs.Remove, Path: "/f"},
	}, ops)
	require.Len(t, sectors(t, d, "/f"), 16)
	require.Equal(t, crashfs.Stats{
		Steps: 6, Reads: 1, Writes: 1, Syncs: 2, BytesRead: page, BytesWritten: 2 * page, BytesUsed: 2 * page, OpenFiles: 1,
	}, d.Stats())
}

func TestDirectIOMustBeAligned(t *testing.T) {
	_, f := withOldFile(t, 1, vfs.Direct)
	b := vfs.Buffer(2 * page)
	for _, do := range []func([]byte, int64) (int, error){f.ReadAt, f.WriteAt} {
		_, offsetErr := do(b, 512)
		_, lengthErr := do(b[:512], 0)
		_, addressErr := do(b[1:page+1], 0)
		for _, err := range []error{offsetErr, lengthErr, addressErr} {
			require.ErrorContains(t, err, "vfs.Alignment")
		}
	}
}

func TestAFullDiskStillOverwritesReservedSpace(t *testing.T) {
	d, f := withOldFile(t, 1, 0)
	d.SetCapacity(1 << 40)
	require.NoError(t, f.Allocate(1<<40))
	write(t, f, fill('n', page), 1<<39)

	_, writeErr := f.WriteAt([]byte{1}, 1<<40)
	_, createErr := d.FS().Open("/g", vfs.Write|vfs.Create)
	for _, err := range []error{writeErr, createErr, f.Allocate(1<<40 + 1), d.FS().Mkdir("/sub")} {
		require.ErrorIs(t, err, syscall.ENOSPC)
		require.True(t, vfs.IsFull(err))
	}
	require.NoError(t, d.FS().Remove("/f"))
	require.NoError(t, d.FS().Mkdir("/sub"))
}

func TestClonesAndCopiesAreIndependent(t *testing.T) {
	d, f := withOldFile(t, 1, 0)
	write(t, f, fill('a', page), 0)
	clone := d.Clone()
	require.NoError(t, d.FS().Mkdir("/sub"))
	require.NoError(t, d.Copy("/f", "/sub/f"))
	require.NoError(t, d.Copy("/sub", "/copy"))
	require.NoError(t, d.RemoveAll("/sub"))
	write(t, f, fill('b', 2*page), 0)
	d.PowerCut()

	require.Regexp(t, "^a{8}o{8}$", sectors(t, clone, "/f"))
	require.Regexp(t, "^a{8}o{8}$", sectors(t, d, "/copy/f"))
	_, err := d.FS().ReadDir("/sub")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestTamperingIsDurable(t *testing.T) {
	d, _ := withOldFile(t, 1, 0)
	require.NoError(t, d.Flip("/f", 600))
	require.NoError(t, d.Overwrite("/f", 1024, fill('x', 512)))
	require.NoError(t, d.Truncate("/f", 2048))
	require.NoError(t, d.Truncate("/f", 3072))
	require.Error(t, d.Flip("/f", 3072))
	d.PowerCut()
	require.Equal(t, "o?xo00", sectors(t, d, "/f"))
}
