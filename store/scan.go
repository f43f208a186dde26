package store

import (
	"bytes"
	"iter"
	"sync"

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

// ScanBorrowed is Scan, but faster: an entry's bytes are valid only until the loop goes round.
func (tx *Tx) ScanBorrowed(t *Table, from, to []byte) iter.Seq2[Entry, error] {
	return tx.scan(t, from, to, false)
}

func (tx *Tx) scan(t *Table, from, to []byte, own bool) iter.Seq2[Entry, error] {
	from, to = bytes.Clone(from), bytes.Clone(to)
	return func(yield func(Entry, error) bool) {
		b := batches.Get().(*batch)
		defer batches.Put(b)
		if b.from, b.size = from, batchEntriesMin; own {
			b.Cells = nil // a pooled buffer is larger than the caller should have to keep
		}
		for more := to == nil || bytes.Compare(from, to) < 0; more; {
			var err error
			if more, err = tx.fill(b, t, to); err != nil {
				yield(Entry{}, err)
				return
			}
			changes, long := tx.changes, b.long
			if b.long = nil; own {
				b.Cells = nil
			}
			for _, it := range b.Items {
				if tag(it.Tag()).marked() {
					continue
				}
				key := it.Key()
				value, whole := it.Value()
				if !whole {
					value = long
				}
				b.last = append(b.last[:0], key...)
				if !yield(Entry{key[:len(key):len(key)], value}, nil) {
					return
				}
				if tx.changes != changes || tx.ended { // the rest may be stale
					b.from, b.size, more = append(bytes.Clone(b.last), 0), 1, true
					break
				}
			}
		}
	}
}

// A batch is copies of some entries of a scan.
type batch struct {
	btree.Run
	from, last []byte
	size       int
	long       []byte // the value of the last, if its item does not have it
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// fill reads and locks the next batch, and moves b.from beyond it.
func (tx *Tx) fill(b *batch, t *Table, to []byte) (more bool, _ error) {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	if _, err := tx.enter((*object)(t), false); err != nil {
		return false, err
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
			b.from, b.size = next, min(2*max(len(b.Items), b.size/2), batchEntriesMax)
			return next != nil, nil
		} else if err := tx.wait(blocker); err != nil {
			return false, err
		}
	}
}

// read ends a batch early at an entry that another transaction has changed, or that has a long value.
func (tx *Tx) read(b *batch, t *Table, to []byte) (next []byte, changer *lock.Owner, err error) {
	next, err = t.tree.Copy(&b.Run, b.from, to, b.size)
	for i, it := range b.Items {
		other := tx.h.blocker((*object)(t), tag(it.Tag()))
		if _, whole := it.Value(); other == nil && (whole || tag(it.Tag()).marked()) {
			continue
		}
		b.Items, next = b.Items[:i+1], append(bytes.Clone(it.Key()), 0)
		if other != nil {
			return next, &other.Owner, nil
		}
		b.size = 1
		b.long, err = t.tree.AppendValue(make([]byte, 0, it.Len()), it, it.Len())
		break
	}
	return next, nil, err
}
