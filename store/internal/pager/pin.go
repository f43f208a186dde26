package pager

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

// An image is what a snapshot consists of.
type image struct {
	root *root
	sets []setImage
}

type setImage struct {
	*Set
	pages       int
	unused      bitmap
	generations uint64
}

func (p *Pager) describe(r *root) *image {
	im := &image{root: r}
	for s := range p.eachSet {
		im.sets = append(im.sets, setImage{s, s.Pages(), s.unused(s.Pages()), s.generations})
	}
	return im
}

// ImageBytes returns the size of the pages in use.
func (p *Pager) ImageBytes() (bytes int64) {
	for s := range p.eachSet {
		bytes += int64(s.Used()) * PageBytes
	}
	return bytes
}

// Pin keeps the last saved image from being overwritten until release is called, and yields its pages, checking each.
// Both are called without mu. There is one pin at a time.
func (p *Pager) Pin(mu sync.Locker) (extents iter.Seq2[logmgr.Extent, error], release func()) {
	im := p.saved
	p.pinned = im
	for _, s := range im.sets {
		s.unpinned = &s.unused
	}
	extents = func(yield func(logmgr.Extent, error) bool) {
		err := im.read(func(e logmgr.Extent) bool { return yield(e, nil) })
		mu.Lock()
		if p.pinned != im && !errors.Is(err, errStopped) {
			err = fmt.Errorf("%w: the backup gave way to a full disk", logmgr.ErrFull)
		}
		mu.Unlock()
		if err != nil && !errors.Is(err, errStopped) {
			yield(logmgr.Extent{}, err)
		}
	}
	return extents, func() {
		mu.Lock()
		defer mu.Unlock()
		p.Sets[0].Unpin()
	}
}

// Unpin frees, in every set, the pages that only the pinned image needs, which spoils it, and reports whether one was pinned.
func (s *Set) Unpin() (was bool) {
	p := s.pager
	for s := range p.eachSet {
		s.unpin()
	}
	was, p.pinned = p.pinned != nil, nil
	return was
}

// Check reads the image that Load took up through.
func (p *Pager) Check() error { return p.saved.read(func(logmgr.Extent) bool { return true }) }

var errStopped = errors.New("the reader has had enough")

const extentPages = 64

// read takes no lock: it uses only what is fixed while the image is pinned.
func (im *image) read(yield func(logmgr.Extent) bool) error {
	if im.root == nil {
		return nil
	}
	buf := vfs.Buffer(extentPages * PageBytes)
	for _, s := range im.sets {
		if s.pages == 0 {
			continue
		}
		if err := s.read(im.root, buf, yield); err != nil {
			return err
		}
	}
	return nil
}

func (s *setImage) read(r *root, buf []byte, yield func(logmgr.Extent) bool) error {
	give := func(page int, data []byte) bool {
		return yield(logmgr.Extent{File: FileName(s.ID), Offset: int64(page) * PageBytes, Data: data})
	}
	if !give(s.pages, nil) || s.ID == 0 && (!give(0, r.encode()) || !give(1, r.encode())) {
		return errStopped
	}
	f, err := s.pager.fs.Open(s.path, vfs.Direct) // the disk is what must be sound, and the cache has better uses
	if err != nil {
		return err
	}
	defer f.Close()
	var generations uint64
	for first := rootPages; first < s.pages; {
		end := first
		for end < min(s.pages, first+extentPages) && !s.unused.has(uint32(end)) {
			end++
		}
		if end == first {
			first++
			continue
		}
		run := buf[:(end-first)*PageBytes]
		n, err := f.ReadAt(run, int64(first)*PageBytes)
		if errors.Is(err, io.EOF) && n < len(run) {
			return s.damage(uint32(first+n/PageBytes), "the file is too short")
		} else if n < len(run) {
			return fmt.Errorf("store: page set %d, page %d: %w", s.ID, first, err)
		}
		number := uint32(first)
		for page := range slices.Chunk(run, PageBytes) {
			generation := refOf(Page(page)).generation()
			if err := s.check(Page(page), Ref(number)<<32|Ref(min(generation, r.Generation))); err != nil {
				return err
			}
			generations, number = generations+uint64(generation), number+1
		}
		if !give(first, run) {
			return errStopped
		}
		first = end
	}
	if generations != s.generations {
		return s.damage(0, "some page is older than it should be, as after a lost write")
	}
	return nil
}
