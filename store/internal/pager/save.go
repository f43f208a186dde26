package pager

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"example.com/reclog/rba"
)

// runPages is the most pages that a save writes at once, and so copies while it holds the lock.
const runPages = 16

// Snapshot ends a generation, which makes its pages immutable, and returns the function that saves them as the
// image. That is called without mu, and takes it briefly; the last must have returned before the next Snapshot.
func (p *Pager) Snapshot(asOf rba.LRSN, catalog []byte, mu sync.Locker) (save func() error) {
	r, err := p.writeDirectory(asOf, catalog)
	if err != nil {
		return func() error { return err }
	}
	dirty := map[*Set][]uint32{}
	for _, pool := range p.Pools {
		for i := 0; pool != nil && i < len(pool.frames); i++ {
			if f := pool.frames[i]; f.dirty {
				dirty[f.set] = append(dirty[f.set], f.number)
			}
		}
	}
	for s := range p.eachSet {
		s.snapshot()
	}
	im := p.describe(r)
	p.generation++
	return func() error {
		mu.Lock()
		defer mu.Unlock()
		buf := make([]byte, 0, runPages*PageBytes)
		for s := range p.eachSet {
			s.flush(dirty[s], r.Generation, buf, mu)
		}
		if p.unlocked(mu, func() error { return p.writeRoot(r, 0) }); p.failure == nil {
			for s := range p.eachSet {
				s.saved()
			}
			p.saved = im
		}
		return p.failure
	}
}

// unlocked does I/O without the lock, unless the pager has failed.
func (p *Pager) unlocked(mu sync.Locker, io func() error) {
	if p.failure == nil {
		mu.Unlock()
		err := io()
		runtime.Gosched() // a committer may be waiting for this processor
		mu.Lock()
		_ = p.fail(err)
	}
}

// writeDirectory allocates the directory's pages before it encodes it for good, since it lists them as used.
func (p *Pager) writeDirectory(asOf rba.LRSN, catalog []byte) (*root, error) {
	zero := p.Sets[0]
	data := p.appendDirectory(nil, catalog)
	for pages := BlobPages(len(data)); zero.Free() < pages && p.failure == nil; pages = BlobPages(len(data)) {
		if err := zero.Grow(pages); err != nil {
			return nil, err
		}
		data = p.appendDirectory(data[:0], catalog)
	}
	if p.failure != nil {
		return nil, p.failure
	}
	for _, r := range p.directory {
		zero.Release(r)
	}
	var err error
	if p.directory, err = zero.allocateChain(BlobPages(len(data))); err == nil {
		err = zero.fillChain(p.directory, p.appendDirectory(data[:0], catalog))
	}
	return &root{rootMagic, version, p.generation, p.id, asOf, p.directory[0], uint64(len(data))}, err
}

// flush writes those of these pages that eviction has not, and syncs the file.
func (s *Set) flush(numbers []uint32, generation uint32, buf []byte, mu sync.Locker) {
	slices.Sort(numbers)
	for len(numbers) > 0 {
		var run []*frame
		for buf = buf[:0]; len(numbers) > 0 && len(run) < runPages; numbers = numbers[1:] {
			f := s.frames[numbers[0]]
			if f == nil || !f.dirty || refOf(f.page).generation() > generation {
				continue
			}
			if len(run) > 0 && f.number != run[len(run)-1].number+1 {
				break
			}
			f.writing, run, buf = true, append(run, f), append(buf, f.page[:]...)
		}
		if len(run) > 0 {
			s.unsynced = true
			first := run[0].number
			s.pager.unlocked(mu, func() error { return s.writeUnlocked(buf, first) })
		}
		for _, f := range run {
			f.writing, f.dirty = false, s.pager.failure != nil
		}
	}
	if s.unsynced {
		s.unsynced = false
		s.pager.unlocked(mu, func() error { return cmp.Or(s.file.Sync(), s.file.CheckInPlace()) })
	}
}
