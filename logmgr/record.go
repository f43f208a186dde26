package logmgr

import (
	"strconv"

	"example.com/reclog/checkpoint"
	"example.com/reclog/compress"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/scan"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
)

// A Record is one entry of the log.
type Record struct {
	RBA  rba.RBA
	LRSN rba.LRSN
	URID rba.RBA // the RBA of the first record of its unit of recovery, or 0
	Type RecordType
	RM   ResourceManager
	// Codec and StoredBytes say how the data is kept in the log. Data has been expanded.
	Codec       compress.Codec
	StoredBytes uint32
	Data        []byte
}

// Ops returns the operation that a change or a compensation applied and, for a change, the one that undoes it. They
// are parts of Data. For any other record, ok is false.
func (r *Record) Ops() (op, undo []byte, ok bool) {
	var step unit.Step
	if r.Type != TypeChange && r.Type != TypeCompensation || step.Parse(r.Data) != nil {
		return nil, nil, false
	}
	return step.Op, step.Undo, true
}

// A RecordType says what a record is for.
type RecordType uint8

// The types of record. Those from TypeChange to TypeShunted belong to a unit.
const (
	TypePlain        = RecordType(format.Plain)        // made by Append, AppendBatch or Write
	TypeChange       = RecordType(format.Change)       // see [Record.Ops]
	TypeCompensation = RecordType(format.Compensation) // an undo operation, as rollback applied it
	TypePrepare      = RecordType(format.Prepare)      // its Data is the xid
	TypeCommit       = RecordType(format.Commit)
	TypeBackedOut    = RecordType(format.BackedOut)
	TypeShunt        = RecordType(format.Shunt)   // copies of a long unit's undo operations
	TypeShunted      = RecordType(format.Shunted) // the end of those copies
	TypeCheckpoint   = RecordType(format.Checkpoint)
	TypeControl      = RecordType(format.Control)   // see [Describer]
	TypeStructure    = RecordType(format.Structure) // see [Shared]
)

var typeNames = [...]string{
	TypePlain: "PLAIN", TypeChange: "CHANGE", TypeCompensation: "COMPENSATION", TypePrepare: "PREPARE",
	TypeCommit: "COMMIT", TypeBackedOut: "BACKOUT", TypeShunt: "SHUNT", TypeShunted: "SHUNTED", TypeCheckpoint: "CHECKPOINT",
	TypeControl: "CONTROL", TypeStructure: "STRUCTURE",
}

func (t RecordType) String() string {
	if t != 0 && int(t) < len(typeNames) {
		return typeNames[t]
	}
	return "TYPE" + strconv.Itoa(int(t))
}

// A ResourceManager is the component that wrote a record.
type ResourceManager uint8

// The resource managers. From RMFirstResource on they are the resources, in the order of [Map].Resources.
const (
	RMRecovery      = ResourceManager(format.Recovery)    // ends, shunts and checkpoints units
	RMApplication   = ResourceManager(format.Application) // writes plain records
	RMFirstResource = ResourceManager(format.FirstResource)
)

func (rm ResourceManager) String() string {
	switch rm {
	case RMRecovery:
		return "RECOVERY"
	case RMApplication:
		return "APPLICATION"
	}
	return "RM" + strconv.Itoa(int(rm))
}

func current(c *scan.Cursor, data []byte) Record {
	return Record{RBA: c.RBA, LRSN: c.LRSN, URID: c.URID, Type: RecordType(c.Type), RM: ResourceManager(c.RM), Codec: c.Codec, StoredBytes: uint32(c.Length), Data: data}
}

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
