package pager

// InMemory returns a pager that has no files, and so keeps every page. It cannot be saved.
func InMemory() *Pager {
	p := New(nil, "")
	p.Pool(0).limit = unlimited
	return p
}

// mutable reports whether a page can be changed in place.
func (p *Pager) mutable(r Ref) bool {
	return r.generation() == p.generation || p.fs == nil && !p.frozen
}

// Freeze keeps the pages of a pager in memory as they are now, for their present Refs, until thaw is called.
func (p *Pager) Freeze() (thaw func()) {
	p.generation, p.frozen = p.generation+1, true
	return func() {
		p.frozen = false
		for s := range p.eachSet {
			for n, f := range s.frames {
				if s.left.has(uint32(n)) {
					f.drop()
				}
			}
			s.snapshot()
			s.saved()
		}
	}
}
