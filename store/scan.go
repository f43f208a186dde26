package store

import (
	"bytes"
	"iter"
	"slices"

	"example.com/reclog/store/internal/btree"
	"example.com/reclog/store/internal/lock"
)

// An Entry is a key and its value. The caller owns both, unless they come from [Tx.ScanBorrowed].
type Entry struct{ Key, Value []byte }

// ScanPrefix is Scan for the keys that start with prefix.
func (tx *Tx) ScanPrefix(t *Table, prefix []byte) iter.Seq2[Entry, error] {
	end := bytes.Clone(prefix)
	for len(end) > 0 && end[len(end)-1] == 0xFF {
		end = end[:len(end)-1]
	}
	if len(end) == 0 {
		return tx.Scan(t, prefix, nil)
	}
	end[len(end)-1]++
	return tx.Scan(t, prefix, end)
}

// A scan reads ahead in batches that double, up to these.
const (
	batchEntriesMin = 8
	batchEntriesMax = 512
)

// Scan yields, in order, the entries whose keys are from from up to, but not including, to. A nil to is beyond every
// key. It locks the range that it has passed over, so nothing can appear there. The loop may change the table, and
// sees its own changes. An error ends it.
func (tx *Tx) Scan(t *Table, from, to []byte) iter.Seq2[Entry, error] {
	return tx.scan(t, from, to, true)
}

// ScanBorrowed is Scan, but faster: an entry's bytes are the store's own. They must not be changed, and are valid only
// until the loop goes round.
func (tx *Tx) ScanBorrowed(t *Table, from, to []byte) iter.Seq2[Entry, error] {
	return tx.scan(t, from, to, false)
}

func (tx *Tx) scan(t *Table, from, to []byte, own bool) iter.Seq2[Entry, error] {
	from, to = bytes.Clone(from), bytes.Clone(to)
	return func(yield func(Entry, error) bool) {
		if err := tx.walk(t, from, to, own, yield); err != nil {
			yield(Entry{}, err)
		}
	}
}

func (tx *Tx) walk(t *Table, from, to []byte, own bool, yield func(Entry, error) bool) (err error) {
	b := batch{from: from, size: batchEntriesMin}
	defer b.End()
	for more := to == nil || bytes.Compare(from, to) < 0; more; {
		if more, err = tx.fill(&b, t, to); err != nil {
			return err
		}
		var copies []byte
		if own {
			copies = make([]byte, 0, b.bytes())
		}
		for i, changes := 0, tx.changes; i < b.Len; i++ {
			it := b.At(i)
			if tag(it.Tag()).marked() {
				continue
			}
			key := it.Key()
			value, whole := it.Value()
			if own {
				key, value = carve(&copies, key), carve(&copies, value)
			}
			if !whole {
				if value, err = tx.longValue(t, it); err != nil {
					return err
				}
			}
			if !yield(Entry{key, value}, nil) {
				return nil
			}
			if tx.changes != changes || tx.ended { // the rest may be stale
				b.from, b.size, more = after(it.Key()), 1, true
				break
			}
		}
	}
	return nil
}

// longValue reads the value of a locked entry that its item has only the start of.
func (tx *Tx) longValue(t *Table, it btree.Item) ([]byte, error) {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	if err := tx.usable(); err != nil {
		return nil, err
	}
	return t.tree.CopyValue(it)
}

// carve returns a copy of b, made at the end of space.
func carve(space *[]byte, b []byte) []byte {
	*space = append(*space, b...)
	return slices.Clip((*space)[len(*space)-len(b):])
}

// after returns the least key beyond this one.
func after(key []byte) []byte { return append(slices.Clip(key), 0) }

// A batch is the entries that a scan has read ahead.
type batch struct {
	btree.Run
	from  []byte // where the next starts
	size  int    // and how many it may have
	begun bool   // the scan has come to a live entry
}

func (b *batch) anyLive() bool {
	for i := range b.Len {
		if !tag(b.At(i).Tag()).marked() {
			return true
		}
	}
	return false
}

func (b *batch) bytes() (n int) {
	for i := range b.Len {
		value, _ := b.At(i).Value()
		n += len(b.At(i).Key()) + len(value)
	}
	return n
}

// fill reads and locks the next batch.
func (tx *Tx) fill(b *batch, t *Table, to []byte) (more bool, _ error) {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	u, err := tx.enter((*object)(t), false)
	if err != nil {
		return false, err
	}
	if b.from = u.vacant.pass(b.from); to != nil && bytes.Compare(b.from, to) > 0 {
		b.from = to
	}
	for {
		next, blocker, err := tx.read(b, t, to)
		if err != nil {
			return false, err
		}
		end := to
		if next != nil {
			end = next
		}
		if other := tx.h.Range(&t.locks, b.from, end, tx.readMode()); blocker == nil {
			blocker = other
		}
		if blocker == nil {
			if b.begun = b.begun || next == nil || b.anyLive(); !b.begun {
				u.vacant.add(vacancy{b.from, next})
			}
			b.from, b.size = next, min(max(2*b.Len, b.size), batchEntriesMax)
			return next != nil, nil
		}
		b.End() // or the page would be copied for the writer that it waits for
		if err := tx.wait(blocker); err != nil {
			return false, err
		}
	}
}

// read borrows a batch. If another transaction has changed an entry of it, next is just beyond that one.
func (tx *Tx) read(b *batch, t *Table, to []byte) (next []byte, changer *lock.Owner, err error) {
	b.End()
	b.Run, next, err = t.tree.Borrow(b.from, to, b.size, &tx.s.mu)
	if tx.s.refusal != nil {
		return nil, nil, tx.s.refusal
	}
	for i := 0; i < b.Len && t.writers > 0; i++ {
		if other := tx.h.blocker((*object)(t), tag(b.At(i).Tag())); other != nil {
			return after(b.At(i).Key()), &other.Owner, nil
		}
	}
	return next, nil, err
}
