// Package shunt decides which long units of recovery move forward in the log, and in what form. A shunt copies
// only what backout needs, so that the unit's original records can be overwritten and restart need not go back
// to them. Package logmgr does this by itself; a program has no need to call it.
package shunt

import (
	"encoding/binary"
	"iter"

	"example.com/reclog/internal/format"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
)

// Every is the number of checkpoints from a unit's beginning, or its last shunt, to its next.
const Every = 3

// Due reports whether a checkpoint shunts a unit, which has counted that checkpoint. A unit that holds the log
// before crowded is shunted early, since nothing else could free the ring.
func Due(u *unit.State, crowded rba.RBA) bool {
	return u.Status != unit.InBackout && (u.Checkpoints >= Every || u.Hold() < crowded)
}

// Cost bounds the log space that shunting a unit takes.
func Cost(u *unit.State) int64 { return u.Cost + Overhead }

// Overhead is the part of Cost that does not depend on the unit's size.
const Overhead = 192

// recordBytes is the size at which a record of copies is closed.
const recordBytes = 12 << 10

// An Op is an undo operation, with its place in its unit's stack.
type Op struct {
	Depth int
	RM    format.RM
	Bytes []byte
}

// A Packer gathers undo operations, from the top of a stack down, into the data of shunt records.
type Packer struct {
	data []byte
	cost int64
}

// Add adds the next operation, and reports whether the record is now full.
func (p *Packer) Add(op Op) (full bool) {
	if len(p.data) == 0 {
		p.data = binary.AppendUvarint(p.data, uint64(op.Depth))
	}
	p.data = append(binary.AppendUvarint(append(p.data, byte(op.RM)), uint64(len(op.Bytes))), op.Bytes...)
	p.cost += unit.OpCost(op.Bytes)
	return len(p.data) >= recordBytes
}

// Take returns the record so far, which is valid until the next Add, and how much of Cost it stands for.
func (p *Packer) Take() (data []byte, cost int64) {
	data, cost, p.data, p.cost = p.data, p.cost, p.data[:0], 0
	return data, cost
}

// Unpack yields the operations in a shunt record, which refer to data.
func Unpack(data []byte) iter.Seq2[Op, error] {
	return func(yield func(Op, error) bool) {
		depth, n := binary.Uvarint(data)
		for data = data[max(n, 0):]; len(data) > 0; depth-- {
			size, m := binary.Uvarint(data[1:])
			if n <= 0 || m <= 0 || int(depth) <= 0 || size > uint64(len(data)-1-m) {
				yield(Op{}, format.ErrRecord)
				return
			}
			end := 1 + m + int(size)
			if !yield(Op{int(depth), format.RM(data[0]), data[1+m : end : end]}, nil) {
				return
			}
			data = data[end:]
		}
	}
}
