package store

import "example.com/reclog/store/internal/lock"

// What is in this file is called with the store locked.

// newOp starts an op that changes an object.
func (tx *Tx) newOp(c code, u *use, key []byte) op {
	s, h := tx.s, tx.h
	if h.stamp == 0 {
		s.lastStamp++
		h.stamp = s.lastStamp
	}
	if u.space.enrol(h); c != opMove {
		u.write()
	}
	h.key = append(h.key[:0], key...) // or every caller's would escape to the heap
	return op{code: c, kind: u.kind, pageSet: uint8(u.settings.PageSet), stamp: h.stamp, name: u.name, key: h.key, object: u.object}
}

// encode puts the head of an op, and of the one that undoes it, in the holder's scratch space. Values are then
// appended to those.
func (tx *Tx) encode(sp *space, o *op, undo code, undoTag tag) {
	h := tx.h
	if o.structure, h.undo = sp.structure, h.undo[:0]; undo != 0 {
		back := *o
		back.code, back.tag = undo, undoTag
		h.undo = back.appendHead(h.undo)
	}
	o.ended, sp.ended = sp.ended, sp.ended[:0]
	h.op = o.appendHead(h.op[:0])
	h.valueAt = len(h.op)
}

// lockedBytesMax bounds a change, with its undo, that is logged with the store locked. Copying more would keep others waiting.
const lockedBytesMax = 4 << 10

// logEntry logs and applies what encode began, with tail at its end: a change to a key that no other transaction has
// locked. If it must let go of the store for that, it locks the key meanwhile.
func (tx *Tx) logEntry(o *op, tail []byte) error {
	s, h := tx.s, tx.h
	tx.changes++
	if o.structure == nil && len(h.op)+len(tail)+len(h.undo) <= lockedBytesMax {
		h.op, tail = append(h.op, tail...), nil
		if o.value = h.op[h.valueAt:]; s.reserve(o) == nil {
			tried, err := tx.Unit().TryChange(tx.ctx, ResourceName, h.op, h.undo, func() error { return s.performOrFail(o) })
			if tried {
				return err
			}
		}
	}
	h.Key(&o.object.locks, o.key, lock.Brief)
	return tx.logUnlocked(o.object.space, tail)
}

func (tx *Tx) logUnlocked(sp *space, tail []byte) error {
	h := tx.h
	tx.s.mu.Unlock()
	defer tx.s.mu.Lock()
	h.op = append(h.op, tail...)
	return tx.Unit().Change(tx.ctx, sp.resource(), h.op, h.undo)
}
