package ring

import (
	"math/bits"
	"time"

	"example.com/reclog/rba"
)

// Buckets is how many of a histogram's buckets have a limit. The last is about 17 seconds.
const Buckets = 21

const firstLimit = 16 * time.Microsecond

// BucketLimit returns the longest time that a bucket counts.
func BucketLimit(bucket int) time.Duration { return firstLimit << bucket }

// A Histogram counts times in buckets that double, and one for all that is longer.
type Histogram struct {
	Counts [Buckets + 1]uint64
	Sum    time.Duration
}

func (h *Histogram) add(took time.Duration) {
	h.Counts[min(bits.Len64(uint64(max(took-1, 0)/firstLimit)), Buckets)]++
	h.Sum += took
}

// A Condition is what may keep a writer from taking work.
type Condition struct {
	Room      int64 // for ordinary appends, before a data set must become reusable
	Suspended bool
	Stalled   error // why offload is failing
	Failure   error
}

// Condition returns the writer's condition now.
func (w *Writer) Condition() Condition {
	w.mu.Lock()
	defer w.mu.Unlock()
	room := rba.Range{Start: w.next + w.kept(w.state, new(Claim)), End: w.limit}
	return Condition{room.Bytes(), w.ring.suspended.Load(), w.stalled, w.failure}
}
