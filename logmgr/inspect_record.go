package logmgr

import (
	"example.com/reclog/checkpoint"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
)

// UndoDepth places a change or a compensation in its unit's stack of undo operations. For a change that has an undo it
// is the depth of that, counting from 1. For a compensation it is the depth that is left: all deeper ones are undone.
func (r *Record) UndoDepth() int {
	var step unit.Step
	if step.Parse(r.Data) != nil {
		return 0
	}
	return step.Depth
}

// A CheckpointRecord is what a record of [TypeCheckpoint] says.
type CheckpointRecord struct {
	From      rba.RBA  // restart reads on from here
	Resources []string // as in [Map]
	// Units were open at some time after From. Each URID gives the unit's xid, or "" if it was not prepared.
	Units map[rba.RBA]string
}

// Checkpoint decodes a checkpoint record. For any other, ok is false.
func (r *Record) Checkpoint() (_ CheckpointRecord, ok bool) {
	if r.Type != TypeCheckpoint {
		return CheckpointRecord{}, false
	}
	k, err := checkpoint.Decode(r.Data)
	if err != nil {
		return CheckpointRecord{}, false
	}
	units := make(map[rba.RBA]string, len(k.Units))
	for _, u := range k.Units {
		units[u.URID] = u.XID
	}
	return CheckpointRecord{k.From, k.Resources, units}, true
}
