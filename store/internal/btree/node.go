package btree

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"

	"example.com/reclog/store/internal/pager"
)

// A node is a page: a header, an array of slots in key order, free space, and cells.
//
// A slot holds the offset of its cell, and the six bytes of its key that follow the prefix that all the node's keys
// share. So a search mostly compares numbers that lie side by side, and reads one cell.
//
// A cell is the lengths of its key and value, a tag, the key and the value. In a branch the tag points to the
// child that holds the keys from this one on.
type node struct{ pager.Page }

const (
	atLeaf     = pager.HeaderBytes
	atCount    = atLeaf + 2
	atCells    = atCount + 2 // the offset of the lowest
	atDead     = atCells + 2 // bytes of removed cells
	atLatest   = atDead + 2  // the index after the last insertion
	atPrefix   = atLatest + 2
	atLeftmost = atPrefix + 6 // a branch's child before its first key
	atShared   = atLeftmost + 8
	sharedMax  = 56
	atSlots    = atShared + sharedMax

	slotBytes     = 8
	cellHeadBytes = 12
	nodeBytes     = pager.PageBytes - atSlots
	blobFlag      = 1 << 15 // in a value's length: the value goes on in a blob
)

var le = binary.LittleEndian

func (n node) field(at int) int   { return int(le.Uint16(n.Page[at:])) }
func (n node) setField(at, v int) { le.PutUint16(n.Page[at:], uint16(v)) }
func (n node) leaf() bool         { return n.Page[atLeaf] != 0 }
func (n node) count() int         { return n.field(atCount) }
func (n node) slot(i int) uint64  { return le.Uint64(n.Page[atSlots+i*slotBytes:]) }
func (n node) shared() []byte     { return n.Page[atShared : atShared+n.field(atPrefix)] }
func (n node) gap() int           { return n.field(atCells) - atSlots - n.count()*slotBytes }
func (n node) used() int          { return nodeBytes - n.gap() - n.field(atDead) }

type cell []byte

func (n node) offset(i int) int { return int(uint16(n.slot(i))) }

func (n node) cell(i int) cell {
	b := n.Page[n.offset(i):]
	size := cellHeadBytes + int(le.Uint16(b)) + int(le.Uint16(b[2:])&^blobFlag)
	return b[:size:size]
}

func (c cell) key() []byte       { return slices.Clip(c[cellHeadBytes : cellHeadBytes+le.Uint16(c)]) }
func (c cell) value() []byte     { return c[cellHeadBytes+le.Uint16(c):] }
func (c cell) isBlob() bool      { return le.Uint16(c[2:])&blobFlag != 0 }
func (c cell) tag() uint64       { return le.Uint64(c[4:]) }
func (c cell) setTag(tag uint64) { le.PutUint64(c[4:], tag) }

func appendCell(b, key []byte, tag uint64, value []byte, blob bool) cell {
	size := uint16(len(value))
	if blob {
		size |= blobFlag
	}
	b = le.AppendUint64(le.AppendUint16(le.AppendUint16(b, uint16(len(key))), size), tag)
	return append(append(b, key...), value...)
}

// child returns the child at a position: 0 for the leftmost, and i+1 for that of cell i.
func (n node) child(at int) pager.Ref { return pager.Ref(le.Uint64(n.childBytes(at))) }

func (n node) setChild(at int, r pager.Ref) { le.PutUint64(n.childBytes(at), uint64(r)) }

func (n node) childBytes(at int) []byte {
	if at == 0 {
		return n.Page[atLeftmost:]
	}
	return n.Page[n.offset(at-1)+4:]
}

// head returns the first six bytes of b as a number that sorts as they do.
func head(b []byte) uint64 {
	if len(b) >= 8 {
		return binary.BigEndian.Uint64(b) >> 16
	}
	var h uint64
	for i, c := range b[:min(len(b), 6)] {
		h |= uint64(c) << (40 - 8*i)
	}
	return h
}

// search returns the index of the first key that is not before this one, and whether it is this one.
func (n node) search(key []byte) (int, bool) {
	shared := n.shared()
	switch bytes.Compare(key[:min(len(key), len(shared))], shared) {
	case -1:
		return 0, false
	case 1:
		return n.count(), false
	}
	h, low, high := head(key[len(shared):]), 0, n.count()
	for low < high {
		middle := int(uint(low+high) / 2)
		switch other := n.slot(middle) >> 16; {
		case other < h:
			low = middle + 1
		case other > h:
			high = middle
		default:
			switch bytes.Compare(n.cell(middle).key(), key) {
			case 0:
				return middle, true
			case -1:
				low = middle + 1
			default:
				high = middle
			}
		}
	}
	return low, false
}

// turn is search in a leaf. In a branch it returns the position of the child that holds key.
func (n node) turn(key []byte) (at int, found bool) {
	n.warm()
	if at, found = n.search(key); found && !n.leaf() {
		return at + 1, false
	}
	return at, found
}

func commonPrefix(a, b []byte) []byte {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

func (n node) setSlot(i, offset int) {
	key := cell(n.Page[offset:]).key()
	le.PutUint64(n.Page[atSlots+i*slotBytes:], head(key[n.field(atPrefix):])<<16|uint64(offset))
}

func (n node) share(prefix []byte) {
	n.setField(atPrefix, copy(n.Page[atShared:atSlots], prefix))
	for i := range n.count() {
		n.setSlot(i, n.offset(i))
	}
}

// insert puts a cell at index i, if the gap has room for it.
func (n node) insert(i int, c cell) bool {
	count := n.count()
	if n.gap() < len(c)+slotBytes {
		return false
	}
	if count == 0 {
		n.share(c.key())
	} else if !bytes.HasPrefix(c.key(), n.shared()) {
		n.share(commonPrefix(n.shared(), c.key()))
	}
	offset := n.field(atCells) - len(c)
	copy(n.Page[offset:], c)
	slots := n.Page[atSlots : atSlots+(count+1)*slotBytes]
	copy(slots[(i+1)*slotBytes:], slots[i*slotBytes:])
	n.setSlot(i, offset)
	n.setField(atCells, offset)
	n.setField(atCount, count+1)
	n.setField(atLatest, i+1)
	return true
}

func (n node) remove(i int) {
	count := n.count()
	n.setField(atDead, n.field(atDead)+len(n.cell(i)))
	slots := n.Page[atSlots : atSlots+count*slotBytes]
	copy(slots[i*slotBytes:], slots[(i+1)*slotBytes:])
	if n.setField(atCount, count-1); count == 1 {
		n.setField(atCells, pager.PageBytes)
		n.setField(atDead, 0)
	}
}

// build makes the node hold these cells, which lie elsewhere.
func (n node) build(leaf bool, leftmost pager.Ref, cells []cell) {
	clear(n.Page[atLeaf:atSlots])
	if leaf {
		n.Page[atLeaf] = 1
	}
	n.setChild(0, leftmost)
	if len(cells) > 0 {
		n.share(commonPrefix(cells[0].key(), cells[len(cells)-1].key()))
	}
	offset := pager.PageBytes
	for i, c := range cells {
		offset -= len(c)
		copy(n.Page[offset:], c)
		n.setSlot(i, offset)
	}
	n.setField(atCells, offset)
	n.setField(atCount, len(cells))
}

func (n node) appendCells(cells []cell) []cell {
	for i := range n.count() {
		cells = append(cells, n.cell(i))
	}
	return cells
}

// warm reads a node's header and first slots all at once. A search would wait for memory at each of its steps.
func (n node) warm() {
	p := n.Page
	runtime.KeepAlive(p[0] + p[64] + p[128] + p[192] + p[256] + p[320] + p[384] + p[448] + p[512] + p[576] + p[640] + p[704] + p[768] + p[832] + p[896])
}
