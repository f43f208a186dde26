package store

import (
	"context"
	"crypto/rand"

	"example.com/reclog/logmgr"
	"example.com/reclog/store/internal/btree"
	"example.com/reclog/store/internal/pager"
)

// A core is a store's lock and its open transactions. The members of a group have one in common.
type core struct {
	idPrefix string

	// mu guards the rest, every space and every page. It is never held while waiting for a log.
	mu        latch
	scratch   btree.Scratch
	start     []byte
	active    []*holder
	idle      []*holder
	lastStamp uint64
	lastBorn  uint64
	lastID    uint64
	owed      int // the sum over the active holders
}

func newCore() *core { return &core{idPrefix: rand.Text()[:12]} }

// A space is objects and their pages: a store's own, or those of a shared structure.
type space struct {
	*core
	structure   []byte        // its name, if it is one
	defining    chan struct{} // held while an object is defined, or a structure is backed up or recovered
	sweeperWake chan struct{}

	pages     *pager.Pager
	objects   [queueKind + 1]map[string]*object
	holders   stamps // that have changed it
	ended     []byte // for the next op to carry
	restarted bool
	refusal   error // ErrClosed, or why it failed
}

func newSpace(c *core) space {
	return space{
		core: c, defining: make(chan struct{}, 1), sweeperWake: make(chan struct{}, 1),
		objects: [...]map[string]*object{{}, {}},
	}
}

// unavailable returns why the space cannot be used now, if it cannot.
func (sp *space) unavailable() error {
	if sp.refusal == nil && !sp.restarted {
		return sp.failed(errRecovering)
	}
	return sp.refusal
}

// resume follows redo, once the transactions in doubt have their locks again: it lets go of all others.
func (sp *space) resume() {
	for h := range sp.holders.all {
		if !h.prepared {
			sp.finish(h, true)
		}
	}
	for _, objects := range sp.objects {
		for _, obj := range objects {
			if obj.littered = obj.marks > 0; obj.kind == queueKind {
				obj.lookEverywhere(obj.seq)
			}
		}
	}
	sp.restarted = true
	sp.wakeSweeper()
}

// relock takes account of one undo op of a transaction in doubt.
func (sp *space) relock(h *holder, o *op) error {
	obj := sp.objectOf(o)
	if obj == nil {
		return errMalformed
	}
	if redone := sp.holders.find(o.stamp); redone != nil && redone != h { // which saw only some of its marks
		sp.finish(redone, false)
	}
	h.stamp = o.stamp
	sp.enrol(h)
	u := h.use(obj)
	u.write()
	sp.owe(h, len(o.value))
	if o.code == opUnmark {
		u.marks, u.unlisted = u.marks+1, true
	}
	if obj.kind == queueKind {
		if u.moreIDs = true; o.code == opErase {
			u.hold(o.key)
		}
	}
	return nil
}

// resource returns the name under which its changes are logged.
func (sp *space) resource() string {
	if sp.structure != nil {
		return logmgr.SharedResource
	}
	return ResourceName
}

// exclude takes the space's turn to define, until done is called.
func (sp *space) exclude(ctx context.Context) (done func(), _ error) {
	select {
	case sp.defining <- struct{}{}:
		return func() { <-sp.defining }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
