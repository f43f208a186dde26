// Package btree keeps ordered keys in a copy-on-write B+tree. Each has a value, and a tag of 64 bits that can be
// changed without it. Like package pager, it relies on its caller's lock.
package btree

import (
	"bytes"
	"sync"

	"example.com/reclog/store/internal/pager"
)

// KeyBytesMax bounds a key.
const KeyBytesMax = 1024

// inlineBytesMax lets three cells share a node, with room for a key to grow in a Move. A longer value is a blob.
const inlineBytesMax = nodeBytes/3 - slotBytes - cellHeadBytes - 16

// A Tree is a tree in a page set. The zero Root is an empty one.
type Tree struct {
	Set  *pager.Set
	Root pager.Ref
	*Scratch
	survey *survey // until the tree changes
}

// Scratch is working space, which trees under one lock can share.
type Scratch struct {
	path  []step
	cell  cell
	cells []cell
	last  trail
	copy  [pager.PageBytes]byte
}

// A trail is the way to the key that was last got, until a tree changes. A change to that key need not search again.
type trail struct {
	set   *pager.Set
	root  pager.Ref
	key   []byte
	turns turns
	found bool
}

// turns holds the child taken at each level and, in the leaf, a key's index.
type turns [levelsMax]uint16

// An Item is an entry of a tree, valid until the next call that does more than read its value.
type Item struct{ cell cell }

// Key returns the item's key.
func (it Item) Key() []byte { return it.cell.key() }

// Tag returns the item's tag.
func (it Item) Tag() uint64 { return it.cell.tag() }

// Value returns the item's value, unless that is long, and needs CopyValue.
func (it Item) Value() (_ []byte, whole bool) { return it.cell.value(), !it.cell.isBlob() }

// Len returns the length of the item's value.
func (it Item) Len() int {
	start, _, rest := it.cell.parts()
	return len(start) + rest
}

// A long value's cell has the Ref and length of a blob, and then the start of the value, which the blob goes on from.
const blobRefBytes = 12

// startBytes returns how much of a long value stays in its cell: what would otherwise take a last page nearly for
// itself, or else enough to tell a message's correlation id by.
func startBytes(key, value []byte) int {
	if odd := len(value) % pager.BlobPageBytes; len(key)+blobRefBytes+odd <= inlineBytesMax {
		return odd
	}
	return 64
}

func (c cell) parts() (start []byte, blob pager.Ref, blobBytes int) {
	v := c.value()
	if !c.isBlob() {
		return v, 0, 0
	}
	return v[blobRefBytes:], pager.Ref(le.Uint64(v)), int(le.Uint32(v[8:]))
}

// AppendValue appends the first n bytes of an item's value to dst.
func (t *Tree) AppendValue(dst []byte, it Item, n int) ([]byte, error) {
	start, blob, _ := it.cell.parts()
	if n <= len(start) {
		return append(dst, start[:n]...), nil
	}
	return t.Set.AppendBlob(append(dst, start...), blob, n-len(start))
}

// CopyValue returns the whole of an item's value, which the caller owns.
func (t *Tree) CopyValue(it Item) ([]byte, error) {
	n := it.Len()
	value, err := t.AppendValue(make([]byte, 0, n), it, n)
	if err != nil {
		return nil, err
	}
	return value, nil
}

// Get returns the item with this key.
func (t *Tree) Get(key []byte) (_ Item, found bool, _ error) { return t.Fetch(key, nil) }

// Fetch is Get, but releases mu while it reads a page, so the tree may change first.
func (t *Tree) Fetch(key []byte, mu sync.Locker) (_ Item, found bool, _ error) {
	var look Look
	err := t.find(&look, key, mu)
	return look.Item, look.Found, err
}

// find is Peek, but reads the pages that it lacks. Given mu, it releases that to read the first.
func (t *Tree) find(look *Look, key []byte, mu sync.Locker) error {
	err := t.Set.Trim()
	for read := uint64(0); err == nil; read++ {
		switch t.Peek(look, key); {
		case look.Missing == 0:
			t.Set.Pool.Hits += look.Hits - read
			t.last.set, t.last.root, t.last.key, t.last.turns, t.last.found = t.Set, t.Root, append(t.last.key[:0], key...), look.turns, look.Found
			return nil
		case mu != nil:
			t.Set.Fetch(look.Missing, mu)
			return t.find(look, key, nil)
		}
		_, err = t.Set.Read(look.Missing)
	}
	return err
}

// A Look is what Peek finds.
type Look struct {
	Item
	Found   bool
	Missing pager.Ref // if not 0, a page on the way that is not cached, so nothing is known
	Hits    uint64    // for the caller to add to the pool's

	turns turns
	leaf  position // of the first key that is not before the one sought; it has no Page if the tree is empty
	fork  position // of the key at which the next leaf starts, if there is one
}

type position struct {
	node
	at int
}

// next returns the first key after the leaf's, or nil.
func (look *Look) next() []byte {
	if look.fork.Page == nil {
		return nil
	}
	return look.fork.cell(look.fork.at).key()
}

// Peek looks for a key. It reads no file and changes nothing, so calls may overlap each other.
func (t *Tree) Peek(look *Look, key []byte) {
	*look = Look{}
	for r := t.Root; r != 0; look.Hits++ {
		n := node{t.Set.Cached(r)}
		if n.Page == nil {
			look.Missing = r
			return
		}
		at, found := n.turn(key)
		if look.turns[look.Hits], r = uint16(at), 0; n.leaf() {
			look.leaf = position{n, at}
		} else if r = n.child(at); at < n.count() {
			look.fork = position{n, at}
		}
		if found {
			look.cell, look.Found = n.cell(at), true
		}
	}
}

// Ascend visits the items from a key on, until visit returns false. visit must not change the tree.
func (t *Tree) Ascend(from []byte, visit func(Item) bool) error {
	for look := (Look{}); ; {
		if err := t.find(&look, from, nil); err != nil || look.leaf.Page == nil {
			return err
		}
		for i := look.leaf.at; i < look.leaf.count(); i++ {
			if !visit(Item{look.leaf.cell(i)}) {
				return nil
			}
		}
		if from = bytes.Clone(look.next()); from == nil {
			return nil
		}
	}
}

// A Run is some items of one leaf that follow one another. They stay as they are, and can be read without the lock,
// until its loan ends.
type Run struct {
	pager.Loan
	Len   int
	leaf  node
	first int
}

// At returns an item of the run.
func (r *Run) At(i int) Item { return Item{r.leaf.cell(r.first + i)} }

// Borrow returns a run of at most so many items, from a key up to another, or with nil to the end. It also returns the
// key to go on from, or nil if there are no more. Like Fetch, it may first release mu.
func (t *Tree) Borrow(from, to []byte, most int, mu sync.Locker) (_ Run, next []byte, _ error) {
	var look Look
	if err := t.find(&look, from, mu); err != nil || look.leaf.Page == nil {
		return Run{}, nil, err
	}
	leaf, first := look.leaf.node, look.leaf.at
	end := min(first+most, leaf.count())
	if end < leaf.count() {
		next = leaf.cell(end).key()
	} else {
		next = look.next()
	}
	if to != nil && (next == nil || bytes.Compare(next, to) >= 0) {
		end, _ = leaf.search(to)
		next = nil
	}
	return Run{t.Set.Lend(leaf.Page), end - first, leaf, first}, bytes.Clone(next), nil
}

func (t *Tree) releaseValue(c cell) {
	if _, blob, length := c.parts(); length > 0 {
		t.Set.ReleaseBlob(blob, length)
	}
}
