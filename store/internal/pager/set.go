package pager

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"syscall"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

// The sizes of a page and its header: checksum, number, generation, and a mark of the store and page set.
const (
	PageBytes   = 16 << 10
	HeaderBytes = 16
)

// A Page is a page's bytes. All after HeaderBytes are its user's.
type Page = *[PageBytes]byte

// A Ref points to a page: its number, and the generation that wrote it, which tells it from an older page in the
// same place. The zero Ref points to none.
type Ref uint64

func (r Ref) number() uint32     { return uint32(r >> 32) }
func (r Ref) generation() uint32 { return uint32(r) }

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// A Set is a page set: one file of pages.
//
//  1. A page of an earlier generation is never changed: Edit moves it to a free place.
//  2. A place that such a page leaves is reused only once an image without it has been saved.
type Set struct {
	ID   int
	Pool *Pool

	pager  *Pager
	path   string
	file   vfs.File // nil until it first grows
	frames []*frame // by page number
	space
	// generations is their sum over the pages in use. By it a backup finds a lost write without following any Ref.
	generations uint64
	unsynced    bool

	fetching map[uint32]uint64 // a ticket for each place that is being fetched, and has had no frame since that began
	fetches  uint64
}

// A DamageError locates a page that is not what was written.
type DamageError struct {
	File    string
	PageSet int
	Page    uint32
	Cause   string
}

func (d *DamageError) Error() string {
	return fmt.Sprintf("store: page set %d damaged: %s: page %d: %s; stop the store and run reclog repair", d.PageSet, d.File, d.Page, d.Cause)
}

// Unwrap returns logmgr.ErrCorrupt.
func (d *DamageError) Unwrap() error { return logmgr.ErrCorrupt }

func (s *Set) damage(number uint32, cause string) error {
	return &DamageError{s.path, s.ID, number, cause}
}

func (s *Set) mark() uint32 { return uint32(s.pager.id) + uint32(s.ID) }

// Read returns a page, which must not be changed, and is valid until the next Trim.
func (s *Set) Read(r Ref) (Page, error) {
	if page := s.Cached(r); page != nil {
		s.Pool.Hits++
		return page, nil
	} else if int(r.number()) >= len(s.frames) {
		return nil, s.damage(r.number(), "the page is beyond the end")
	}
	s.Pool.Misses++
	f := s.Pool.take(s, r.number())
	if err := s.load(f.page, r); err != nil {
		f.drop()
		return nil, err
	}
	return f.page, nil
}

func (s *Set) load(page Page, r Ref) error {
	_, err := s.file.ReadAt(page[:], int64(r.number())*PageBytes)
	switch {
	case errors.Is(err, io.EOF):
		return s.damage(r.number(), "the file is too short")
	case err != nil:
		return fmt.Errorf("store: page set %d, page %d: %w", s.ID, r.number(), err)
	}
	return s.check(page, r)
}

func (s *Set) check(page Page, r Ref) error {
	switch {
	case le.Uint32(page[:]) != checksum(page[4:]):
		return s.damage(r.number(), "the checksum does not match")
	case refOf(page) != r || le.Uint32(page[12:]) != s.mark():
		return s.damage(r.number(), "it holds another page, or an older one")
	}
	return nil
}

func refOf(page Page) Ref { return Ref(le.Uint64(page[4:])) }

// write seals pages and writes them to their places, which follow one another.
func (s *Set) write(pages []byte, number uint32) error {
	s.unsynced = true
	return s.pager.fail(s.writeUnlocked(pages, number))
}

func (s *Set) writeUnlocked(pages []byte, number uint32) error {
	for page := range slices.Chunk(pages, PageBytes) {
		le.PutUint32(page, checksum(page[4:]))
	}
	_, err := s.file.WriteAt(pages, int64(number)*PageBytes)
	return err
}

// New returns a new page, with any contents.
func (s *Set) New() (Ref, Page, error) {
	r, err := s.allocate()
	if err != nil {
		return 0, nil, err
	}
	return r, s.fresh(r), nil
}

func (s *Set) allocate() (Ref, error) {
	if s.Free() == 0 {
		// The change is in the log and half made. Reserving room beforehand keeps this from happening.
		if err := s.Grow(1); err != nil {
			return 0, s.pager.fail(err)
		}
	}
	n := s.take()
	if f := s.frames[n]; f != nil {
		f.drop()
	}
	s.generations += uint64(s.pager.generation)
	return Ref(n)<<32 | Ref(s.pager.generation), nil
}

func (s *Set) place(f *frame, number uint32) {
	s.frames[number], f.number = f, number
	delete(s.fetching, number)
}

func (s *Set) fresh(r Ref) Page { return s.stamp(s.Pool.take(s, r.number()), r) }

func (s *Set) stamp(f *frame, r Ref) Page {
	f.dirty = true
	le.PutUint64(f.page[4:], uint64(r))
	le.PutUint32(f.page[12:], s.mark())
	return f.page
}

// Edit returns a page to be changed, and the Ref that it has from now on.
func (s *Set) Edit(r Ref) (Ref, Page, error) {
	old, err := s.Read(r)
	if err != nil {
		return 0, nil, err
	}
	f := s.frames[r.number()]
	if s.pager.mutable(r) {
		f = f.unlent()
		f.dirty = true
		return r, f.page, nil
	}
	moved, err := s.allocate()
	if err != nil {
		return 0, nil, err
	}
	s.left.add(r.number())
	s.generations -= uint64(r.generation())
	if f.dirty { // the save under way has yet to write it
		page := s.fresh(moved)
		copy(page[HeaderBytes:], old[HeaderBytes:])
		return moved, page, nil
	}
	f = f.unlent()
	s.frames[r.number()] = nil
	s.place(f, moved.number())
	return moved, s.stamp(f, moved), nil
}

// Release gives a page up.
func (s *Set) Release(r Ref) {
	current := s.pager.mutable(r)
	if f := s.frames[r.number()]; f != nil && (current || !f.dirty) {
		f.drop()
	}
	if s.generations -= uint64(r.generation()); current {
		s.give(r.number())
	} else {
		s.left.add(r.number())
	}
}

// Trim brings the set's pool back within its size. It ends the life of every Page.
func (s *Set) Trim() error {
	if len(s.Pool.frames) <= s.Pool.limit {
		return nil
	}
	return s.Pool.trim()
}

const (
	growPagesMin = 64
	growPagesMax = 4096
	pagesMax     = 1 << 31
)

// Grow reserves disk space for at least so many more pages, and for more than that if there is room.
func (s *Set) Grow(pages int) error {
	have := max(len(s.frames), rootPages)
	if s.pager.fs == nil {
		s.extend(have, have+max(pages, growPagesMin))
		return nil
	} else if s.file == nil {
		file, err := s.pager.fs.Open(s.path, vfs.Write|vfs.Create)
		if err != nil {
			return err
		}
		s.file = file
		if err := s.pager.fail(s.pager.fs.SyncDir(s.pager.dir)); err != nil {
			return err
		}
	}
	if int64(have)+int64(pages)+growPagesMax > pagesMax {
		return fmt.Errorf("store: page set %d has reached 32 TiB: %w", s.ID, syscall.ENOSPC)
	}
	want := have + max(pages, min(max(have/8, growPagesMin), growPagesMax))
	err := s.file.Allocate(int64(want) * PageBytes)
	if err != nil {
		want = have + pages
		err = s.file.Allocate(int64(want) * PageBytes)
	}
	if err == nil { // redo will need the room too, and after a power cut it may not be there to take again
		err = s.pager.fail(s.keepSize(want))
	}
	if err == nil {
		s.extend(have, want)
	}
	return err
}

// keepSize makes the file's new size durable, by a durable write of its last page. A sync would also wait for every page
// evicted since the last save, and keep the whole store waiting too.
func (s *Set) keepSize(pages int) error {
	file, err := s.pager.fs.Open(s.path, vfs.Write|vfs.Durable)
	if err != nil { // as when descriptors are short, which must not stop a rollback
		return s.file.Sync()
	}
	if s.file.CheckInPlace() != nil { // the path now leads to another store's pages
		_ = file.Close()
		return s.file.Sync()
	}
	_, err = file.WriteAt(make([]byte, PageBytes), int64(pages-1)*PageBytes)
	return errors.Join(err, file.Close())
}

func (s *Set) extend(from, to int) {
	s.frames = append(s.frames, make([]*frame, to-len(s.frames))...)
	for n := from; n < to; n++ {
		s.give(uint32(n))
	}
}

// Pages returns the size of the page set.
func (s *Set) Pages() int { return len(s.frames) }

// Used returns how many of them the trees and the roots take.
func (s *Set) Used() int { return s.Pages() - s.Free() - s.Pending() - s.kept.count }
