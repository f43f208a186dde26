package compress

import (
	"encoding/binary"
	"math/bits"
)

const (
	minRun = 4                   // the shortest run that is longer than a step's header
	window = 64                  // positions examined together, one for each bit of a mask
	reach  = window + minRun - 1 // bytes needed to examine a window
	batch  = 64                  // a scan stops once it has this many edges
)

// edges lists where the runs in a record are. A position is marked if minRun equal bytes start there. Each run
// has two edges: its first marked position, and the first unmarked one after that.
//
// scan_amd64.s knows the layout and the constants above.
type edges struct {
	next int // the first position not yet examined
	n    int // odd while inside a run
	at   [batch + window/2 + 4]uint32
}

// scanPortable examines windows of src until it reaches stop or has a batch of edges.
func (e *edges) scanPortable(src []byte, stop int) {
	for ; e.next < stop && e.n < batch; e.next += window {
		m := marks(src[e.next:])
		for flips := m ^ (m<<1 | uint64(e.n&1)); flips != 0; flips &= flips - 1 {
			e.at[e.n] = uint32(e.next + bits.TrailingZeros64(flips))
			e.n++
		}
	}
}

// marks returns a bit for each marked position in the first window of b.
func marks(b []byte) (m uint64) {
	const (
		low7   = 0x7f7f7f7f7f7f7f7f
		gather = 0x0002040810204081 // moves the top bit of every byte into the top byte
	)
	i := 0
	for ; i < window && len(b) >= 8+minRun-1; i, b = i+8, b[8:] {
		le := binary.LittleEndian
		x := le.Uint64(b)
		diff := (x ^ le.Uint64(b[1:])) | (x ^ le.Uint64(b[2:])) | (x ^ le.Uint64(b[3:]))
		zeros := ^(diff&low7 + low7 | diff | low7)
		m |= zeros * gather >> 56 << i
	}
	for ; i < window && len(b) >= minRun; i, b = i+1, b[1:] {
		if b[0] == b[1] && b[1] == b[2] && b[2] == b[3] {
			m |= 1 << i
		}
	}
	return m
}
