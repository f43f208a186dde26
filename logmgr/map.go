package logmgr

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/reclog/compress"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
)

// A Map describes a log: its settings, its data sets and what holds it.
type Map struct {
	ID          string          `json:"id"`
	State       string          `json:"state"` // "closed"; "open": running or crashed; or "detached": archives or a file
	RBABytes    int             `json:"rba_bytes"`
	DataSetSize int64           `json:"data_set_size"`
	Copies      []CopyStatus    `json:"copies"`
	Bounds      Bounds          `json:"bounds"`
	Released    rba.RBA         `json:"released"`
	Holds       []Hold          `json:"holds"`
	DataSets    []DataSetStatus `json:"data_sets"` // by number

	Compression  compress.Mode   `json:"compression"`
	Archiving    bool            `json:"archiving"`
	Destinations []string        `json:"destinations"`
	Archived     rba.RBA         `json:"archived"` // the log before this has been offloaded, or has expired
	Oldest       rba.RBA         `json:"oldest"`   // the start of what is on disk, in archives or the ring
	MaxArchives  int             `json:"max_archives"`
	Archives     []ArchiveStatus `json:"archives"` // the catalogue, oldest first

	LogLoad     int                `json:"log_load"`
	Resources   []string           `json:"resources"`
	Checkpoints []CheckpointStatus `json:"checkpoints"` // the latest ten, oldest first
	Backups     []BackupStatus     `json:"backups"`
	BackupsKept int                `json:"backups_kept"`
	BackupEvery time.Duration      `json:"backup_every_ns"` // 0 for never
	Mark        rba.RBA            `json:"mark"`            // the low-water mark
	HeldBy      string             `json:"held_by"`         // what keeps it there
}

// A CheckpointStatus describes one checkpoint.
type CheckpointStatus struct {
	RBA  rba.RBA   `json:"rba"` // restart reads on from here
	Time time.Time `json:"time"`
}

// An ArchiveStatus describes one archive.
type ArchiveStatus struct {
	Name     string    `json:"name"`
	Range    rba.Range `json:"range"`
	Bytes    int64     `json:"bytes"`
	LastTime time.Time `json:"last_time"`
}

// A CopyStatus describes one of a log's directories.
type CopyStatus struct {
	Dir     string `json:"dir"`
	Retired bool   `json:"retired"`
}

// A DataSetStatus describes one data set of the ring.
type DataSetStatus struct {
	Number    int       `json:"number"`
	Name      string    `json:"name"`
	Range     rba.Range `json:"range"` // what it holds of the log
	FirstTime time.Time `json:"first_time,omitzero"`
	LastTime  time.Time `json:"last_time,omitzero"`
	Status    string    `json:"status"`               // NEW, REUSABLE, NOT REUSABLE, or TRUNCATED: ended early, and not reusable
	Current   bool      `json:"current"`              // the log ends in it
	StoppedIn string    `json:"stopped_in,omitempty"` // the directory whose copy of it is STOPPED, after a failure there
}

// Map describes the log as it is now. It reads two blocks of each data set, for their times.
func (l *Log) Map() Map {
	return describe(l.source, l.ring.Boot.Paths(), l.Bounds())
}

func describe(src *scan.Source, paths bsds.Paths, bounds Bounds) Map {
	s := src.State()
	m := Map{
		ID: s.ID.String(), State: "open", RBABytes: int(s.Width), DataSetSize: s.DataSetBytes,
		Copies: copies(s, paths),
		Bounds: bounds, Released: s.Released, Holds: holds(s),
		Compression: s.Compression, Archiving: !s.Archiving.Off, Destinations: src.Shelf.Names(s),
		Archived: s.Kept.End, Oldest: s.Extent().Start, MaxArchives: s.Archiving.MaxArchives, Archives: []ArchiveStatus{},
		LogLoad: s.LogLoad, Resources: []string{}, Checkpoints: []CheckpointStatus{}, Mark: s.Mark, HeldBy: s.Holder(), Backups: backups(s),
		BackupsKept: s.BackupsKept, BackupEvery: s.BackupEvery,
	}
	for _, r := range s.Resources {
		m.Resources = append(m.Resources, r.Name)
	}
	for _, k := range s.Checkpoints {
		m.Checkpoints = append(m.Checkpoints, CheckpointStatus{k.From, k.Time.Time()})
	}
	for _, a := range s.Archives {
		m.Archives = append(m.Archives, ArchiveStatus{format.ArchiveName(s.Era(a.Range.Start).ID, a.Range), a.Range, a.Bytes, a.LRSN.Time()})
	}
	if s.Phase == bsds.Closed {
		m.State = "closed"
	}
	var stoppedIn string
	for _, c := range m.Copies {
		if c.Retired {
			stoppedIn = c.Dir
		}
	}
	end := min(bounds.Durable, s.Assigned().End-1)
	for _, d := range s.DataSets {
		ds := DataSetStatus{Number: int(d.Number), Name: d.Name(), Status: "REUSABLE", Current: d.Range.Contains(end), StoppedIn: stoppedIn}
		if ds.Current || d.Range.Start < bounds.Durable {
			ds.Range = d.Range.Intersect(rba.Range{End: bounds.Durable})
		}
		switch {
		case !s.Reusable(d) && d.Range.Bytes() < s.DataSetBytes:
			ds.Status = "TRUNCATED"
		case ds.Current, !ds.Range.Empty() && !s.Reusable(d):
			ds.Status = "NOT REUSABLE"
		case ds.Range.Empty() && d.Written == 0:
			ds.Status = "NEW"
		}
		if !ds.Range.Empty() {
			ds.FirstTime, ds.LastTime = blockTime(src, ds.Range.Start), blockTime(src, ds.Range.End-format.BlockBytes)
		}
		m.DataSets = append(m.DataSets, ds)
	}
	slices.SortFunc(m.DataSets, func(a, b DataSetStatus) int { return cmp.Compare(a.Number, b.Number) })
	return m
}

func blockTime(src *scan.Source, at rba.RBA) time.Time {
	h, err := src.BlockHeader(context.Background(), at)
	if err != nil {
		return time.Time{}
	}
	return h.LRSN.Time()
}
