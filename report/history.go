package report

import (
	"context"
	"slices"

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
			bad[r] = bad[r] || change.Parse(op) != nil
			switch {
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
