package pager

import (
	"math"
	"slices"
	"sync/atomic"

	"example.com/reclog/vfs"
)

// A Pool is a fixed amount of memory that caches the pages of one or more page sets.
//
// Reading a page never evicts one, so the pages of an operation stay put until it calls Trim. A pool may thus
// overshoot by the few pages of one operation.
type Pool struct {
	limit  int
	frames []*frame
	hand   int
	spare  []*frame
	slab   []byte // what is left of the last
	carved int    // pages taken from slabs

	Hits, Misses uint64
}

type frame struct {
	page    Page
	set     *Set
	pool    *Pool
	number  uint32
	index   int         // in the pool
	used    atomic.Bool // since the hand last passed
	dirty   bool
	writing bool // a save has a copy on its way to the file
	carved  bool // from a slab, so dropping it would free no memory
	loans   atomic.Int32
}

const (
	spareFramesMax = 32
	unlimited      = math.MaxInt
	// A pool that has outgrown so many pages takes more from slabs, which can be on huge pages.
	slabPagesMin = 256
	// The gap keeps the headers of the pages from all competing for the same lines of the processor's cache.
	slabStride = PageBytes + 64
)

// Resize sets the pool's size. It ends the life of every Page.
func (p *Pool) Resize(bytes int64) {
	if p.limit = int(bytes / PageBytes); p.carved+len(p.slab)/slabStride <= p.limit {
		return
	}
	_ = p.trim() // the pager keeps a failure
	p.spare, p.slab, p.carved = nil, nil, 0
	for _, f := range p.frames { // one page would keep its whole slab
		f.page, f.carved = Page(slices.Clone(f.page[:])), false
	}
}

// Bytes returns the pool's size, and how much of it holds pages.
func (p *Pool) Bytes() (size, used int64) {
	return int64(p.limit) * PageBytes, int64(len(p.frames)) * PageBytes
}

func (p *Pool) take(s *Set, number uint32) *frame {
	f := p.vacant()
	*f = frame{page: f.page, carved: f.carved, set: s, pool: p, index: len(p.frames)}
	f.used.Store(true)
	p.frames = append(p.frames, f)
	s.place(f, number)
	return f
}

func (p *Pool) vacant() *frame {
	for i, f := range slices.Backward(p.spare) {
		if f.loans.Load() == 0 {
			p.spare = slices.Delete(p.spare, i, i+1)
			return f
		}
	}
	if pages := min(len(p.frames), p.limit-len(p.frames)); len(p.slab) == 0 && pages >= slabPagesMin && p.limit != unlimited {
		p.slab = vfs.Buffer(pages * slabStride)
	}
	if len(p.slab) == 0 {
		return &frame{page: new([PageBytes]byte)}
	}
	f := &frame{page: Page(p.slab), carved: true}
	p.slab, p.carved = p.slab[slabStride:], p.carved+1
	return f
}

func (f *frame) drop() {
	p, last := f.pool, len(f.pool.frames)-1
	p.frames[f.index], p.frames[last].index = p.frames[last], f.index
	p.frames[last], f.set.frames[f.number] = nil, nil
	if p.frames = p.frames[:last]; f.carved || len(p.spare) < spareFramesMax {
		p.spare = append(p.spare, f)
	}
}

// trim evicts pages by the clock algorithm. A changed page may be written at any time, since no saved image
// includes its place.
func (p *Pool) trim() error {
	for steps := 2 * len(p.frames); len(p.frames) > p.limit && steps > 0; steps-- {
		p.hand = (p.hand + 1) % len(p.frames)
		f := p.frames[p.hand]
		if f.used.Swap(false) || f.writing {
			continue
		}
		if f.dirty {
			if err := f.set.write(f.page[:], f.number); err != nil {
				return err
			}
		}
		f.drop()
	}
	return nil
}
