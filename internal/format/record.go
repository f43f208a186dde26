package format

import (
	"errors"

	"example.com/reclog/compress"
	"example.com/reclog/rba"
)

// RecordBytesMax is the most data that a caller may put in one record.
const RecordBytesMax = 128 << 20

// DataBytesMax is the most data that any record can have.
const DataBytesMax = lengthMask

// A Type says what a record is for.
type Type uint8

// The types. Those from Change to Shunted belong to a unit of recovery.
const (
	Plain        Type = 1 + iota // an application's own record
	Change                       // an operation, with the one that undoes it
	Compensation                 // an undo operation, as it is applied
	Prepare
	Commit
	BackedOut
	Shunt   // copies of undo operations
	Shunted // the end of a shunt
	Checkpoint
	Control   // what a resource says of itself at a checkpoint
	Structure // part of the backup of a shared structure
)

// An RM is a resource manager: the component that wrote a record.
type RM uint8

// The resource managers. From FirstResource on they are the log's resources, in the order in which it met them.
const (
	Recovery    RM = iota // writes the records that end, shunt and checkpoint units
	Application           // writes plain records
	FirstResource
)

// The first word of a record holds the length of its data, and flags.
const (
	lengthMask  = 1<<28 - 1
	flagInUnit  = 1 << 28
	flagBatched = 1 << 29
	codecShift  = 30

	fixedHeaderBytes = 14
	batchBytes       = 4
)

// A Header is the decoded head of a record. A header never spans blocks; the data after it may.
type Header struct {
	LRSN   rba.LRSN
	URID   rba.RBA // 0 outside a unit
	Length int     // of the data, as it is stored
	// BatchBlocks counts the blocks from the record's own through the last of its batch. It is 0 for a
	// record that stands alone.
	BatchBlocks uint32
	Type        Type
	RM          RM
	Codec       compress.Codec
}

// Bytes returns the size of the encoded header.
func (h *Header) Bytes(width rba.Width) int {
	n := fixedHeaderBytes
	if h.URID != 0 {
		n += int(width)
	}
	if h.BatchBlocks != 0 {
		n += batchBytes
	}
	return n
}

// Put encodes the header at the start of b, which must have room for it.
func (h *Header) Put(b []byte, width rba.Width) {
	word, rest := uint32(h.Length)|uint32(h.Codec)<<codecShift, b[fixedHeaderBytes:]
	if h.URID != 0 {
		word |= flagInUnit
		le.PutUint64(b[fixedHeaderBytes+width-8:], uint64(h.URID)<<(64-8*width)) // the LRSN then covers any excess
		rest = rest[width:]
	}
	if h.BatchBlocks != 0 {
		word |= flagBatched
		le.PutUint32(rest, h.BatchBlocks)
	}
	le.PutUint32(b, word)
	b[4], b[5] = byte(h.Type), byte(h.RM)
	le.PutUint64(b[6:], uint64(h.LRSN))
}

// ErrRecord means that a sound block holds something that no writer would put there.
var ErrRecord = errors.New("a record is malformed")

// Parse decodes the header at the start of b, and returns its size.
func (h *Header) Parse(b []byte, width rba.Width) (int, error) {
	if len(b) < fixedHeaderBytes {
		return 0, ErrRecord
	}
	word, n := le.Uint32(b), fixedHeaderBytes
	// Field by field: a literal is built apart and copied, and the copy stalls on the narrow stores that built it.
	h.Length, h.Codec, h.Type, h.RM = int(word&lengthMask), compress.Codec(word>>codecShift), Type(b[4]), RM(b[5])
	h.LRSN, h.URID, h.BatchBlocks = rba.LRSN(le.Uint64(b[6:])), 0, 0
	if word&flagInUnit != 0 && len(b) >= n+int(width) {
		n += int(width)
		h.URID = rba.RBA(le.Uint64(b[n-8:]) >> (64 - 8*width))
	}
	if word&flagBatched != 0 && len(b) >= n+batchBytes {
		h.BatchBlocks = le.Uint32(b[n:])
		n += batchBytes
	}
	if h.Codec > compress.CodecZstd || (word&flagInUnit != 0) != (h.URID != 0) || (word&flagBatched != 0) != (h.BatchBlocks != 0) {
		return 0, ErrRecord
	}
	return n, nil
}

// Place returns where a record starts and ends if it is appended to a log that ends at next.
func Place(next rba.RBA, headerBytes, dataBytes int) (start, end rba.RBA) {
	room := int(Ceil(next) - next)
	if room < headerBytes {
		next, room = Ceil(next)+BlockHeaderBytes, PayloadBytes
	}
	n := headerBytes + dataBytes
	if n > room {
		n += (n - room + PayloadBytes - 1) / PayloadBytes * BlockHeaderBytes
	}
	return next, next + rba.RBA(n)
}
