package store

import (
	"cmp"

	"example.com/reclog/store/internal/btree"
	"example.com/reclog/store/internal/lock"
)

// A Table maps keys of up to 1 KiB to values of up to 100 MiB, in the order of the keys' bytes.
type Table object

// Name returns the table's name.
func (t *Table) Name() string { return string(t.name) }

// Get returns the value of a key, which the caller owns, or [ErrNotFound].
func (tx *Tx) Get(t *Table, key []byte) ([]byte, error) {
	if value, found, ok := tx.glance(t, key); !ok {
		return tx.get(t, key, tx.readMode())
	} else if found {
		return value, nil
	}
	return nil, ErrNotFound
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
	return t.tree.CopyValue(e.Item)
}

// An entry is what a table's tree has for a key.
type entry struct {
	btree.Item
	use   *use
	tag   tag
	found bool
}

func (e *entry) live() bool { return e.found && !e.tag.marked() }

// lockEntry waits until no other transaction has changed a key or is in the way of this lock on it. A Brief lock that
// nothing competes for is left to logEntry.
func (tx *Tx) lockEntry(t *Table, key []byte, mode lock.Mode) (e entry, err error) {
	if len(key) > KeyBytesMax {
		return e, tooLarge("key", len(key), "1 KiB")
	}
	obj := (*object)(t)
	if e.use, err = tx.enter(obj, mode != lock.Shared); err != nil {
		return e, err
	}
	for h := tx.h; ; {
		if e.Item, e.found, err = t.tree.Fetch(key, &tx.s.mu); err != nil || tx.s.refusal != nil {
			return e, cmp.Or(tx.s.refusal, err)
		} else if e.tag = 0; e.found {
			e.tag = tag(e.Tag())
		}
		var blocker *lock.Owner
		if other := h.blocker(obj, e.tag); other != nil {
			blocker = &other.Owner
		} else if (h.stamp == 0 || e.tag.stamp() != h.stamp) && (mode != lock.Brief || !t.locks.Clear(key)) {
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
	s := tx.s
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := tx.lockEntry(t, key, lock.Brief)
	if err != nil {
		return err
	}
	e.use.vacant.occupy(key)
	h, o := tx.h, tx.newOp(opPut, e.use, key)
	if o.tag = newTag(o.stamp, 0); !e.found || s.isGarbage(e.tag) {
		tx.encode(&s.space, &o, opErase, 0)
	} else {
		tx.encode(&s.space, &o, opRestore, e.tag)
		s.owe(h, e.Len())
		if h.undo, err = t.tree.AppendValue(h.undo, e.Item, e.Len()); err != nil {
			return err
		}
	}
	return tx.logEntry(&o, value)
}

// Delete removes a key, if it is there.
func (tx *Tx) Delete(t *Table, key []byte) error {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	e, err := tx.lockEntry(t, key, lock.Brief)
	if err == nil && !e.live() { // no stamp will keep it absent
		e, err = tx.lockEntry(t, key, lock.Exclusive)
	}
	if err != nil || !e.live() {
		return err
	}
	return tx.logMark(e.use, key, e.tag, "")
}

// logMark deletes or dequeues an entry. id is the message's.
func (tx *Tx) logMark(u *use, key []byte, was tag, id string) error {
	o := tx.newOp(opMark, u, key)
	o.tag = newTag(o.stamp, was.attempts()) | tagMarked
	tx.encode(u.space, &o, opUnmark, was)
	tx.h.op = append(tx.h.op, id...)
	return tx.logEntry(&o, nil)
}
