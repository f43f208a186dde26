package pager

// A Pool is a fixed amount of memory that caches the pages of one or more page sets.
//
// Reading a page never evicts one, so the pages of an operation stay put until it calls Trim. A pool may thus
// overshoot by the few pages of one operation.
type Pool struct {
	limit  int
	frames []*frame
	hand   int
	spare  []*frame

	Hits, Misses uint64
}

type frame struct {
	page    Page
	set     *Set
	pool    *Pool
	number  uint32
	index   int  // in the pool
	used    bool // since the hand last passed
	dirty   bool
	writing bool // a save has a copy on its way to the file
}

const spareFramesMax = 32

// Resize sets the pool's size, which the next Trim enforces.
func (p *Pool) Resize(bytes int64) { p.limit = int(bytes / PageBytes) }

// Bytes returns the pool's size, and how much of it holds pages.
func (p *Pool) Bytes() (size, used int64) {
	return int64(p.limit) * PageBytes, int64(len(p.frames)) * PageBytes
}

func (p *Pool) take(s *Set, number uint32) *frame {
	var f *frame
	if n := len(p.spare); n > 0 {
		f, p.spare = p.spare[n-1], p.spare[:n-1]
	} else {
		f = &frame{page: new([PageBytes]byte)}
	}
	*f = frame{page: f.page, set: s, pool: p, number: number, index: len(p.frames), used: true}
	p.frames, s.frames[number] = append(p.frames, f), f
	return f
}

func (f *frame) drop() {
	p, last := f.pool, len(f.pool.frames)-1
	p.frames[f.index], p.frames[last].index = p.frames[last], f.index
	p.frames[last], f.set.frames[f.number] = nil, nil
	if p.frames = p.frames[:last]; len(p.spare) < spareFramesMax {
		p.spare = append(p.spare, f)
	}
}

// trim evicts pages by the clock algorithm. A changed page may be written at any time, since no saved image
// includes its place.
func (p *Pool) trim() error {
	for steps := 2 * len(p.frames); len(p.frames) > p.limit && steps > 0; steps-- {
		p.hand = (p.hand + 1) % len(p.frames)
		f := p.frames[p.hand]
		if f.used || f.writing {
			f.used = false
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
