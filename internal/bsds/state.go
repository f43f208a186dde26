// Package bsds keeps the bootstrap data set: the small, twice-written record of what a log is and where
// its parts are.
package bsds

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"example.com/reclog/compress"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// Limits on what a state may hold. Together they keep it within a slot.
const (
	DataSetsMin      = 2
	DataSetsMax      = 310
	DataSetBytesMin  = 64 << 10
	DataSetBytesMax  = 4 << 30
	HoldsMax         = 1000
	HoldNameBytesMax = 100
)

// A Copy is one of a log's two directories.
type Copy uint8

// The copies. NoCopy stands for neither.
const (
	NoCopy Copy = iota
	Primary
	Mirror
)

// Other returns the copy that c is not.
func (c Copy) Other() Copy { return Primary + Mirror - c }

// A Phase says what the last writer was doing.
type Phase uint8

// The phases.
const (
	Creating Phase = iota // nothing was ever acknowledged, so this counts as no log
	Open                  // running, or crashed: the end lies at or beyond Durable
	Closed                // the end is Durable
)

// A State is one version of the bootstrap data set. Once published it never changes.
type State struct {
	Sequence    uint64 // rises with each update
	ID          format.LogID
	Former      format.LogID // the identity before a reset, until the log is next opened
	Phase       Phase
	Width       rba.Width
	Compression compress.Mode
	Archiving   Archiving

	Owner   string // the primary directory's canonical path, by which a copy is told from a move
	Mirror  string // relative if inside the primary directory; empty for single logging
	Retired Copy

	DataSetBytes int64
	DataSets     []DataSet // in the order of their RBAs, which is also the order of reuse
	Catalog
	Ancestors []Era // the eras before this one, oldest first

	Epoch      format.Epoch
	EpochStart rba.RBA
	Durable    rba.RBA  // a block boundary before which the log is known to be durable
	LRSN       rba.LRSN // at least that of each record before Durable

	Released   rba.RBA // as the user gave it
	Unreleased rba.RBA // no plain record starts between Released and this
	Pending    bool    // an unreleased plain record may exist. If none does, Unreleased follows the log
	Holds      []Hold  // by name
	Mark       rba.RBA // the low-water mark: nothing before it is needed. It never falls

	Recovery
	BackingUp
}

// A DataSet is one file of the ring, in each copy.
type DataSet struct {
	Number  uint16
	Range   rba.Range // the RBAs that it is assigned; empty before its first use
	Written int64     // how much of the file earlier laps wrote through
}

// Name returns the name of the data set's file.
func (d DataSet) Name() string { return fmt.Sprintf("%s%03d", dataSetPrefix, d.Number) }

// A Hold keeps the log from an RBA on.
type Hold struct {
	Name string
	RBA  rba.RBA
}

// Clone returns a state that may be changed.
func (s *State) Clone() *State {
	c := *s
	c.DataSets, c.Ancestors, c.Holds = slices.Clone(s.DataSets), slices.Clone(s.Ancestors), slices.Clone(s.Holds)
	c.Archives, c.Resources, c.Checkpoints = slices.Clone(s.Archives), slices.Clone(s.Resources), slices.Clone(s.Checkpoints)
	c.Backups = slices.Clone(s.Backups)
	return &c
}

var bothCopies = []Copy{Primary, Mirror}

// Copies returns the copies in service. The caller must not change the slice.
func (s *State) Copies() []Copy {
	switch {
	case s.Mirror == "" || s.Retired == Mirror:
		return bothCopies[:1]
	case s.Retired == Primary:
		return bothCopies[1:]
	}
	return bothCopies
}

// Find returns the data set that is assigned at.
func (s *State) Find(at rba.RBA) (DataSet, bool) {
	i := sort.Search(len(s.DataSets), func(i int) bool { return s.DataSets[i].Range.End > at })
	if i == len(s.DataSets) || !s.DataSets[i].Range.Contains(at) {
		return DataSet{}, false
	}
	return s.DataSets[i], true
}

// Assigned returns the RBAs that the ring's data sets stand for.
func (s *State) Assigned() rba.Range {
	oldest := slices.IndexFunc(s.DataSets, func(d DataSet) bool { return !d.Range.Empty() })
	return rba.Range{Start: s.DataSets[oldest].Range.Start, End: s.DataSets[len(s.DataSets)-1].Range.End}
}

// Reusable reports whether d has been archived or, with archiving off, holds nothing that is needed.
func (s *State) Reusable(d DataSet) bool {
	return d.Range.End <= s.Kept.End || s.Archiving.Off && d.Range.End <= s.Mark
}

// Limit returns how far the log can grow without overwriting anything that is needed.
func (s *State) Limit() rba.RBA {
	free := sort.Search(len(s.DataSets), func(i int) bool { return !s.Reusable(s.DataSets[i]) })
	end := s.Assigned().End
	return end + min(rba.RBA(free)*rba.RBA(s.DataSetBytes), format.Floor(^end))
}

// AssignNext gives the oldest data set the RBAs after the newest's, if it is reusable.
func (s *State) AssignNext() bool {
	d, end := s.DataSets[0], s.Assigned().End
	if !s.Reusable(d) {
		return false
	}
	d.Written = max(d.Written, d.Range.Bytes())
	d.Range = rba.Range{Start: end, End: end + rba.RBA(s.DataSetBytes)}
	s.DataSets = append(s.DataSets[1:], d)
	return true
}

// First returns the RBA from which plain records may be read.
func (s *State) First() rba.RBA { return s.leastHold(s.Released) }

func (s *State) leastHold(at rba.RBA) rba.RBA {
	for _, h := range s.Holds {
		at = min(at, h.RBA)
	}
	return at
}

// Holder names what keeps the mark where it is.
func (s *State) Holder() string {
	if len(s.Backups) > 0 && s.Backups[0].Hold < min(s.Restart, s.leastHold(s.Unreleased)) {
		return fmt.Sprintf("%s, from RBA %v", cmp.Or(s.Backups[0].Name, "the resources, until their first backup"), s.Backups[0].Hold)
	}
	if len(s.Resources) > 0 && s.Restart < s.leastHold(s.Unreleased) {
		return fmt.Sprintf("restart, for the last checkpoint or an open unit, from RBA %v", s.Restart)
	}
	for _, h := range s.Holds {
		if h.RBA < s.Unreleased && h.RBA == s.leastHold(h.RBA) {
			return fmt.Sprintf("hold %q at RBA %v", h.Name, h.RBA)
		}
	}
	return fmt.Sprintf("unreleased records from RBA %v", s.Unreleased)
}

// FindHold returns where the named hold is, or would go, in Holds.
func (s *State) FindHold(name string) (int, bool) {
	return slices.BinarySearchFunc(s.Holds, name, func(h Hold, name string) int { return cmp.Compare(h.Name, name) })
}

// settle derives the mark from all that holds the log, and drops what no longer applies.
func (s *State) settle() {
	s.Mark = s.MarkIf(s.Restart)
	s.Uneven = s.Uneven || s.Retired != NoCopy
	if start := s.Assigned().Start; s.Kept.End < start { // the ring has wrapped with archiving off
		s.Expire(start)
		s.Litter = s.Litter || len(s.Ancestors) > 0
	}
	// An era may have left one archive more than it catalogued, so it lasts until that has expired too.
	for len(s.Ancestors) > 0 && !s.Litter && !s.Uneven && s.Ancestors[0].End <= s.Extent().Start && s.Ancestors[0].Archived < s.Kept.Start {
		s.Ancestors = s.Ancestors[1:]
	}
}

// SameLog reports whether two states are of one log, which may be in the middle of a reset.
func (s *State) SameLog(o *State) bool { return s.ID == o.ID || s.Former == o.ID || o.Former == s.ID }
