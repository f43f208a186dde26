// Package format defines the bytes of blocks and records. docs/format.md describes them.
package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"example.com/reclog/rba"
)

// The sizes of a block and its parts.
const (
	BlockBytes       = 4096
	BlockHeaderBytes = 40
	PayloadBytes     = BlockBytes - BlockHeaderBytes
)

// Version is the format version that blocks and the bootstrap data set carry.
const Version = 1

// ErrVersion means that a newer reclog wrote a file. That is not damage, so nothing may mend it or pass it over.
var ErrVersion = errors.New("logmgr: unknown format version")

// CheckVersion refuses any version but this one.
func CheckVersion(what string, version byte) error {
	if version == Version {
		return nil
	}
	return fmt.Errorf("%w: the %s has version %d, and this reclog reads version %d", ErrVersion, what, version, Version)
}

// A LogID is a log's identity, drawn at random when it is created.
type LogID uint64

func (id LogID) String() string { return fmt.Sprintf("%016X", uint64(id)) }

// An Epoch names the stretch of log written between two crashes. It is drawn at random, so that two
// histories of one log never share one.
type Epoch uint32

// A BlockHeader is the decoded head of a block.
type BlockHeader struct {
	Log     LogID
	RBA     rba.RBA
	Durable rba.RBA  // all before this was durable when the block was sealed
	LRSN    rba.LRSN // of the last record that starts in or before the block
	Epoch   Epoch
	Width   rba.Width
	First   int // where the first record that starts in the block does so, or 0
	Used    int // where padding starts
}

// A Block is BlockBytes of log: a header, records and padding.
type Block []byte

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Checksum returns the CRC-32C of b.
func Checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// BlockAt returns the block that starts offset bytes into buf.
func BlockAt(buf []byte, offset int) Block { return buf[offset : offset+BlockBytes] }

// Seal pads the block, and writes its header and checksum.
func (b Block) Seal(h *BlockHeader) {
	clear(b[h.Used:])
	b[4], b[5] = Version, byte(h.Width)
	le.PutUint16(b[6:], uint16(h.Used))
	le.PutUint16(b[8:], uint16(h.First))
	le.PutUint16(b[10:], uint16((h.RBA-h.Durable)/BlockBytes))
	le.PutUint32(b[12:], uint32(h.Epoch))
	le.PutUint64(b[16:], uint64(h.Log))
	le.PutUint64(b[24:], uint64(h.RBA))
	le.PutUint64(b[32:], uint64(h.LRSN))
	le.PutUint32(b, Checksum(b[4:]))
}

// Header decodes the header, which means something only if Check passes.
func (b Block) Header() BlockHeader {
	at := rba.RBA(le.Uint64(b[24:]))
	return BlockHeader{
		Width:   rba.Width(b[5]),
		Used:    int(le.Uint16(b[6:])),
		First:   int(le.Uint16(b[8:])),
		Durable: at - min(at, rba.RBA(le.Uint16(b[10:]))*BlockBytes),
		Epoch:   Epoch(le.Uint32(b[12:])),
		Log:     LogID(le.Uint64(b[16:])),
		RBA:     at,
		LRSN:    rba.LRSN(le.Uint64(b[32:])),
	}
}

// Why a block is not the one that was wanted.
var (
	ErrBlank     = errors.New("the block is blank")
	ErrForeign   = errors.New("the block is garbled or another log's")
	ErrMisplaced = errors.New("the block belongs at another RBA")
	ErrChecksum  = errors.New("the checksum does not match")
	ErrMalformed = errors.New("the block is malformed")
)

// Check returns nil if b is a sound block of this log at this RBA.
func (b Block) Check(log LogID, at rba.RBA) error {
	h := b.Header()
	switch {
	case h == BlockHeader{}:
		return ErrBlank
	case h.Log != log:
		return ErrForeign
	case h.RBA != at:
		return ErrMisplaced
	case le.Uint32(b) != Checksum(b[4:]):
		return ErrChecksum
	case b[4] != Version, !h.Width.Valid(), h.Used < BlockHeaderBytes, h.Used > BlockBytes,
		h.First != 0 && (h.First < BlockHeaderBytes || h.First >= h.Used):
		return ErrMalformed
	}
	return nil
}

// Floor returns the start of the block that holds at.
func Floor(at rba.RBA) rba.RBA { return at &^ (BlockBytes - 1) }

// Ceil returns the first block boundary at or after at.
func Ceil(at rba.RBA) rba.RBA { return Floor(at + BlockBytes - 1) }
