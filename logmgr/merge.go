package logmgr

import (
	"cmp"
	"iter"
	"slices"
)

// A Merged is a record, and the index of the sequence that it came from.
type Merged struct {
	Record
	From int
}

// Merge yields the records of several sequences in the order of their LRSNs. It passes an error on as soon as it
// meets one, and goes on if that sequence does.
func Merge(logs ...iter.Seq2[Record, error]) iter.Seq2[Merged, error] {
	type head struct {
		Merged
		next func() (Record, error, bool)
		err  error
		ok   bool
	}
	return func(yield func(Merged, error) bool) {
		var heads []*head
		for i, records := range logs {
			next, stop := iter.Pull2(records)
			defer stop()
			h := &head{Merged: Merged{From: i}, next: next}
			h.Record, h.err, h.ok = next()
			heads = append(heads, h)
		}
		for {
			if heads = slices.DeleteFunc(heads, func(h *head) bool { return !h.ok }); len(heads) == 0 {
				return
			}
			h := slices.MinFunc(heads, func(a, b *head) int { return cmp.Compare(a.LRSN, b.LRSN) })
			if !yield(h.Merged, h.err) {
				return
			}
			h.Record, h.err, h.ok = h.next()
		}
	}
}
