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
	places   map[*object]int // of those uses that are too far on to search for
	spaces   []*space        // that know it by its stamp
	owed     int             // bytes of old values that its rollback would put back

	// garbage lists the entries that it has marked, by the index of a use and a key, until that grows too long.
	garbage []byte

	key, op, undo []byte // scratch
	valueAt       int    // in op
}

// A use is what a transaction has done to one object.
type use struct {
	*object
	wrote    bool
	idle     bool // it only looked for a message, and has waited since
	marks    int64
	unlisted bool // it has marked entries that garbage does not list

	vacant vacancies // of a table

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
	usesSearchedMax = 32
)

func (h *holder) find(obj *object) int {
	for i := range min(len(h.uses), usesSearchedMax) {
		if h.uses[i].object == obj {
			return i
		}
	}
	if h.places != nil {
		if i, ok := h.places[obj]; ok {
			return i
		}
	}
	return -1
}

// use returns the holder's use of an object, which is valid until it uses another.
func (h *holder) use(obj *object) *use {
	i := h.find(obj)
	if i < 0 {
		i = len(h.uses)
		h.uses = slices.Grow(h.uses, 1)[:i+1] // what lies beyond is zero, and a use is large
		h.uses[i].object = obj
		if i == usesSearchedMax {
			h.places = map[*object]int{obj: i}
		} else if i > usesSearchedMax {
			h.places[obj] = i
		}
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
func (c *core) owe(h *holder, n int) {
	n = max(n, -h.owed)
	h.owed, c.owed = h.owed+n, c.owed+n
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

func (c *core) newHolder(born uint64) (h *holder) {
	if n := len(c.idle); n > 0 {
		h, c.idle = c.idle[n-1], c.idle[:n-1]
	} else {
		h = new(holder)
	}
	h.Born, h.index, c.active = born, len(c.active), append(c.active, h)
	return h
}

// holderOf returns the holder of a stamp. Restart makes one when it meets the stamp.
func (sp *space) holderOf(stamp uint64) *holder {
	h := sp.holders.find(stamp)
	if h == nil {
		h = sp.newHolder(1)
		h.stamp = stamp
		sp.enrol(h)
	}
	return h
}

// enrol makes a holder's stamp a lock in the space.
func (sp *space) enrol(h *holder) {
	if !slices.Contains(h.spaces, sp) {
		h.spaces = append(h.spaces, sp)
		sp.holders.add(h)
	}
}

// blocker returns the other open transaction that has changed an entry, if one has.
func (h *holder) blocker(obj *object, t tag) *holder {
	if t.stamp() == h.stamp {
		return nil
	}
	return obj.changer(t)
}

// changer returns the open transaction that has changed an entry, if one has.
func (obj *object) changer(t tag) *holder {
	if obj.writers == 0 {
		return nil
	}
	return obj.space.holders.find(t.stamp())
}

// finish ends a transaction, once its commit is durable or its rollback is done: it frees its locks and its
// messages, and removes its garbage.
func (c *core) finish(h *holder, committed bool) {
	for _, sp := range h.spaces {
		if sp.holders.remove(h); len(h.garbage) > 0 && sp.restarted && len(sp.ended) < endedBytesMax {
			sp.ended = binary.AppendUvarint(sp.ended, h.stamp)
		}
	}
	for f := (fields{rest: h.garbage}); committed && len(f.rest) > 0; {
		u, key := &h.uses[f.number()], f.bytes()
		u.unlisted = u.space.refusal != nil || !u.collect(key) || u.unlisted
	}
	for i := range h.uses {
		u := &h.uses[i]
		if u.wrote {
			u.writers--
		}
		if u.frozen == h {
			u.frozen = nil
			u.space.wakeSweeper()
		}
		if u.unlisted {
			u.littered = true
			u.space.wakeSweeper()
		}
		if u.kind == queueKind {
			u.release(u, committed)
		}
	}
	h.Release()
	h.Born = 0

	last := len(c.active) - 1
	c.active[h.index], c.active[last].index = c.active[last], h.index
	c.active, c.owed = slices.Delete(c.active, last, last+1), c.owed-h.owed
	if len(c.idle) < idleHoldersMax && h.places == nil && cap(h.op)+cap(h.undo)+cap(h.garbage) <= scratchBytesMax {
		clear(h.uses)
		h.stamp, h.prepared, h.owed, h.uses, h.spaces, h.garbage = 0, false, 0, h.uses[:0], h.spaces[:0], h.garbage[:0]
		c.idle = append(c.idle, h)
	}
}
