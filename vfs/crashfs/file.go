package crashfs

import (
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
)

const (
	pageBytes   = 4096
	sectorBytes = 512
)

// A page never changes once it is in a file, so clones share pages.
type page [pageBytes]byte

var zeroPage = new(page)

// A file is three layers of pages, by index. A read takes the uppermost page that it may see.
type file struct {
	dirty   map[int64]*page // written and not synced
	dropped map[int64]*page // left in the page cache by a failed sync or write; hidden from Direct reads
	durable map[int64]*page

	unsynced          []pageWrite // how dirty came about: any of a sector's versions may land
	size, durableSize int64
	reservedPages     int64
}

// A pageWrite changed the bytes [from, to) of a page, leaving it as after.
type pageWrite struct {
	span
	after *page
}

// A span is the bytes [from, to) of the page with that index.
type span struct{ index, from, to int64 }

// spans cuts n bytes at offset into pages, and yields each with the number of bytes before it.
func spans(offset, n int64) iter.Seq2[int64, span] {
	return func(yield func(int64, span) bool) {
		for done := int64(0); done < n; {
			from := (offset + done) % pageBytes
			to := min(pageBytes, from+n-done)
			if !yield(done, span{(offset + done) / pageBytes, from, to}) {
				return
			}
			done += to - from
		}
	}
}

func pagesIn(bytes int64) int64 { return (bytes + pageBytes - 1) / pageBytes }

func newFile() *file {
	return &file{dirty: map[int64]*page{}, dropped: map[int64]*page{}, durable: map[int64]*page{}}
}

func (f *file) page(index int64, direct bool) *page {
	if p := f.dirty[index]; p != nil {
		return p
	}
	if p := f.dropped[index]; p != nil && !direct {
		return p
	}
	return f.durablePage(index)
}

func (f *file) durablePage(index int64) *page {
	if p := f.durable[index]; p != nil {
		return p
	}
	return zeroPage
}

func (f *file) read(b []byte, offset int64, direct bool) (n int) {
	for done, s := range spans(offset, min(int64(len(b)), f.size-offset)) {
		n += copy(b[done:], f.page(s.index, direct)[s.from:s.to])
	}
	return n
}

// write puts b in the page cache.
func (f *file) write(b []byte, offset int64) {
	for done, s := range spans(offset, int64(len(b))) {
		after := zeroPage
		if s.to-s.from < pageBytes || *(*page)(b[done:]) != *zeroPage {
			after = new(*f.page(s.index, false))
			copy(after[s.from:s.to], b[done:])
		}
		f.dirty[s.index] = after
		delete(f.dropped, s.index)
		f.unsynced = append(f.unsynced, pageWrite{s, after})
		f.size = max(f.size, s.index*pageBytes+s.to)
	}
}

// takeUnsynced removes and returns the unsynced writes to the pages that hold n bytes at offset.
func (f *file) takeUnsynced(offset, n int64) []pageWrite {
	taken := make([]pageWrite, 0, len(f.unsynced))
	f.unsynced = slices.DeleteFunc(f.unsynced, func(w pageWrite) bool {
		if n == 0 || w.index < offset/pageBytes || w.index >= pagesIn(offset+n) {
			return false
		}
		taken = append(taken, w)
		delete(f.dirty, w.index)
		return true
	})
	return taken
}

// sync makes n bytes at offset durable, with the size that they need.
func (f *file) sync(offset, n int64) {
	for _, w := range f.takeUnsynced(offset, n) {
		f.durable[w.index] = w.after
	}
	f.durableSize = max(f.durableSize, min(f.size, offset+n))
}

// drop gives up on the unsynced writes to n bytes at offset, and returns them.
func (f *file) drop(offset, n int64) []pageWrite {
	writes := f.takeUnsynced(offset, n)
	for _, w := range writes {
		f.dropped[w.index] = w.after
	}
	return writes
}

// tear lands some sectors of the writes. The odds vary from call to call, or else a long write would never
// land whole, nearly whole or not at all.
func (f *file) tear(writes []pageWrite, r *rand.Rand) {
	landOdds := []float64{0, 0.5, 0.5, 0.9, 1}[r.IntN(5)]
	garbleOdds := []float64{0, 0.3}[r.IntN(2)]
	byPage := r.IntN(2) == 0
	for _, w := range writes {
		torn := *f.durablePage(w.index)
		luck := r.Float64()
		for at := w.from - w.from%sectorBytes; at < w.to; at += sectorBytes {
			if !byPage {
				luck = r.Float64()
			}
			switch sector := torn[at : at+sectorBytes]; {
			case luck < landOdds:
				copy(sector, w.after[at:])
			case r.Float64() < garbleOdds:
				for i := range sector {
					sector[i] = byte(r.Uint32())
				}
			}
		}
		f.durable[w.index] = &torn
	}
}

func (f *file) cutPower(r *rand.Rand) {
	if len(f.unsynced) > 0 {
		f.tear(f.takeUnsynced(0, f.size), r)
	}
	clear(f.dropped)
	size := f.size
	if growth := f.size - f.durableSize; growth > 0 {
		size -= []int64{0, growth, r.Int64N(growth)}[r.IntN(3)]
	}
	f.truncate(size)
}

// truncate sets the size, durably, of a file that has nothing in the page cache.
func (f *file) truncate(size int64) {
	if size < f.size {
		maps.DeleteFunc(f.durable, func(index int64, _ *page) bool { return index >= pagesIn(size) })
	}
	if p := f.durable[size/pageBytes]; p != nil {
		p = new(*p)
		clear(p[size%pageBytes:])
		f.durable[size/pageBytes] = p
	}
	f.size, f.durableSize, f.reservedPages = size, size, min(f.reservedPages, pagesIn(size))
}

// pagesNeeded returns how many pages that take no space yet hold the n bytes at offset.
func (f *file) pagesNeeded(offset, n int64) int64 {
	if n == 0 {
		return 0
	}
	first, end := max(offset/pageBytes, f.reservedPages), pagesIn(offset+n)
	if first >= end {
		return 0
	}
	return end - first - f.pagesWritten(first, end)
}

func (f *file) pagesUsed() int64 {
	return f.reservedPages + f.pagesWritten(f.reservedPages, pagesIn(f.size))
}

func (f *file) pagesWritten(first, end int64) (n int64) {
	if first >= end {
		return 0
	}
	for index := range f.durable {
		if first <= index && index < end {
			n++
		}
	}
	for index := range f.dirty {
		if first <= index && index < end && f.durable[index] == nil {
			n++
		}
	}
	return n
}

func (f *file) clone(map[node]node) node {
	c := *f
	c.dirty, c.dropped, c.durable = maps.Clone(f.dirty), maps.Clone(f.dropped), maps.Clone(f.durable)
	c.unsynced = slices.Clone(f.unsynced)
	return &c
}
