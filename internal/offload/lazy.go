package offload

import (
	"example.com/reclog/internal/bsds"
	"example.com/reclog/rba"
)

// isLazy reports whether archives serve only to hold what the ring cannot. A full data set then waits until half the ring
// is full, and gets no archive if nothing holds it by then.
func (o *Offloader) isLazy(s *bsds.State) bool {
	return o.lazy && s.Archiving == bsds.Archiving{MaxArchives: s.Archiving.MaxArchives}
}

// grace returns how many full data sets may wait. It leaves the log more than its last data set, which is warned of, and
// more than the reserve, so an append that has begun never waits for them.
func (o *Offloader) grace(s *bsds.State) int {
	if n := len(s.DataSets); o.isLazy(s) && n > 3 && !o.eager.Load() {
		return (n - 1) / 2
	}
	return 0
}

// Backlog returns the full data sets that are due for offload, given the durable end of the log.
func (o *Offloader) Backlog(s *bsds.State, durable rba.RBA) []bsds.DataSet {
	full := s.Backlog(durable)
	return full[:max(len(full)-o.grace(s), 0)]
}

// Want says that an append is waiting for room, so that no data set may.
func (o *Offloader) Want() {
	if o.lazy {
		o.wanted.Store(true)
		o.Wake()
	}
}
