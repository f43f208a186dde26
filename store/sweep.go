package store

import (
	"bytes"

	"example.com/reclog/store/internal/btree"
)

// collect removes an entry if it is garbage. It returns false if it could not look, or had no pages to copy into.
func (obj *object) collect(key []byte) bool {
	if obj.dropped {
		return true
	}
	s := obj.space
	if provide(obj.tree.Set, 2*btree.ChangePagesMax+s.pages.DirectoryPages(), 0) != nil {
		return false
	}
	_, err := obj.erase(key, s.isGarbage)
	return err == nil
}

func (sp *space) isGarbage(t tag) bool { return t.marked() && sp.holders.find(t.stamp()) == nil }

func (sp *space) wakeSweeper() { nudge(sp.sweeperWake) }

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// sweepAll removes the garbage that no transaction listed: that of a large one, or from before a restart.
func (sp *space) sweepAll(stop, orStop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-orStop:
			return
		case <-sp.sweeperWake:
		}
		sp.mu.Lock()
		var littered []*object
		for _, objects := range sp.objects {
			for _, obj := range objects {
				if obj.littered {
					littered = append(littered, obj)
				}
			}
		}
		for _, obj := range littered {
			obj.littered = false
			obj.littered = !obj.sweep() || obj.littered
		}
		sp.mu.Unlock()
	}
}

// sweep returns false if it must be tried again later.
func (obj *object) sweep() bool {
	s := obj.space
	for from, more := []byte(nil), true; more && s.refusal == nil && s.restarted && obj.garbage() > 0; {
		if obj.frozen != nil { // a change would spoil the survey of its pages
			return false
		}
		var keys [][]byte
		seen := 0
		more = false
		err := obj.tree.Ascend(from, func(it btree.Item) bool {
			if seen++; seen > turnEntries {
				from, more = bytes.Clone(it.Key()), true
			} else if s.isGarbage(tag(it.Tag())) {
				keys = append(keys, bytes.Clone(it.Key()))
			}
			return !more
		})
		for _, key := range keys {
			if !obj.collect(key) {
				return false
			}
		}
		if err != nil { // damage, which a reader will report
			return true
		}
		s.mu.yield()
	}
	return true
}

// garbage counts the marked entries that no open transaction holds.
func (obj *object) garbage() int64 {
	n := obj.marks
	for _, h := range obj.space.active {
		if i := h.find(obj); i >= 0 {
			n -= h.uses[i].marks
		}
	}
	return n
}
