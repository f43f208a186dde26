package recovery

import (
	"context"
	"maps"

	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/spin"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// SharedName is the name of the resource that stands for a group's state.
const SharedName = "shared"

// A Shared is as package logmgr describes it.
type Shared interface {
	Reserver
	Apply(op []byte) error
}

// A Group orders the changes that several logs make to one state.
type Group struct {
	State Shared

	mu   spin.Mutex // makes logging and applying a change one step, across the logs
	last rba.LRSN
	// exposed is how far each log must be forced before another builds on its changes. A change that can be undone
	// is locked until its commit is durable, but one that cannot, or an undo, shows at once.
	exposed map[*Manager]rba.RBA
}

// Join makes a log that has restarted a member.
func (g *Group) Join(m *Manager) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.last, m.byName[SharedName].group = max(g.last, m.Writer.Position().LRSN), g
}

// Between calls f while no change is between being logged and being applied.
func (g *Group) Between(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

// secure forces what a change that m is about to log may rest on, lest a crash keep that change and lose its ground.
func (g *Group) secure(ctx context.Context, m *Manager) error {
	g.mu.Lock()
	exposed := maps.Clone(g.exposed)
	g.mu.Unlock()
	delete(exposed, m)
	for other, end := range exposed {
		if err := other.Writer.Force(ctx, end); err != nil {
			return err
		}
		g.mu.Lock()
		if g.exposed[other] == end {
			delete(g.exposed, other)
		}
		g.mu.Unlock()
	}
	return nil
}

func (g *Group) logAndApply(ctx context.Context, m *Manager, e []ring.Entry, c ring.Claim, op []byte) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.State.Reserve(op); err != nil {
		return err
	}
	e[0].LRSN = g.last + 1
	if err := m.Writer.Append(ctx, e, c); err != nil {
		return noRoom(err)
	}
	if g.last = e[0].LRSN; len(e[0].Data[2]) == 0 {
		if g.exposed == nil {
			g.exposed = map[*Manager]rba.RBA{}
		}
		g.exposed[m] = e[0].RBA + 1
	}
	return m.guard(SharedName, func() error { return g.State.Apply(op) })
}

// unsaved is a group's state as one log's restart sees it. The undo is logged, for the group's recovery to apply.
type unsaved struct{}

func (unsaved) Load(vfs.FS) (rba.LRSN, error)  { return 0, nil }
func (unsaved) Apply([]byte) error             { return nil }
func (unsaved) Snapshot(rba.LRSN) func() error { return nil }
