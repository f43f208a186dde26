package logmgr

import (
	"context"
	"time"

	"example.com/reclog/compress"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// Health is what a monitor asks of a log: how near it is to each of its limits, and what is failing.
type Health struct {
	ID          string        `json:"id"`
	Copies      []CopyStatus  `json:"copies"`
	Compression compress.Mode `json:"compression"`
	Suspended   bool          `json:"suspended"`
	Failure     string        `json:"failure,omitempty"` // why every call fails until the log is reopened

	DataSets  int     `json:"data_sets"`
	RingBytes int64   `json:"ring_bytes"`
	FreeBytes int64   `json:"free_bytes"` // what may be appended before an offload or a release must make room
	Mark      rba.RBA `json:"mark"`       // the low-water mark
	HeldBy    string  `json:"held_by"`

	Archiving      bool      `json:"archiving"`
	Archives       int       `json:"archives"`                  // in the catalogue
	Backlog        int       `json:"backlog"`                   // full data sets that await offload
	BacklogSince   time.Time `json:"backlog_since,omitzero"`    // when the oldest of them filled
	OffloadFailure string    `json:"offload_failure,omitempty"` // why the last attempt failed

	OpenUnits   int       `json:"open_units"` // that have logged something, those in doubt included
	OldestUnit  rba.RBA   `json:"oldest_unit,omitzero"`
	OldestSince time.Time `json:"oldest_since,omitzero"`
	Checkpoint  time.Time `json:"checkpoint,omitzero"` // the time of the last

	End      rba.RBA   `json:"end"`
	RBABytes rba.Width `json:"rba_bytes"`
}

// lookUpTime bounds a read that Health makes, which may be from a distant archive.
const lookUpTime = time.Second

// Health describes the log as it is now. It waits for no write and no unit, and reads at most two blocks, so it
// suits a monitor better than [Log.Map] and [Log.Units] do.
func (l *Log) Health() Health {
	s, p, c, paths := l.state(), l.writer.Position(), l.writer.Condition(), l.ring.Boot.Paths()
	backlog := l.offloader.Backlog(s, p.Durable)
	h := Health{
		ID: s.ID.String(), Copies: copies(s, paths), Compression: s.Compression, Suspended: c.Suspended, Failure: textOf(c.Failure),
		DataSets: len(s.DataSets), RingBytes: int64(len(s.DataSets)) * s.DataSetBytes, FreeBytes: c.Room, Mark: s.Mark, HeldBy: s.Holder(),
		Archiving: !s.Archiving.Off, Archives: len(s.Archives), Backlog: len(backlog), OffloadFailure: textOf(c.Stalled),
		Checkpoint: timeOf(s.LastCheckpoint().Time), End: p.Next, RBABytes: s.Width,
	}
	if len(backlog) > 0 {
		h.BacklogSince = blockTime(l.source, backlog[0].Range.End-format.BlockBytes)
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookUpTime)
	defer cancel()
	open, oldest, began := l.units.Oldest(ctx)
	h.OpenUnits, h.OldestUnit, h.OldestSince = open, oldest, timeOf(began)
	return h
}

func copies(s *bsds.State, paths bsds.Paths) []CopyStatus {
	all := []CopyStatus{{paths[bsds.Primary], s.Retired == bsds.Primary}}
	if s.Mirror != "" {
		all = append(all, CopyStatus{paths[bsds.Mirror], s.Retired == bsds.Mirror})
	}
	return all
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func timeOf(l rba.LRSN) time.Time {
	if l == 0 {
		return time.Time{}
	}
	return l.Time()
}
