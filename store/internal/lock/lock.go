// Package lock keeps the locks that a store's transactions take on keys and ranges, and finds deadlocks. A change
// is locked by the stamp that it leaves in the tree, so these are only for reads, and for a write until it is made.
//
// Nothing here is synchronised. The caller holds one mutex for every call, and lends it to Wait.
package lock

import (
	"bytes"
	"slices"
	"unsafe"
)

// A Mode is what a lock is for.
type Mode uint8

// The modes. A Brief lock is exclusive, and lasts only until its owner takes another.
const (
	Shared Mode = iota
	Exclusive
	Brief
)

// Past these, an owner locks whole tables, so that its locks take bounded memory.
const (
	keysMax   = 4096
	rangesMax = 64
)

// spareMax is how many ended key locks a table keeps, to use again.
const spareMax = 16

// A Table holds the locks on one table or queue.
type Table struct {
	keys      map[string]*keyLock // whose names refer to the locks' own bytes
	spare     []*keyLock
	exclusive []*keyLock
	ranges    []*rangeLock

	exclusiveRanges int
}

type keyLock struct {
	table   *Table
	key     []byte
	writer  *Owner
	index   int  // in the table's exclusive locks
	granted bool // its writer has nobody left to wait for
	readers []*Owner
}

// A rangeLock covers the keys from low up to, but not including, high. A nil high is beyond every key.
type rangeLock struct {
	table     *Table
	owner     *Owner
	low, high []byte
	mode      Mode
}

func before(key, high []byte) bool { return high == nil || bytes.Compare(key, high) < 0 }

func (r *rangeLock) holds(key []byte) bool {
	return bytes.Compare(r.low, key) <= 0 && before(key, r.high)
}

// Key locks a key, or returns the owner to wait for before trying again. A writer that finds only readers in its
// way takes the lock before it waits for them, so that more cannot starve it.
func (o *Owner) Key(t *Table, key []byte, mode Mode) (blocker *Owner) {
	l := t.keys[string(key)]
	if l != nil && l.writer == o {
		if mode != Brief && o.brief == l && len(o.keys) >= keysMax {
			return o.Range(t, nil, nil, Exclusive)
		} else if mode != Brief && o.brief == l {
			o.brief, o.keys = nil, append(o.keys, l)
		}
		return l.grant()
	}
	if l != nil && mode == Shared && slices.Contains(l.readers, o) {
		return nil
	}
	covered := false
	for _, r := range t.ranges {
		switch {
		case !r.holds(key):
		case r.owner == o:
			covered = covered || mode == Shared || r.mode == Exclusive
		case r.mode != Shared:
			return r.owner
		}
	}
	switch {
	case l != nil && l.writer != nil && covered && mode == Shared && !l.granted: // the writer is waiting for o
		return nil
	case l != nil && l.writer != nil:
		return l.writer
	case covered && l == nil:
		return nil
	case mode != Brief && len(o.keys) >= keysMax && !covered:
		return o.Range(t, nil, nil, mode)
	}
	if mode == Brief {
		o.dropBrief()
	}
	if l == nil {
		l = t.add(key)
	}
	if mode == Shared {
		l.readers, o.keys = append(l.readers, o), append(o.keys, l)
		return nil
	}
	l.writer, l.index, t.exclusive = o, len(t.exclusive), append(t.exclusive, l)
	if mode == Brief {
		o.brief = l
	} else {
		o.keys = append(o.keys, l)
	}
	return l.grant()
}

// grant returns a reader that the lock's writer must still wait for, if there is one.
func (l *keyLock) grant() *Owner {
	if l.granted {
		return nil
	}
	for _, r := range l.table.ranges {
		if r.owner != l.writer && r.holds(l.key) {
			return r.owner
		}
	}
	reader := l.otherReader(l.writer)
	l.granted = reader == nil
	return reader
}

// Clear reports whether nobody has locked the key, or any range.
func (t *Table) Clear(key []byte) bool { return len(t.ranges) == 0 && t.keys[string(key)] == nil }

// Writer returns who has a key locked exclusively, if anyone has.
func (t *Table) Writer(key []byte) *Owner {
	if l := t.keys[string(key)]; l != nil {
		return l.writer
	}
	return nil
}

// AllShared reports whether no lock could be in a reader's way. It looks at nothing that the release of shared locks
// changes, so it may overlap that.
func (t *Table) AllShared() bool { return len(t.exclusive)+t.exclusiveRanges == 0 }

func (t *Table) add(key []byte) *keyLock {
	if t.keys == nil {
		t.keys = map[string]*keyLock{}
	}
	var l *keyLock
	if n := len(t.spare); n > 0 {
		l, t.spare = t.spare[n-1], t.spare[:n-1]
	} else {
		l = &keyLock{table: t}
	}
	l.key = append(l.key[:0], key...)
	t.keys[unsafe.String(unsafe.SliceData(l.key), len(l.key))] = l
	return l
}

func (l *keyLock) otherReader(o *Owner) *Owner {
	for _, r := range l.readers {
		if r != o {
			return r
		}
	}
	return nil
}

// Range locks the keys from low up to high, present or not, or returns the owner to wait for before trying again.
// It keeps low and high. Like a writer, it takes the lock before it waits for those who have single keys.
func (o *Owner) Range(t *Table, low, high []byte, mode Mode) (blocker *Owner) {
	if len(o.ranges) >= rangesMax {
		low, high = nil, nil
	}
	var own *rangeLock
	for _, r := range t.ranges {
		switch {
		case r.owner == o:
			if r.mode == mode && bytes.Compare(r.low, low) <= 0 && (r.high == nil || bytes.Compare(low, r.high) <= 0) {
				own = r
			}
		case (mode != Shared || r.mode != Shared) && before(low, r.high) && before(r.low, high):
			return r.owner
		}
	}
	asked := rangeLock{low: low, high: high}
	for _, l := range t.exclusive { // a writer that is waiting goes first, unless it waits for this very lock
		if l.writer != o && !l.granted && asked.holds(l.key) && (own == nil || !own.holds(l.key)) {
			return l.writer
		}
	}
	if own == nil {
		own = &rangeLock{t, o, low, high, mode}
		t.ranges, o.ranges = append(t.ranges, own), append(o.ranges, own)
		if mode != Shared {
			t.exclusiveRanges++
		}
	} else if own.high != nil && before(own.high, high) {
		own.high = high
	}
	for _, l := range t.exclusive {
		if l.writer != o && l.granted && own.holds(l.key) {
			return l.writer
		}
	}
	if mode != Shared {
		for _, l := range t.keys {
			if r := l.otherReader(o); r != nil && own.holds(l.key) {
				return r
			}
		}
	}
	return nil
}

func (o *Owner) dropBrief() {
	if l := o.brief; l != nil {
		o.brief = nil
		l.unwrite()
		l.tidy()
	}
}

// DropBrief ends the owner's Brief lock, and has those who wait for the owner look again.
func (o *Owner) DropBrief() {
	o.dropBrief()
	o.wakeWaiters()
}

func (l *keyLock) unwrite() {
	t, last := l.table, len(l.table.exclusive)-1
	t.exclusive[l.index], t.exclusive[last].index = t.exclusive[last], l.index
	t.exclusive[last], l.writer, l.granted = nil, nil, false
	t.exclusive = t.exclusive[:last]
}

func (l *keyLock) tidy() {
	if t := l.table; l.writer == nil && len(l.readers) == 0 {
		if delete(t.keys, string(l.key)); len(t.spare) < spareMax {
			t.spare = append(t.spare, l)
		}
	}
}

// Release ends all the owner's locks, and wakes those who wait for it. The owner may then be used again.
func (o *Owner) Release() {
	o.dropBrief()
	for _, l := range o.keys {
		i := slices.Index(l.readers, o)
		if i < 0 && l.writer != o { // it is listed twice if it was read and then written
			continue
		}
		if l.writer == o {
			l.unwrite()
		}
		if i >= 0 {
			l.readers = slices.Delete(l.readers, i, i+1)
		}
		l.tidy()
	}
	for _, r := range o.ranges {
		i := slices.Index(r.table.ranges, r)
		if r.table.ranges = slices.Delete(r.table.ranges, i, i+1); r.mode != Shared {
			r.table.exclusiveRanges--
		}
	}
	clear(o.keys)
	clear(o.ranges)
	o.keys, o.ranges = o.keys[:0], o.ranges[:0]
	o.wakeWaiters()
}
