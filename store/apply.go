package store

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"example.com/reclog/store/internal/btree"
	"example.com/reclog/store/internal/pager"
)

// Apply implements [logmgr.Resource].
func (r resource) Apply(b []byte) error {
	var o op
	if err := o.parse(b); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.performOrFail(&o)
}

func (s *Store) performOrFail(o *op) error {
	err := s.perform(o)
	if err != nil {
		s.fail(failure(err))
	}
	return err
}

func (sp *space) objectOf(o *op) *object {
	if o.object != nil {
		return o.object
	}
	return sp.objects[o.kind][string(o.name)]
}

// perform applies an op, and takes account of it for the transactions that it names.
func (sp *space) perform(o *op) error {
	if !sp.restarted {
		sp.lastStamp = max(sp.lastStamp, o.stamp)
		for f := (fields{rest: o.ended}); len(f.rest) > 0 && !f.bad; {
			if h := sp.holders.find(f.number()); h != nil {
				sp.finish(h, true)
			}
		}
	}
	if h := sp.holders.find(o.stamp); h != nil {
		h.DropBrief() // its stamp takes over
		if o.code == opRestore {
			sp.owe(h, -len(o.value))
		}
	}
	return sp.apply(o)
}

func (sp *space) apply(o *op) error {
	switch {
	case o.code == opDefine:
		f := fields{rest: o.value}
		if settings := sp.parseSettings(&f); !f.bad {
			obj := sp.define(o.kind, o.name, settings)
			obj.seq = max(obj.seq, uint64(o.tag))
			return nil
		}
		return errMalformed
	case o.code >= opPool && (len(o.key) != 1 || o.key[0] >= pager.SetsMax):
		return errMalformed
	case o.code == opPool:
		sp.pages.Pool(int(o.key[0])).Resize(int64(o.tag))
		sp.scratch = btree.Scratch{} // it points into pages, and one would keep its whole slab
		return nil
	case o.code == opPageSet:
		sp.pages.Define(int(o.key[0]), int(o.tag%pager.SetsMax))
		return nil
	}
	obj := sp.objectOf(o)
	if obj == nil {
		return fmt.Errorf("the log changes %v %q, which the page sets do not have", o.kind, o.name)
	}
	found, err := obj.apply(o)
	if err == nil && !found {
		return fmt.Errorf("the log changes key %q of %v %q, which the page sets do not have", o.key, o.kind, o.name)
	}
	return err
}

func (obj *object) apply(o *op) (found bool, err error) {
	switch o.code {
	case opPut, opRestore:
		if obj.kind == queueKind && obj.space.restarted {
			obj.arriving--
		}
		return true, obj.put(o.key, o.tag, o.value)
	case opMark, opUnmark:
		return obj.retag(o)
	case opErase:
		return obj.erase(o.key, func(tag) bool { return true })
	case opMove:
		return obj.move(o.key, o.value, o.tag)
	}
	obj.tree.Drop()
	obj.entries, obj.marks = 0, 0
	if obj.dropped = o.code == opDrop; obj.dropped {
		delete(obj.space.objects[obj.kind], string(obj.name))
		if obj.kind == queueKind {
			obj.wakeAll()
		}
	}
	return true, nil
}

// count adds an entry to the object's counts, or with -1 takes one away.
func (obj *object) count(t tag, n int64) {
	if !t.marked() {
		obj.entries += n
		return
	}
	obj.marks += n
	if h := obj.space.holders.find(t.stamp()); h != nil {
		h.use(obj).marks += n
	}
}

func (obj *object) put(key []byte, t tag, value []byte) error {
	old, found, err := obj.tree.Put(key, uint64(t), value)
	if err != nil {
		return err
	}
	if obj.count(t, 1); found {
		obj.count(tag(old), -1)
	}
	if obj.kind == tableKind {
		return nil
	}
	obj.seq = max(obj.seq, placeOf(key).seq+1)
	return obj.index(key, value, true)
}

func (obj *object) retag(o *op) (found bool, _ error) {
	old, found, err := obj.tree.Retag(o.key, uint64(o.tag))
	if !found {
		return false, err
	}
	if o.code == opMark {
		obj.space.holderOf(o.stamp).marked(obj, o.key)
	} else if obj.kind == queueKind {
		obj.giveBack(o.key, o.tag)
	} else if h := obj.space.holders.find(o.stamp); h != nil {
		h.use(obj).vacant.occupy(o.key)
	}
	obj.count(tag(old), -1)
	obj.count(o.tag, 1)
	if obj.kind == tableKind || o.code == opMark && !obj.indexed {
		return true, nil
	}
	start, _, err := obj.startAt(o.key)
	if err != nil {
		return true, err
	}
	return true, obj.index(o.key, start, o.code == opUnmark)
}

// erase removes an entry from the tree, if ok accepts its tag.
func (obj *object) erase(key []byte, ok func(tag) bool) (erased bool, err error) {
	var was tag
	var start []byte
	erased, failure := obj.tree.Delete(key, func(it btree.Item) bool {
		was = tag(it.Tag())
		start, err = obj.start(it)
		return err == nil && ok(was)
	})
	if !erased {
		return false, cmp.Or(err, failure)
	}
	obj.count(was, -1)
	return true, obj.index(key, start, false)
}

func (obj *object) move(from, to []byte, t tag) (found bool, _ error) {
	start, found, err := obj.startAt(from)
	if !found || err != nil {
		return false, err
	}
	if _, err := obj.tree.Move(from, to, uint64(t)); err != nil {
		return false, err
	}
	obj.giveBack(to, t)
	return true, cmp.Or(obj.index(from, start, false), obj.index(to, start, true))
}

// start returns enough of a message for index, valid until the next call.
func (obj *object) start(it btree.Item) (_ []byte, err error) {
	if obj.kind == tableKind {
		return nil, nil
	}
	s := obj.space
	if s.start, err = obj.tree.AppendValue(s.start[:0], it, min(it.Len(), 2)); err == nil && len(s.start) == 2 && s.start[0] != 0 {
		length, n := binary.Uvarint(s.start)
		s.start, err = obj.tree.AppendValue(s.start[:0], it, min(it.Len(), max(n, 0)+int(length)))
	}
	return s.start, err
}

// startAt is start for the message at a key.
func (obj *object) startAt(key []byte) (start []byte, found bool, err error) {
	it, found, err := obj.tree.Get(key)
	if found {
		start, err = obj.start(it)
	}
	return start, found, err
}

// index adds or removes the index entry of the message with this key and start, if it is to have one.
func (obj *object) index(key, start []byte, add bool) (err error) {
	f := fields{rest: start}
	id := f.bytes()
	if len(id) == 0 || key[0] != readyKeys {
		return nil
	}
	hash := hashOf(id)
	entry := placeOf(key).under(correlatedKeys, hash)
	if add {
		obj.indexed = true
		obj.wakeChoosy(hash)
		_, _, err = obj.tree.Put(entry.bytes(), 0, nil)
	} else {
		_, err = obj.tree.Delete(entry.bytes(), func(btree.Item) bool { return true })
	}
	return err
}
