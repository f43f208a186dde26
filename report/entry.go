package report

import (
	"slices"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// An entry is a record, decoded. One is used over and over.
type entry struct {
	logmgr.Record
	log *history

	stored     []byte // the compressed data, if that is to be shown
	expanded   []byte
	op, undo   []byte // nil unless it is a change or a compensation
	ofStore    bool
	change     store.Outline // if ofStore
	definition *store.Change // if it defines an object, a pool or a page set
}

func (e *entry) shown() []byte {
	if e.stored != nil {
		return e.stored
	}
	return e.Data
}

// expand keeps the data as it is stored for printing, and expands it for everything else.
func (e *entry) expand() {
	e.stored = nil
	if e.Codec != compress.Raw {
		// Data that will not expand can still be shown, which is what this mode is for.
		e.expanded, _ = compress.Decode(e.expanded[:0], e.Data, e.Codec, 2*logmgr.RecordBytesMax)
		e.stored, e.Data = e.Data, e.expanded
	}
}

// decode takes the data apart, and notes what it tells of the log.
func (e *entry) decode() {
	e.op, e.undo, _ = e.Ops()
	e.definition = nil
	ours := e.op != nil && (int(e.RM) == e.log.storeRM || int(e.RM) == e.log.sharedRM)
	e.ofStore = ours && e.change.Parse(e.op) == nil
	switch {
	case e.ofStore:
		if a := e.change.Action; a == store.ActionDefine || a == store.ActionBufferPool || a == store.ActionPageSet {
			e.define()
		}
	case ours:
		e.log.undecoded++
	case e.Type == logmgr.TypeCheckpoint:
		// Resources are only ever added, so an old checkpoint may know fewer than we do.
		if k, _ := e.Checkpoint(); e.log.storeRM < 0 && slices.Contains(k.Resources, store.ResourceName) ||
			e.log.sharedRM < 0 && slices.Contains(k.Resources, logmgr.SharedResource) {
			e.log.nameResources(k.Resources)
		}
	}
}

func (e *entry) define() {
	c, err := store.ParseChange(e.op)
	e.ofStore = err == nil
	if e.ofStore {
		e.definition = &c
	}
}

// pursue notes a selected enqueue, since what later befalls its message has no body, and mostly no id, to be
// selected by.
func (e *entry) pursue() {
	switch queue := (queueID{e.owner(), string(e.change.Structure), string(e.change.Queue)}); {
	case !e.ofStore:
	case e.change.Action == store.ActionEnqueue:
		if e.log.pursuits[queue] == nil {
			e.log.pursuits[queue] = map[uint64]bool{}
		}
		e.log.pursuits[queue][e.change.Sequence] = true
	case e.empties():
		delete(e.log.pursuits, queue)
	}
}

// owner returns the log whose store has the object that is changed, or nil if that is shared.
func (e *entry) owner() *history {
	if len(e.change.Structure) > 0 {
		return nil
	}
	return e.log
}

func (e *entry) empties() bool {
	return e.change.Action == store.ActionClear || e.change.Action == store.ActionDrop
}

// pursued reports whether the record acts on a message whose enqueue was selected.
func (e *entry) pursued() bool {
	messages := e.log.pursuits[queueID{e.owner(), string(e.change.Structure), string(e.change.Queue)}]
	return e.ofStore && e.definition == nil && messages != nil &&
		(e.empties() || e.change.Action != store.ActionEnqueue && messages[e.change.Sequence])
}

// Page sets are numbered below pageSets.
const (
	pageSets  = 100
	noPageSet = -1
)

func (e *entry) pageSet() int {
	if !e.ofStore || e.change.Action == store.ActionBufferPool || len(e.change.Structure) > 0 {
		return noPageSet
	}
	return e.change.PageSet
}
