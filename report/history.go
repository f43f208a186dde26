package report

import (
	"context"
	"slices"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store"
)

// detached is the state of a log that is read without its bootstrap data set.
const detached = "detached"

// A history is what has been learnt of one log so far. Inputs that are parts of the same log share it.
type history struct {
	name   string // empty if the report has no other log
	label  string // the log field, ready to print
	format Format

	managers [256]string
	printed  [256]string // the same, quoted
	storeRM  int         // -1 if the log has no store
	sharedRM int         // -1 if it has been in no group

	undecoded int      // records of the store
	pursuits  pursuits // of every log, since one member may take what another put

	first, last rba.RBA // of the records read
	lastLRSN    rba.LRSN
	units       units
	tallies     tallies
}

// pursuits are the selected messages, by queue and sequence.
type pursuits map[queueID]map[uint64]bool

// A queueID tells a queue from others of its name.
type queueID struct {
	owner           *history // nil if it is shared
	structure, name string
}

func newHistory(format Format, pursued pursuits) *history {
	h := &history{format: format, pursuits: pursued, units: newUnits()}
	h.nameResources(nil)
	return h
}

// nameResources names each resource manager. A resource goes by its own name.
func (h *history) nameResources(resources []string) {
	h.storeRM, h.sharedRM = -1, -1
	for rm := range h.managers {
		name := logmgr.ResourceManager(rm).String()
		if r := rm - int(logmgr.RMFirstResource); 0 <= r && r < len(resources) && resources[r] != "" {
			name = resources[r]
		}
		if name != h.managers[rm] {
			h.managers[rm], h.printed[rm] = name, h.format.quote(name)
		}
		switch name {
		case store.ResourceName:
			h.storeRM = rm
		case logmgr.SharedResource:
			h.sharedRM = rm
		}
	}
}

// findResources looks ahead for the names that a detached log has only in its checkpoints. If none is near, a resource
// whose every operation is a well-formed one of a store is taken for the store, or for its group.
func findResources(ctx context.Context, log *logmgr.Inspector, from rba.RBA) []string {
	const lookAhead = 16 << 20
	var bad [256]bool
	names := make([]string, len(bad))
	var change store.Outline
	for rec, err := range log.Select(ctx, logmgr.Selection{From: from, To: from + lookAhead}) {
		if k, ok := rec.Checkpoint(); ok && len(k.Resources) > 0 {
			return k.Resources
		} else if op, _, ok := rec.Ops(); ok && err == nil && rec.RM >= logmgr.RMFirstResource {
			r := rec.RM - logmgr.RMFirstResource
			switch bad[r] = bad[r] || change.Parse(op) != nil; {
			case bad[r]:
				names[r] = ""
			case len(change.Structure) > 0:
				names[r] = logmgr.SharedResource
			case !slices.Contains(names, store.ResourceName):
				names[r] = store.ResourceName
			}
		}
	}
	return names
}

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
	if e.stored = nil; e.Codec != compress.Raw {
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
	if e.ofStore = ours && e.change.Parse(e.op) == nil; e.ofStore {
		if a := e.change.Action; a == store.ActionDefine || a == store.ActionBufferPool || a == store.ActionPageSet {
			e.define()
		}
	} else if ours {
		e.log.undecoded++
	} else if e.Type == logmgr.TypeCheckpoint {
		// Resources are only ever added, so an old checkpoint may know fewer than we do.
		if k, _ := e.Checkpoint(); e.log.storeRM < 0 && slices.Contains(k.Resources, store.ResourceName) ||
			e.log.sharedRM < 0 && slices.Contains(k.Resources, logmgr.SharedResource) {
			e.log.nameResources(k.Resources)
		}
	}
}

func (e *entry) define() {
	c, err := store.ParseChange(e.op)
	if e.ofStore = err == nil; e.ofStore {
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
