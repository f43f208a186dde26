// Package unit holds the state of a unit of recovery, and the bytes of the records that change it.
//
// A unit's undo operations form a stack, and each is known by its depth in it. A change pushes one, and a
// compensation record pops one. The top of the stack is a chain of change records, each of which points to the
// one below; the bottom, once the unit has been shunted, is the shunt's copies.
package unit

import (
	"encoding/binary"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A Status says how far a unit has got.
type Status uint8

// The statuses. Committing takes one record, so no unit is ever found in commit.
const (
	InFlight Status = iota
	InDoubt
	InBackout
)

// A State is all that is needed to end a unit, whatever its size.
type State struct {
	URID   rba.RBA
	Last   rba.RBA // its latest record, a shunt's copies aside
	Status Status
	XID    string // once prepared

	Depth int     // of the stack
	Top   rba.RBA // the change on top, if Depth > Shunt.Through
	Cost  int64   // the sum of OpCost over the stack
	Shunt Shunt

	Touched     uint64 // a bit for each resource that it has changed; beyond the 64th they share
	Checkpoints int    // seen since it began or was last shunted
}

// A Shunt locates the copies of the bottom of a unit's stack.
type Shunt struct {
	Began   rba.RBA   // the unit needs no record before this
	Records rba.Range // where its records lie, among others', deepest last
	Through int       // the depth up to which it still stands for the stack
}

// Hold returns the RBA from which the unit needs the log.
func (s *State) Hold() rba.RBA { return max(s.URID, s.Shunt.Began) }

// Touch takes account of a change to a resource.
func (s *State) Touch(rm format.RM) { s.Touched |= 1 << (rm % 64) }

// Touches reports whether the unit may have changed a resource.
func (s *State) Touches(rm format.RM) bool { return s.Touched&(1<<(rm%64)) != 0 }

// OpCost bounds the log space that an undo operation takes, as a compensation record or in a shunt.
func OpCost(op []byte) int64 { return Spread(len(op) + 56) }

// Spread bounds the log space that so many bytes of records take, with the block headers among them.
func Spread(bytes int) int64 { return int64(bytes + bytes/32) }

// A Step is the data of a change or a compensation record.
type Step struct {
	// For a change, Depth is that of its undo operation, and Below is the change under that. For a compensation
	// they are the depth and the top of what is left.
	Depth int
	Below rba.RBA
	Final bool // a compensation that is part of backing the whole unit out
	Op    []byte
	Undo  []byte // empty for a compensation, and for a change that is never undone
}

// HeadBytesMax bounds what AppendHead appends.
const HeadBytesMax = 3 * binary.MaxVarintLen64

// AppendHead appends what comes before Op and Undo.
func (st *Step) AppendHead(b []byte) []byte {
	depth := uint64(st.Depth) << 1
	if st.Final {
		depth |= 1
	}
	b = binary.AppendUvarint(binary.AppendUvarint(b, depth), uint64(st.Below))
	return binary.AppendUvarint(b, uint64(len(st.Op)))
}

// Parse decodes a step, which refers to data.
func (st *Step) Parse(data []byte) error {
	depth, a := binary.Uvarint(data)
	below, b := binary.Uvarint(data[max(a, 0):])
	size, c := binary.Uvarint(data[max(a, 0)+max(b, 0):])
	if a <= 0 || b <= 0 || c <= 0 || size > uint64(len(data)-a-b-c) {
		return format.ErrRecord
	}
	data = data[a+b+c:]
	st.Depth, st.Final, st.Below = int(depth>>1), depth&1 != 0, rba.RBA(below)
	st.Op, st.Undo = data[:size:size], data[size:]
	return nil
}

// Changed takes account of a change record.
func (s *State) Changed(at rba.RBA, st *Step) {
	if s.Last = at; len(st.Undo) > 0 {
		s.Depth, s.Top, s.Cost = st.Depth, at, s.Cost+OpCost(st.Undo)
	}
}

// Compensated takes account of a compensation record.
func (s *State) Compensated(at rba.RBA, st *Step) {
	s.Last, s.Depth, s.Top, s.Cost = at, st.Depth, st.Below, s.Cost-OpCost(st.Op)
	s.Shunt.Through = min(s.Shunt.Through, s.Depth)
	if st.Final {
		s.Status = InBackout
	}
}

// Prepared takes account of a prepare record.
func (s *State) Prepared(at rba.RBA, xid string) { s.Last, s.Status, s.XID = at, InDoubt, xid }

// Shunted takes account of the record that ends a shunt.
func (s *State) Shunted(at rba.RBA, shunt Shunt) { s.Last, s.Shunt, s.Checkpoints = at, shunt, 0 }

// Code codes a shunt, as the data of the record that ends it.
func (s *Shunt) Code(c *format.Coder) {
	format.Number(c, &s.Began)
	format.Number(c, &s.Records.Start)
	format.Number(c, &s.Records.End)
	format.Number(c, &s.Through)
}

// XIDBytesMax bounds the name under which a unit is prepared.
const XIDBytesMax = 256

// StateBytesMax bounds what Code appends, the XID aside.
const StateBytesMax = 110

// Code codes the state, for a checkpoint.
func (s *State) Code(c *format.Coder) {
	format.Number(c, &s.URID)
	format.Number(c, &s.Last)
	format.Number(c, &s.Status)
	c.Text(&s.XID)
	format.Number(c, &s.Depth)
	format.Number(c, &s.Top)
	format.Number(c, &s.Cost)
	s.Shunt.Code(c)
	format.Number(c, &s.Touched)
	format.Number(c, &s.Checkpoints)
}
