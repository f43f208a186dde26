package store

import (
	"math"
	"slices"
)

// A span is the sequence numbers from low up to high.
type span struct{ low, high uint64 }

func (s span) empty() bool { return s.low >= s.high }

func (s span) with(seq uint64) span { return s.union(span{seq, seq + 1}) }

func (s span) union(o span) span {
	if s.empty() {
		return o
	}
	return span{min(s.low, o.low), max(s.high, o.high)}
}

// A lane lists, in order, the spans of one priority in which a message may be free to take. A dequeue uses them up,
// and a commit or rollback adds those that it frees. So nobody walks twice over the messages that a transaction holds.
type lane []span

// spansMax bounds a lane. Joining two spans costs only a longer walk.
const spansMax = 64

func (l *lane) add(s span) {
	spans := *l
	end := len(spans)
	for end > 0 && spans[end-1].low > s.high {
		end--
	}
	start := end
	for start > 0 && spans[start-1].high >= s.low {
		start--
	}
	if start == end && len(spans) == spansMax {
		start = max(start-1, 0)
		end = start + 1
	}
	for _, other := range spans[start:end] {
		s = s.union(other)
	}
	*l = slices.Replace(spans, start, end, s)
}

// pass uses the lane up as far as seq, and returns the first number from there on that it or own has.
func (l *lane) pass(seq uint64, own span) uint64 {
	next := uint64(math.MaxUint64)
	if *l = slices.DeleteFunc(*l, func(s span) bool { return s.high <= seq }); len(*l) > 0 {
		next = max((*l)[0].low, seq)
		(*l)[0].low = next
	}
	if own.low = max(own.low, seq); !own.empty() {
		next = min(next, own.low)
	}
	return next
}

// lanes has a lane for each priority.
type lanes [priorities]lane

// everywhere returns lanes that have all the numbers before seq.
func everywhere(seq uint64) (all lanes) {
	for i := range all {
		all[i] = lane{{0, seq}}
	}
	return all
}
