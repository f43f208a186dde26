package pager

import (
	"bytes"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

// An image has a blob in each of its page sets, which its catalog points to. Their bytes tell images apart.
const blobBytes = 4*PageBytes + 100

func blobOf(asOf rba.LRSN, id int) []byte {
	return bytes.Repeat([]byte{byte(asOf), byte(id)}, blobBytes/2)
}

func smallPager(fsys vfs.FS) *Pager {
	p := New(fsys, "/")
	p.Pool(0).Resize(2 * PageBytes)
	return p
}

// saveNext replaces the image with the next, which has one more page set.
func saveNext(fsys vfs.FS) error {
	p := smallPager(fsys)
	defer p.Close()
	asOf, old, err := p.Load()
	if err != nil && !errors.Is(err, ErrNoImage) {
		return err
	}
	var catalog []byte
	for id := range int(asOf) + 1 {
		s := p.Define(id, 0)
		if id < int(asOf) {
			s.ReleaseBlob(Ref(le.Uint64(old[8*id:])), blobBytes)
		}
		r, err := s.WriteBlob(blobOf(asOf+1, id))
		if err != nil {
			return err
		}
		catalog = le.AppendUint64(catalog, uint64(r))
	}
	return p.Snapshot(asOf+1, catalog, new(sync.Mutex))()
}

// wholeImage checks the image on a disk, and returns which it is, or 0 if there is none.
func wholeImage(t *testing.T, disk *crashfs.Disk) rba.LRSN {
	t.Helper()
	p := smallPager(disk.FS())
	defer p.Close()
	asOf, catalog, err := p.Load()
	if err != nil {
		require.ErrorIs(t, err, ErrNoImage)
	}
	for id := range int(asOf) {
		s := p.Sets[id]
		got, err := s.AppendBlob(nil, Ref(le.Uint64(catalog[8*id:])), blobBytes)
		require.NoError(t, err)
		require.True(t, bytes.Equal(blobOf(asOf, id), got))
		used := rootPages + BlobPages(blobBytes)
		if id == 0 {
			used += len(p.directory)
		}
		require.Equal(t, used, s.Pages()-s.Free())
	}
	return asOf
}

func TestAPowerCutAtEveryStepOfASaveLeavesTheOldImageOrTheNew(t *testing.T) {
	for seed := range uint64(5) {
		disk := crashfs.New(seed)
		for old := range rba.LRSN(3) {
			var err error
			for step, left := range disk.EveryStep(func(fsys vfs.FS) { err = saveNext(fsys) }) {
				got := wholeImage(t, left)
				require.True(t, got == old+1 || got == old && err != nil, "seed %d, step %d: image %d after %d", seed, step, got, old)
				left.PowerCut()
				require.Equal(t, got, wholeImage(t, left), "an image that has been loaded stays")
				require.NoError(t, saveNext(left.FS()))
				require.Equal(t, got+1, wholeImage(t, left))
			}
			require.NoError(t, saveNext(disk.FS()))
		}
	}
}

func TestEitherRootIsEnoughAndMendsTheOther(t *testing.T) {
	disk := crashfs.New(1)
	require.NoError(t, saveNext(disk.FS()))
	for _, slot := range []int64{0, 1, 0} {
		require.NoError(t, disk.Flip(FileName(0), slot*PageBytes+20))
		require.EqualValues(t, 1, wholeImage(t, disk))
	}
}

func TestAFailedSyncEndsThePagerAndKeepsTheOldImage(t *testing.T) {
	disk := crashfs.New(1)
	require.NoError(t, saveNext(disk.FS()))
	p := smallPager(disk.FS())
	_, catalog, err := p.Load()
	require.NoError(t, err)
	disk.SetHook(func(op crashfs.Op) (f crashfs.Fault) {
		if op.Kind == crashfs.Sync {
			f.Err = crashfs.ErrIO
		}
		return f
	})
	require.ErrorIs(t, p.Snapshot(2, catalog, new(sync.Mutex))(), logmgr.ErrFailed)
	disk.SetHook(nil)
	require.ErrorIs(t, p.Snapshot(3, catalog, new(sync.Mutex))(), logmgr.ErrFailed)
	disk.PowerCut()
	require.EqualValues(t, 1, wholeImage(t, disk))
}

// savedPager returns a disk with an image of two page sets, and a pager that has loaded it.
func savedPager(t testing.TB) (*crashfs.Disk, *Pager) {
	disk := crashfs.New(1)
	require.NoError(t, saveNext(disk.FS()))
	require.NoError(t, saveNext(disk.FS()))
	p := smallPager(disk.FS())
	_, _, err := p.Load()
	require.NoError(t, err)
	return disk, p
}

func FuzzDecodeRoot(f *testing.F) {
	f.Add((&root{Magic: rootMagic, Version: version}).encode()[:64])
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, b []byte) {
		slot := make([]byte, rootBytes)
		copy(slot, b)
		if r, ok := decodeRoot(slot); ok {
			again, ok := decodeRoot(r.encode())
			require.True(t, ok)
			require.Equal(t, r, again)
		}
	})
}

func FuzzLoadARootWithASoundChecksum(f *testing.F) {
	disk, p := savedPager(f)
	r, err := p.readRoot()
	require.NoError(f, err)
	for _, length := range []uint64{r.Length, 0, 10, PageBytes, 1 << 63, 1<<63 - 1, 1<<64 - 1} {
		f.Add(uint64(r.Directory), length)
	}
	f.Fuzz(func(t *testing.T, directory, length uint64) {
		fsys, changed := disk.Clone().FS(), *r
		changed.Directory, changed.Length = Ref(directory), length
		require.NoError(t, smallPager(fsys).writeRoot(&changed, 0))
		if _, _, err := smallPager(fsys).Load(); err != nil {
			require.ErrorIs(t, err, logmgr.ErrCorrupt)
		}
	})
}

func FuzzDecodeDirectory(f *testing.F) {
	disk, p := savedPager(f)
	sound := p.appendDirectory(nil, nil)
	f.Add(sound)
	f.Add(sound[:len(sound)-1])
	f.Add(append(bytes.Clone(sound[:len(sound)-8]), bytes.Repeat([]byte{0xFF}, 8)...))
	f.Fuzz(func(t *testing.T, b []byte) {
		p := smallPager(disk.Clone().FS())
		if _, err := p.decodeDirectory(b); err != nil {
			require.ErrorIs(t, err, logmgr.ErrCorrupt)
			return
		}
		for s := range p.eachSet {
			for s.Free() > 0 {
				n := int(s.take())
				require.True(t, rootPages <= n && n < s.Pages(), "page %d of %d is free", n, s.Pages())
			}
		}
	})
}

func TestGrowthIsDurableAndWaitsForNoOtherPage(t *testing.T) {
	for seed := range uint64(20) {
		disk := crashfs.New(seed)
		s := smallPager(disk.FS()).Sets[0]
		_, err := s.WriteBlob(blobOf(1, 0))
		require.NoError(t, err)
		syncs := disk.Stats().Syncs
		require.NoError(t, s.Grow(100))
		require.Equal(t, syncs, disk.Stats().Syncs)
		disk.PowerCut()
		file, err := disk.FS().Open(s.path, vfs.ReadOnly)
		require.NoError(t, err)
		size, err := file.Size()
		require.NoError(t, err)
		require.EqualValues(t, s.Pages()*PageBytes, size)
	}
}

func TestGrowthSparesAnotherFileThatHasTakenThePath(t *testing.T) {
	disk := crashfs.New(1)
	s := smallPager(disk.FS()).Sets[0]
	require.NoError(t, s.Grow(1))
	require.NoError(t, disk.FS().Rename(s.path, "/moved"))
	other, err := disk.FS().Open(s.path, vfs.Write|vfs.Create)
	require.NoError(t, err)
	require.NoError(t, s.Grow(1))
	size, err := other.Size()
	require.NoError(t, err)
	require.Zero(t, size)
}
