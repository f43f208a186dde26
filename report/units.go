package report

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// An outcome is how far a unit has got. The first two are final.
type outcome uint8

const (
	committed outcome = iota
	backedOut
	inFlight
	inDoubt
	outcomeCount
)

var outcomeNames = [outcomeCount]string{"COMMITTED", "BACKED OUT", "IN FLIGHT", "IN DOUBT"}

// A unit is what has been read of a unit of recovery.
type unit struct {
	urid, last       rba.RBA
	began, ended     rba.LRSN
	records, bytes   int64
	owners, pageSets byteSet
	xid              []byte
	outcome          outcome

	selected, shunted bool
	partial           bool // it began before what was read, or damage may hide some of it
	messages          pending
}

// A byteSet is a set of numbers below 256.
type byteSet [4]uint64

func (s *byteSet) add(n int) { s[n/64] |= 1 << (n % 64) }

// pop removes and returns the lowest, or -1.
func (s *byteSet) pop() int {
	for i, w := range s {
		if w != 0 {
			s[i] &= w - 1
			return i*64 + bits.TrailingZeros64(w)
		}
	}
	return -1
}

// units keeps a log's open units. One that ends is forgotten, and its memory used again.
type units struct {
	open  map[rba.RBA]*unit
	spare []*unit
	// endedPartial stops a checkpoint, which may list units that have just ended, from bringing them back.
	endedPartial map[rba.RBA]bool
}

func newUnits() units { return units{open: map[rba.RBA]*unit{}, endedPartial: map[rba.RBA]bool{}} }

// track takes account of a record, and returns its unit, if it has one.
func (us *units) track(e *entry) *unit {
	if e.URID == 0 {
		if k, ok := e.Checkpoint(); ok {
			us.adopt(e, k)
		}
		return nil
	}
	u := us.open[e.URID]
	if u == nil {
		u = us.begin(e.URID, e)
	}
	u.last, u.ended, u.records, u.bytes = e.RBA, e.LRSN, u.records+1, u.bytes+int64(e.StoredBytes)
	switch e.Type {
	case logmgr.TypeChange, logmgr.TypeCompensation:
		u.owners.add(int(e.RM))
		if set := e.pageSet(); set != noPageSet {
			u.pageSets.add(set)
		}
	case logmgr.TypePrepare:
		u.outcome, u.xid = inDoubt, append(u.xid[:0], e.Data...)
	case logmgr.TypeCommit:
		u.outcome = committed
	case logmgr.TypeBackedOut:
		u.outcome = backedOut
	case logmgr.TypeShunt, logmgr.TypeShunted:
		u.shunted = true
	}
	return u
}

func (us *units) begin(urid rba.RBA, e *entry) (u *unit) {
	if n := len(us.spare) - 1; n >= 0 {
		u, us.spare = us.spare[n], us.spare[:n]
	} else {
		u = new(unit)
	}
	*u = unit{urid: urid, last: e.RBA, began: e.LRSN, ended: e.LRSN, outcome: inFlight, partial: urid != e.RBA, xid: u.xid[:0]}
	us.open[urid] = u
	return u
}

// adopt learns from a checkpoint of the units that began, or were prepared, before the first record read.
func (us *units) adopt(e *entry, k logmgr.CheckpointRecord) {
	for urid, xid := range k.Units {
		u := us.open[urid]
		if u == nil && urid < e.log.first && k.From >= e.log.first && !us.endedPartial[urid] {
			u = us.begin(urid, e)
		}
		if u != nil && xid != "" {
			u.outcome, u.xid = inDoubt, append(u.xid[:0], xid...)
		}
	}
}

func (us *units) end(u *unit) {
	delete(us.open, u.urid)
	if u.partial {
		us.endedPartial[u.urid] = true
	}
	us.spare = append(us.spare, u)
}

func (us *units) markPartial() {
	for _, u := range us.open {
		u.partial = true
	}
}

// remaining returns the open units, oldest first.
func (us *units) remaining() []*unit {
	return slices.SortedFunc(maps.Values(us.open), func(a, b *unit) int { return cmp.Compare(a.urid, b.urid) })
}
