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

// Glimpse returns a page without caching it, using buf if need be. Given mu, it releases that for a moment, or while it
// reads. If the page may have been changed or released meanwhile, the result means nothing.
func (s *Set) Glimpse(buf Page, r Ref, mu sync.Locker) (Page, error) {
	page := s.Cached(r)
	if page == nil && s.file == nil {
		return nil, s.damage(r.number(), "the page is not in memory")
	}
	if mu != nil {
		if page != nil {
			*buf = *page
			page = buf
		}
		mu.Unlock()
		defer mu.Lock()
	}
	if page != nil {
		return page, nil
	}
	return buf, s.load(buf, r)
}
