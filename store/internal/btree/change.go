package btree

import (
	"bytes"
	"slices"

	"example.com/reclog/store/internal/pager"
)

// ChangePagesMax bounds the pages that one change needs, besides those of a long value: a copy of each node on a
// path, and a split of each, in a tree that is taller than any can be.
const ChangePagesMax = 2 * levelsMax

const levelsMax = 12

// A step is a node on the way to a key, ready to be changed.
type step struct {
	position // of the child taken or, in the leaf, of the key
	ref      pager.Ref
}

// edit fills t.path for a key, and returns the leaf.
func (t *Tree) edit(key []byte) (leaf *step, found bool, err error) {
	if err := t.Set.Trim(); err != nil {
		return nil, false, err
	}
	known := t.Root != 0 && t.last.root == t.Root && t.last.set == t.Set && bytes.Equal(t.last.key, key)
	if t.last.root, t.survey = 0, nil; t.Root == 0 {
		if t.Root, err = t.newNode(true, 0, nil); err != nil {
			return nil, false, err
		}
	}
	t.path = t.path[:0]
	for r := t.Root; ; {
		var s step
		if s.ref, s.Page, err = t.Set.Edit(r); err != nil {
			return nil, false, err
		}
		if depth := len(t.path); depth == 0 {
			t.Root = s.ref
		} else if s.ref != r {
			t.path[depth-1].setChild(t.path[depth-1].at, s.ref)
		}
		if known {
			s.at, found = int(t.last.turns[len(t.path)]), t.last.found
		} else {
			s.at, found = s.turn(key)
		}
		if t.path = append(t.path, s); s.leaf() {
			return &t.path[len(t.path)-1], found, nil
		}
		r = s.child(s.at)
	}
}

func (t *Tree) newNode(leaf bool, leftmost pager.Ref, cells []cell) (pager.Ref, error) {
	r, page, err := t.Set.New()
	if err == nil {
		node{page}.build(leaf, leftmost, cells)
	}
	return r, err
}

// Put sets a key's tag and value, and returns the tag that it had.
func (t *Tree) Put(key []byte, tag uint64, value []byte) (old uint64, found bool, _ error) {
	blob := len(key)+len(value) > inlineBytesMax
	if blob {
		n := startBytes(key, value)
		r, err := t.Set.WriteBlob(value[n:])
		if err != nil {
			return 0, false, err
		}
		value = append(le.AppendUint32(le.AppendUint64(t.copy[:0], uint64(r)), uint32(len(value)-n)), value[:n]...)
	}
	t.cell = appendCell(t.cell[:0], key, tag, value, blob)
	return t.putCell(t.cell)
}

func (t *Tree) putCell(c cell) (old uint64, found bool, _ error) {
	leaf, found, err := t.edit(c.key())
	if err != nil {
		return 0, false, err
	}
	if found {
		was := leaf.cell(leaf.at)
		old = was.tag()
		if t.releaseValue(was); len(was) == len(c) {
			copy(was, c)
			return old, true, nil
		}
		leaf.remove(leaf.at)
	}
	return old, found, t.insert(len(t.path)-1, c)
}

// insert puts a cell where a step of the path points, compacting or splitting the node if need be.
func (t *Tree) insert(level int, c cell) error {
	s := t.path[level]
	if s.insert(s.at, c) {
		return nil
	}
	t.copy = *s.Page
	was := node{&t.copy}
	t.cells = slices.Insert(was.appendCells(t.cells[:0]), s.at, c)
	cells, leaf := t.cells, was.leaf()
	size := was.used() + len(c) + slotBytes
	if size <= nodeBytes {
		s.build(leaf, was.child(0), cells)
		return nil
	}

	cut := splitPoint(cells, size, s.at, s.at == was.count() || s.at == was.field(atLatest))
	separator, right, leftmost := cells[cut].key(), cells[cut:], pager.Ref(0)
	if leaf {
		separator = separator[:len(commonPrefix(separator, cells[cut-1].key()))+1]
	} else {
		leftmost, right = pager.Ref(right[0].tag()), right[1:]
	}
	r, err := t.newNode(leaf, leftmost, right)
	if err != nil {
		return err
	}
	s.build(leaf, was.child(0), cells[:cut])
	up := appendCell(nil, separator, uint64(r), nil, false)
	if level > 0 {
		return t.insert(level-1, up)
	}
	t.Root, err = t.newNode(false, s.ref, []cell{up})
	return err
}

// splitPoint returns the index of the first cell of the right half. Keys that arrive in order are split where they
// arrive, so that they leave full nodes behind.
func splitPoint(cells []cell, size, at int, inOrder bool) int {
	left := 0
	for i, c := range cells {
		if i > 0 && size-left <= nodeBytes && (inOrder && i >= at || !inOrder && 2*left >= size || left+len(c)+slotBytes > nodeBytes) {
			return i
		}
		left += len(c) + slotBytes
	}
	return len(cells) - 1
}

// Retag changes the tag of a key, and returns the tag that it had.
func (t *Tree) Retag(key []byte, tag uint64) (old uint64, found bool, _ error) {
	leaf, found, err := t.edit(key)
	if found {
		c := leaf.cell(leaf.at)
		old = c.tag()
		c.setTag(tag)
	}
	return old, found, err
}

// Move gives an item another key, at most 16 bytes longer than the one that it was put with, and another tag.
func (t *Tree) Move(from, to []byte, tag uint64) (found bool, _ error) {
	leaf, found, err := t.edit(from)
	if !found {
		return false, err
	}
	c := leaf.cell(leaf.at)
	t.cell = appendCell(t.cell[:0], to, tag, c.value(), c.isBlob())
	t.remove()
	_, _, err = t.putCell(t.cell)
	return true, err
}

// Delete removes a key, if ok accepts its item.
func (t *Tree) Delete(key []byte, ok func(Item) bool) (deleted bool, _ error) {
	leaf, found, err := t.edit(key)
	if !found || !ok(Item{leaf.cell(leaf.at)}) {
		return false, err
	}
	t.releaseValue(leaf.cell(leaf.at))
	t.remove()
	return true, nil
}

// remove takes out the cell that the path ends at, and then the nodes that this leaves empty or nearly so.
func (t *Tree) remove() {
	level := len(t.path) - 1
	t.path[level].remove(t.path[level].at)
	for ; level > 0; level-- {
		s, parent := t.path[level], t.path[level-1]
		if s.count() == 0 && s.child(0) == 0 {
			t.Set.Release(s.ref)
			parent.removeChild(parent.at)
		} else if s.used() > nodeBytes/4 || !t.merge(s, parent, parent.at-1) && !t.merge(s, parent, parent.at+1) {
			return
		}
	}
	if root := t.path[0]; !root.leaf() && root.count() == 0 {
		t.Root = root.child(0)
		t.Set.Release(root.ref)
	}
}

func (n node) removeChild(at int) {
	switch {
	case at > 0:
		n.remove(at - 1)
	case n.count() > 0:
		n.setChild(0, n.child(1))
		n.remove(0)
	default:
		n.setChild(0, 0)
	}
}

// merge moves the cells of the sibling at this position into s, if they leave it room to grow. A sibling that
// cannot be read is left for a reader to report.
func (t *Tree) merge(s, parent step, at int) bool {
	if at < 0 || at > parent.count() {
		return false
	}
	page, err := t.Set.Read(parent.child(at))
	sibling, between := node{page}, min(at, parent.at)
	if err != nil || s.used()+sibling.used()+len(parent.cell(between)) > nodeBytes*3/4 {
		return false
	}
	t.copy = *s.Page
	left, right := node{&t.copy}, sibling
	if at < parent.at {
		left, right = right, left
	}
	t.cells = left.appendCells(t.cells[:0])
	if !s.leaf() {
		separator := cell(bytes.Clone(parent.cell(between)))
		separator.setTag(uint64(right.child(0)))
		t.cells = append(t.cells, separator)
	}
	t.cells = right.appendCells(t.cells)
	s.build(left.leaf(), left.child(0), t.cells)
	t.Set.Release(parent.child(at))
	parent.setChild(between, s.ref)
	parent.remove(between)
	return true
}
