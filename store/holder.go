package store

import (
	"encoding/binary"
	"slices"

	"example.com/reclog/store/internal/lock"
)

// A holder is what the store keeps of an open transaction. Its size does not depend on how much that changes.
type holder struct {
	lock.Owner
	stamp    uint64 // 0 until it changes something
	index    int    // among the store's active holders
	prepared bool
	awaiting bool // a message, which may never come
	uses     []use
	owed     int // bytes of old values that its rollback would put back

	// garbage lists the entries that it has marked, by the index of a use and a key, until that grows too long.
	garbage []byte

	op, undo []byte // scratch
}

// A use is what a transaction has done to one object.
type use struct {
	*object
	wrote    bool
	idle     bool // it only looked for a message, and has waited since
	marks    int64
	unlisted bool // it has marked entries that garbage does not list

	// Of a queue:
	enqueued [priorities]span
	own      [priorities]span // the part of enqueued in which it may itself find a message
	due      int64            // when the first of its delayed messages falls due, or 0
	ids      []uint64         // the hashes of its messages' correlation ids
	moreIDs  bool             // than ids lists
}

const (
	garbageBytesMax = 64 << 10
	scratchBytesMax = 64 << 10
	idleHoldersMax  = 1024
	endedBytesMax   = 4 << 10
	idsMax          = 64
)

func (h *holder) find(obj *object) int {
	for i := range h.uses {
		if h.uses[i].object == obj {
			return i
		}
	}
	return -1
}

// use returns the holder's use of an object, which is valid until it uses another.
func (h *holder) use(obj *object) *use {
	i := h.find(obj)
	if i < 0 {
		i, h.uses = len(h.uses), append(h.uses, use{object: obj})
	}
	h.uses[i].idle = false
	return &h.uses[i]
}

// using reports whether the object must not be cleared or deleted under the holder.
func (h *holder) using(obj *object) bool {
	i := h.find(obj)
	return i >= 0 && !h.uses[i].idle
}

// owe keeps room in the page sets for what a rollback would put back, or with a negative n gives it up.
func (s *Store) owe(h *holder, n int) {
	n = max(n, -h.owed)
	h.owed, s.owed = h.owed+n, s.owed+n
}

func (u *use) write() {
	if !u.wrote {
		u.wrote = true
		u.writers++
	}
}

func (h *holder) marked(obj *object, key []byte) {
	if u := h.use(obj); len(h.garbage) > garbageBytesMax {
		u.unlisted = true
	} else {
		h.garbage = appendField(binary.AppendUvarint(h.garbage, uint64(h.find(obj))), key)
	}
}

func (s *Store) newHolder(born uint64) (h *holder) {
	if n := len(s.idle); n > 0 {
		h, s.idle = s.idle[n-1], s.idle[:n-1]
	} else {
		h = new(holder)
	}
	h.Born, h.index, s.active = born, len(s.active), append(s.active, h)
	return h
}

// holderOf returns the holder of a stamp. Restart makes one when it meets the stamp.
func (s *Store) holderOf(stamp uint64) *holder {
	h := s.holders[stamp]
	if h == nil {
		h = s.newHolder(1)
		h.stamp, s.holders[stamp] = stamp, h
	}
	return h
}

// blocker returns the other open transaction that has changed an entry, if one has.
func (h *holder) blocker(obj *object, t tag) *holder {
	if obj.writers == 0 || t.stamp() == h.stamp {
		return nil
	}
	return obj.store.holders[t.stamp()]
}

// finish ends a transaction, once its commit is durable or its rollback is done: it frees its locks and its
// messages, and removes its garbage.
func (s *Store) finish(h *holder, committed bool) {
	if h.stamp != 0 {
		delete(s.holders, h.stamp)
	}
	if len(h.garbage) > 0 && s.restarted && len(s.ended) < endedBytesMax {
		s.ended = binary.AppendUvarint(s.ended, h.stamp)
	}
	for f := (fields{rest: h.garbage}); committed && s.refusal == nil && len(f.rest) > 0; {
		u, key := &h.uses[f.number()], f.bytes()
		u.unlisted = !u.collect(key) || u.unlisted
	}
	for i := range h.uses {
		u := &h.uses[i]
		if u.wrote {
			u.writers--
		}
		if u.frozen == h {
			u.frozen = nil
		}
		if u.unlisted {
			u.littered = true
			s.wakeSweeper()
		}
		if u.kind == queueKind {
			u.release(u, committed)
		}
	}
	h.Release()
	h.Born = 0

	last := len(s.active) - 1
	s.active[h.index], s.active[last].index = s.active[last], h.index
	s.active, s.owed = slices.Delete(s.active, last, last+1), s.owed-h.owed
	if len(s.idle) < idleHoldersMax && cap(h.op)+cap(h.undo)+cap(h.garbage) <= scratchBytesMax {
		clear(h.uses)
		h.stamp, h.prepared, h.owed, h.uses, h.garbage = 0, false, 0, h.uses[:0], h.garbage[:0]
		s.idle = append(s.idle, h)
	}
}
