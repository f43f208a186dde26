package pager

import "sync"

// Cached returns a page if the pool has it, or nil. Calls may overlap each other, but no other.
func (s *Set) Cached(r Ref) Page {
	if n := r.number(); int(n) < len(s.frames) && s.frames[n] != nil {
		f := s.frames[n]
		if !f.used.Load() {
			f.used.Store(true)
		}
		return f.page
	}
	return nil
}

var fetchBuffers = sync.Pool{New: func() any { return new([PageBytes]byte) }}

// Fetch tries to bring a page that is not cached into the pool, and releases mu while it reads. It leaves any fault
// for Read to report, and ends the life of every Page.
func (s *Set) Fetch(r Ref, mu sync.Locker) {
	n := r.number()
	if int(n) >= len(s.frames) {
		return
	}
	page := fetchBuffers.Get().(Page)
	defer fetchBuffers.Put(page)
	if s.fetching[n] == 0 {
		s.fetches++
		s.fetching[n] = s.fetches
	}
	ticket := s.fetching[n]
	mu.Unlock()
	err := s.load(page, r)
	if mu.Lock(); s.fetching[n] != ticket { // the place has had a frame meanwhile, so it may have been written
		return
	}
	if delete(s.fetching, n); err == nil {
		s.Pool.Misses++
		*s.Pool.take(s, n).page = *page
	}
}

// Copy copies a page without caching it, and releases mu for a moment, or while it reads. If the page may have been
// changed or released meanwhile, the result means nothing.
func (s *Set) Copy(to Page, r Ref, mu sync.Locker) error {
	page := s.Cached(r)
	if page != nil {
		*to = *page
	} else if s.file == nil {
		return s.damage(r.number(), "the page is not in memory")
	}
	mu.Unlock()
	defer mu.Lock()
	if page != nil {
		return nil
	}
	return s.load(to, r)
}
