package ring

import (
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A buffer lays records out in blocks. Its length is a power of two, and the RBA origin is at its start.
// Whoever fills it sees to it that no block is reused before it is durable.
type buffer struct {
	bytes  []byte
	origin rba.RBA
	next   rba.RBA            // where the next byte goes
	room   []byte             // what is left of the open block, from next on
	open   bool               // the block at head.RBA is not sealed yet
	head   format.BlockHeader // of the open block
}

// from returns the bytes from start up to end, or up to where the buffer wraps.
func (b *buffer) from(start, end rba.RBA) []byte {
	rest := b.bytes[int(start-b.origin)&(len(b.bytes)-1):]
	return rest[:min(rba.RBA(len(rest)), end-start)]
}

// seal pads and closes the open block. A full block stays open until the next is needed, so that the last block
// of each write is sealed as it starts, and so vouches for the write before.
func (b *buffer) seal() {
	if b.open {
		b.head.Used = int(b.next - b.head.RBA)
		b.next, b.room, b.open = b.head.RBA+format.BlockBytes, nil, false
		format.Block(b.from(b.head.RBA, b.next)).Seal(&b.head)
	}
}

func (b *buffer) openBlock() {
	b.seal()
	b.head.RBA, b.head.First, b.open = b.next, 0, true
	b.room = b.from(b.next, b.next+format.BlockBytes)
	b.advance(format.BlockHeaderBytes)
}

func (b *buffer) advance(n int) {
	b.room = b.room[n:]
	b.next += rba.RBA(n)
}
