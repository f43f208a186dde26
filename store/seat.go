package store

import (
	"bytes"
	"sync"

	"example.com/reclog/store/internal/btree"
	"example.com/reclog/store/internal/lock"
	"example.com/reclog/store/internal/pager"
)

// A seat is where a read-only transaction notes the keys that it has read, in place of locking them. See [latch].
type seat struct {
	mu     sync.Mutex
	listed bool
	tx     *Tx // nil once it has left, or been unseated
	tables []*object
	keys   []byte // a field for each of tables
	hits   map[*pager.Pool]uint64
	_      [32]byte // keeps two seats off one cache line
}

// glancesMax is well below the number of keys at which a transaction must lock their table, and so might have to wait.
const glancesMax = 1024

func spareSeat(spare *sync.Pool) *seat {
	if s, ok := spare.Get().(*seat); ok {
		return s
	}
	return &seat{hits: map[*pager.Pool]uint64{}}
}

// glance is Get from a seat. It leaves to the latch whatever is not plain: an error, a wait, a read of the disk.
func (tx *Tx) glance(t *Table, key []byte) (value []byte, found, ok bool) {
	if tx.gets++; !tx.readOnly || tx.ended || tx.gets > glancesMax || !tx.s.mu.seat(tx) {
		return nil, false, false
	}
	s, obj := tx.seat, (*object)(t)
	defer s.mu.Unlock()
	if tx.usable() != nil || len(key) > KeyBytesMax || t == nil || t.space != &tx.s.space || t.dropped || t.frozen != nil || !t.locks.AllShared() {
		return nil, false, false
	}
	var look btree.Look
	if t.tree.Peek(&look, key); look.Missing != 0 {
		return nil, false, false
	} else if look.Found {
		inline, whole := look.Value()
		if !whole || obj.changer(tag(look.Tag())) != nil {
			return nil, false, false
		} else if found = !tag(look.Tag()).marked(); found {
			value = bytes.Clone(inline)
		}
	}
	s.tables, s.keys = append(s.tables, obj), appendField(s.keys, key)
	s.hits[t.tree.Set.Pool] += look.Hits
	return value, found, true
}

// leaveSeat gives up what the transaction has read there. After it, nobody else sets tx.h.
func (tx *Tx) leaveSeat() {
	if s := tx.seat; s != nil {
		s.mu.Lock()
		s.vacate()
		s.mu.Unlock()
		tx.seat = nil
		tx.s.mu.spare.Put(s)
	}
}

func (s *seat) vacate() {
	clear(s.tables)
	s.tx, s.tables, s.keys = nil, s.tables[:0], s.keys[:0]
}

// empty gives the seat's transaction its locks. Nobody is in their way, since nothing has changed since it looked.
func (s *seat) empty() {
	keys := fields{rest: s.keys}
	for _, obj := range s.tables {
		s.tx.hold()
		s.tx.h.use(obj)
		s.tx.h.Key(&obj.locks, keys.bytes(), lock.Shared)
	}
	for pool, hits := range s.hits {
		pool.Hits += hits
	}
	clear(s.hits)
	s.vacate()
	s.listed = false
}
