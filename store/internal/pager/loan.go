package pager

// A Loan keeps a page's bytes as they are, to be read without the lock. Whoever changes the page gets a copy.
type Loan struct{ frame *frame }

// Lend lends a page that has just been read.
func (s *Set) Lend(page Page) Loan {
	f := s.frames[refOf(page).number()]
	f.loans.Add(1)
	return Loan{f}
}

// End ends the loan, unless it has ended or is the zero one. It needs no lock.
func (l *Loan) End() {
	if l.frame != nil {
		l.frame.loans.Add(-1)
		l.frame = nil
	}
}

// unlent returns the frame, or one that takes its place if it is on loan.
func (f *frame) unlent() *frame {
	if f.loans.Load() == 0 {
		return f
	}
	page, dirty := f.page, f.dirty
	f.drop()
	f = f.pool.take(f.set, f.number)
	*f.page, f.dirty = *page, dirty
	return f
}
