package bsds

import (
	"slices"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// Limits on the state of recovery.
const (
	ResourcesMax         = 250
	ResourceNameBytesMax = 48
	CheckpointsKept      = 10
)

// Recovery is where restart begins for the log's resources.
type Recovery struct {
	LogLoad     int
	Resources   []Resource   // by resource manager, from the first
	Checkpoints []Checkpoint // the latest few, oldest first
	Restart     rba.RBA      // restart needs the log from here, if there are resources
	Recovering  bool         // a restart has begun to redo, and not finished
}

// A Resource is something that the log protects.
type Resource struct {
	Name  string
	Born  rba.LRSN // none of its changes is this old
	Saved rba.LRSN // as of when it saved its state, at the last checkpoint that changed this

	Imaged bool // it can be backed up, so no backup may leave it out
}

// A Checkpoint is a place from which restart can begin.
type Checkpoint struct {
	From   rba.RBA
	Record rba.RBA // 0 if no unit was open and no record was written
	Time   rba.LRSN
}

// Code codes the resource.
func (r *Resource) Code(c *format.Coder) {
	c.Text(&r.Name)
	format.Number(c, &r.Born)
	format.Number(c, &r.Saved)
	c.Flag(&r.Imaged)
}

// Code codes the checkpoint.
func (k *Checkpoint) Code(c *format.Coder) {
	format.Number(c, &k.From)
	format.Number(c, &k.Record)
	format.Number(c, &k.Time)
}

// RM returns the resource manager of the named resource.
func (r *Recovery) RM(name string) (format.RM, bool) {
	i := slices.IndexFunc(r.Resources, func(r Resource) bool { return r.Name == name })
	return format.FirstResource + format.RM(i), i >= 0
}

// LastCheckpoint returns where restart begins.
func (r *Recovery) LastCheckpoint() Checkpoint {
	if len(r.Checkpoints) == 0 {
		return Checkpoint{From: r.Restart}
	}
	return r.Checkpoints[len(r.Checkpoints)-1]
}

// MarkIf returns what the mark would be if restart needed the log from this RBA.
func (s *State) MarkIf(restart rba.RBA) rba.RBA {
	mark := s.leastHold(s.Unreleased)
	if len(s.Resources) > 0 {
		mark = min(mark, restart)
	}
	for _, b := range s.Backups {
		mark = min(mark, b.Hold)
	}
	return max(s.Mark, mark)
}

// Frees reports whether a data set or archive that is held now would not be, if restart needed the log from this RBA.
func (s *State) Frees(restart rba.RBA) bool { return s.StartOf(s.MarkIf(restart)) > s.Mark }

// StartOf returns the start of the data set that holds at, or no later than that if it is not in the ring.
func (s *State) StartOf(at rba.RBA) rba.RBA {
	if d, ok := s.Find(at); ok {
		return d.Range.Start
	}
	if at == s.Assigned().End {
		return at
	}
	return at - min(at, rba.RBA(s.DataSetBytes))
}
