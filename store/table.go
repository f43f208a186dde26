package store

import (
	"bytes"
	"cmp"
	"iter"

	"example.com/reclog/store/internal/btree"
	"example.com/reclog/store/internal/lock"
)

// A Table maps keys of up to 1 KiB to values of up to 100 MiB, in the order of the keys' bytes.
type Table object

// Name returns the table's name.
func (t *Table) Name() string { return string(t.name) }

// Get returns the value of a key, which the caller owns, or [ErrNotFound].
func (tx *Tx) Get(t *Table, key []byte) ([]byte, error) {
	return tx.get(t, key, tx.readMode())
}

func (tx *Tx) readMode() lock.Mode {
	if tx.greedy {
		return lock.Exclusive
	}
	return lock.Shared
}

// GetForUpdate is Get for a key that is about to be changed. Transactions that do so wait their turn, where with Get
// they would deadlock and be retried.
func (tx *Tx) GetForUpdate(t *Table, key []byte) ([]byte, error) {
	return tx.get(t, key, lock.Exclusive)
}

func (tx *Tx) get(t *Table, key []byte, mode lock.Mode) ([]byte, error) {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	e, err := tx.lockEntry(t, key, mode)
	if err != nil {
		return nil, err
	} else if !e.live() {
		return nil, ErrNotFound
	}
	value, err := t.tree.AppendValue(make([]byte, 0, e.Len()), e.Item, e.Len())
	if err != nil {
		return nil, err
	}
	return value, nil
}

// An entry is what a table's tree has for a key.
type entry struct {
	btree.Item
	use   *use
	tag   tag
	found bool
}

func (e *entry) live() bool { return e.found && !e.tag.marked() }

// lockEntry waits until no other transaction has changed a key or is in the way of this lock on it.
func (tx *Tx) lockEntry(t *Table, key []byte, mode lock.Mode) (e entry, err error) {
	if len(key) > KeyBytesMax {
		return e, tooLarge("key", len(key), "1 KiB")
	}
	obj := (*object)(t)
	if e.use, err = tx.enter(obj, mode != lock.Shared); err != nil {
		return e, err
	}
	for h := tx.h; ; {
		if e.Item, e.found, err = t.tree.Get(key); err != nil {
			return e, err
		} else if e.tag = 0; e.found {
			e.tag = tag(e.Tag())
		}
		var blocker *lock.Owner
		if other := h.blocker(obj, e.tag); other != nil {
			blocker = &other.Owner
		} else if h.stamp == 0 || e.tag.stamp() != h.stamp {
			blocker = h.Key(&t.locks, key, mode)
		}
		if blocker == nil {
			return e, nil
		} else if err := tx.wait(blocker); err != nil {
			return e, err
		}
	}
}

// Set gives a key a value. It keeps neither.
func (tx *Tx) Set(t *Table, key, value []byte) error {
	if len(value) > ValueBytesMax {
		return tooLarge("value", len(value), "100 MiB")
	}
	if err := tx.encodeSet(t, key); err != nil {
		return err
	}
	tx.h.op = append(tx.h.op, value...)
	return tx.log()
}

func (tx *Tx) encodeSet(t *Table, key []byte) error {
	s := tx.s
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := tx.lockEntry(t, key, lock.Brief)
	if err != nil {
		return err
	}
	h, o := tx.h, tx.newOp(opPut, e.use, key)
	if o.tag = newTag(o.stamp, 0); !e.found || s.isGarbage(e.tag) {
		tx.encode(&s.space, o, opErase, 0)
		return nil
	}
	tx.encode(&s.space, o, opRestore, e.tag)
	s.owe(h, e.Len())
	h.undo, err = t.tree.AppendValue(h.undo, e.Item, e.Len())
	return err
}

// Delete removes a key, if it is there.
func (tx *Tx) Delete(t *Table, key []byte) error {
	if live, err := tx.encodeDelete(t, key); !live {
		return err
	}
	return tx.log()
}

func (tx *Tx) encodeDelete(t *Table, key []byte) (live bool, _ error) {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	e, err := tx.lockEntry(t, key, lock.Brief)
	if err == nil && !e.live() { // no stamp will keep it absent
		_, err = tx.lockEntry(t, key, lock.Exclusive)
		return false, err
	} else if err != nil {
		return false, err
	}
	tx.encodeMark(e.use, key, e.tag)
	return true, nil
}

func (tx *Tx) encodeMark(u *use, key []byte, was tag) {
	o := tx.newOp(opMark, u, key)
	o.tag = newTag(o.stamp, was.attempts()) | tagMarked
	tx.encode(u.space, o, opUnmark, was)
}

// An Entry is a key and its value. The caller owns both.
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
	batchBytesMax   = 32 << 10
)

// Scan yields, in order, the entries whose keys are from from up to, but not including, to. A nil to is beyond every
// key. It locks the range that it has passed over, so nothing can appear there. The loop may change the table, and
// sees its own changes. An error ends it.
func (tx *Tx) Scan(t *Table, from, to []byte) iter.Seq2[Entry, error] {
	from, to = bytes.Clone(from), bytes.Clone(to)
	return func(yield func(Entry, error) bool) {
		b := batch{from: from, size: batchEntriesMin}
		for more := to == nil || bytes.Compare(from, to) < 0; more; {
			var err error
			if more, err = tx.fill(&b, t, to); err != nil {
				yield(Entry{}, err)
				return
			}
			b.size = min(2*b.size, batchEntriesMax)
			for changes, i := tx.changes, 0; i < len(b.ends); i++ {
				e := b.entry(i)
				b.last = append(b.last[:0], e.Key...)
				if !yield(e, nil) {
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

// A batch is some entries of a scan, copied into one allocation.
type batch struct {
	from, last []byte
	size       int
	bytes      []byte
	ends       [][2]int // of each key and its value
}

func (b *batch) entry(i int) Entry {
	start, end := 0, b.ends[i]
	if i > 0 {
		start = b.ends[i-1][1]
	}
	return Entry{b.bytes[start:end[0]:end[0]], b.bytes[end[0]:end[1]:end[1]]}
}

// fill reads and locks the next batch, and moves b.from beyond it.
func (tx *Tx) fill(b *batch, t *Table, to []byte) (more bool, err error) {
	// Allocating takes as long as reading, so it is done before the store is locked, by the last batch's measure.
	b.bytes = make([]byte, 0, min(len(b.bytes)/max(len(b.ends), 1)*b.size, batchBytesMax))
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	obj := (*object)(t)
	if _, err := tx.enter(obj, false); err != nil {
		return false, err
	}
	for {
		var changer *holder
		var failure error
		end := to
		b.bytes, b.ends, more = b.bytes[:0], b.ends[:0], false
		err := t.tree.Ascend(b.from, func(it btree.Item) bool {
			key, tag := it.Key(), tag(it.Tag())
			if to != nil && bytes.Compare(key, to) >= 0 {
				return false
			}
			size := len(key) + it.Len()
			if len(b.ends) == b.size || len(b.ends) > 0 && size > cap(b.bytes)-len(b.bytes) {
				end, more = bytes.Clone(key), true
				return false
			}
			if changer = tx.h.blocker(obj, tag); changer != nil {
				end = append(bytes.Clone(key), 0)
				return false
			}
			if !tag.marked() {
				if size > cap(b.bytes) {
					b.bytes = make([]byte, 0, max(size, min(size*b.size, batchBytesMax)))
				}
				keyEnd := len(b.bytes) + len(key)
				b.bytes, failure = t.tree.AppendValue(append(b.bytes, key...), it, it.Len())
				b.ends = append(b.ends, [2]int{keyEnd, len(b.bytes)})
			}
			return failure == nil
		})
		if err = cmp.Or(err, failure); err != nil {
			return false, err
		}
		blocker := tx.h.Range(&t.locks, b.from, end, tx.readMode())
		if changer != nil {
			blocker = &changer.Owner
		}
		if blocker == nil {
			b.from = end
			return more, nil
		} else if err := tx.wait(blocker); err != nil {
			return false, err
		}
	}
}
