package bsds

import (
	"path/filepath"
	"slices"
	"time"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// ArchivesMax is the most archives that the catalogue holds.
const ArchivesMax = 1000

// ArchiveFolder is where each copy of a log keeps its archives, unless told otherwise.
const ArchiveFolder = "archive"

// Archiving is the settings for offload and retention. Package archive describes them.
type Archiving struct {
	Off          bool
	To           Destinations
	MaxArchives  int
	KeepFor      time.Duration
	HistoryBytes int64
	Every        time.Duration
}

// Destinations are where archives go: URLs, or paths that are relative if inside the primary directory. An empty
// first stands for a folder in each copy of the log, and an empty second for none.
type Destinations [2]string

// IsInside reports whether a stored path or destination goes wherever the primary directory does.
func IsInside(stored string) bool {
	return stored == "" || filepath.IsLocal(stored) && !format.IsURL(stored)
}

// An Archive is an offloaded data set.
type Archive struct {
	Range rba.Range
	Bytes int64
	LRSN  rba.LRSN // of its last record
}

// A Catalog says what has been archived.
type Catalog struct {
	// Kept is what the archives hold, with no gap. All before it has expired, and all after is in the ring.
	Kept rba.Range
	// Archives are the newest of them. Any before are found by their names.
	Archives []Archive
	Litter   bool // archives that have expired may remain to be deleted
	Uneven   bool // an archive may be missing from one of its destinations
}

// Expire lets go of the archives before this RBA, which ends one or lies beyond them all.
func (c *Catalog) Expire(before rba.RBA) {
	if before > c.Kept.Start {
		c.Litter = c.Litter || !c.Kept.Empty()
		c.Kept = rba.Range{Start: before, End: max(c.Kept.End, before)}
		c.Archives = slices.DeleteFunc(c.Archives, func(a Archive) bool { return a.Range.End <= before })
	}
}

// Uncatalogued returns what is held by the archives that are found only by name.
func (c *Catalog) Uncatalogued() rba.Range {
	if len(c.Archives) == 0 {
		return c.Kept
	}
	return rba.Range{Start: c.Kept.Start, End: c.Archives[0].Range.Start}
}

// An Era is a stretch of the log with one identity and one set of destinations.
type Era struct {
	ID       format.LogID
	End      rba.RBA // blocks before this carry ID
	Archived rba.RBA // archives before this are named for ID, and are in To
	To       Destinations
	Shared   bool // what is outside the log's directory is another log's, to be read and no more
}

// Era returns the era of the archive that holds at.
func (s *State) Era(at rba.RBA) Era {
	if i := slices.IndexFunc(s.Ancestors, func(e Era) bool { return at < e.Archived }); i >= 0 {
		return s.Ancestors[i]
	}
	return s.CurrentEra()
}

// CurrentEra returns the era in which archives are being made.
func (s *State) CurrentEra() Era { return Era{ID: s.ID, To: s.Archiving.To} }

// EndEra comes before a change of identity or destinations. The log must end at Durable if the identity changes.
func (s *State) EndEra() {
	s.Ancestors = append(s.Ancestors, Era{ID: s.ID, End: s.Durable, Archived: s.Kept.End, To: s.Archiving.To})
}

// Disown gives up all that is outside the log's directory, as a copy must.
func (s *State) Disown() {
	for i := range s.Ancestors {
		s.Ancestors[i].Shared = true
	}
	for i, to := range s.Archiving.To {
		if !IsInside(to) {
			s.Archiving.To[i] = ""
		}
	}
}

// ReachesOutside reports whether the log writes or deletes anything outside its primary directory.
func (s *State) ReachesOutside() bool {
	outside := func(e Era) bool { return !e.Shared && (!IsInside(e.To[0]) || !IsInside(e.To[1])) }
	return !IsInside(s.Mirror) || outside(s.CurrentEra()) || slices.ContainsFunc(s.Ancestors, outside)
}

// Extent returns the RBAs that the archives and the ring stand for.
func (s *State) Extent() rba.Range {
	r := s.Assigned()
	return rba.Range{Start: min(r.Start, s.Kept.Start), End: r.End}
}

// Backlog returns the data sets that are full, given the durable end of the log, and await offload.
func (s *State) Backlog(durable rba.RBA) []DataSet {
	from := slices.IndexFunc(s.DataSets, func(d DataSet) bool { return d.Range.End > s.Kept.End })
	if s.Archiving.Off || from < 0 {
		return nil
	}
	waiting := s.DataSets[from:]
	if n := slices.IndexFunc(waiting, func(d DataSet) bool { return d.Range.End > durable }); n >= 0 {
		return waiting[:n]
	}
	return waiting
}

// Truncate ends the data set that holds at there, and moves those assigned after it up.
func (s *State) Truncate(at rba.RBA) {
	cut := rba.RBA(0)
	for i := range s.DataSets {
		r := &s.DataSets[i].Range
		if r.Contains(at) && r.Start < at {
			cut, r.End = r.End-at, at
		} else {
			r.Start, r.End = r.Start-cut, r.End-cut
		}
	}
}
