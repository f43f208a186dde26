package bsds

import (
	"errors"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// ErrDead is the fault of a block that a crash left beyond the end of the log.
var ErrDead = errors.New("the block is from a tail that restart abandoned")

// Check returns nil if b is the block that belongs at this RBA.
//
// Only the current epoch need be known. Dead blocks lie within one write of its start, and the restart that
// ends it first checks that stretch in each copy.
func (s *State) Check(b format.Block, at rba.RBA) error {
	if err := b.Check(s.IDAt(at), at); err != nil {
		return err
	}
	if at >= s.EpochStart && b.Header().Epoch != s.Epoch {
		return ErrDead
	}
	return nil
}

// IDAt returns the identity that the block at an RBA carries.
func (s *State) IDAt(at rba.RBA) format.LogID {
	for i := range s.Ancestors {
		if at < s.Ancestors[i].End {
			return s.Ancestors[i].ID
		}
	}
	return s.ID
}

// Sound returns how many bytes at the start of buf are the blocks that belong from at on.
func (s *State) Sound(buf []byte, at rba.RBA) int {
	n := 0
	for n+format.BlockBytes <= len(buf) && s.Check(format.BlockAt(buf, n), at+rba.RBA(n)) == nil {
		n += format.BlockBytes
	}
	return n
}
