package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"example.com/reclog/logmgr"
)

// A Member names a store of a group.
type Member struct {
	// Name, up to 64 bytes of printable text, is how the group's backups know it. It must not change.
	Name    string
	Dir     string
	Options Options
}

// A Group is several stores of one process, each with its own log, that share the queues of its structures.
type Group struct {
	*core
	logs    *logmgr.Group
	members []*Store
	logger  *slog.Logger
	slack   int64 // the log that a structure may need, beyond twice its size, before it is backed up

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	backerWake chan struct{}

	// deciding is held for reading while a transaction becomes prepared or stops being so, which recovery must not see.
	deciding sync.RWMutex

	structures map[string]*structure // under mu
}

const (
	membersMax          = 32
	sharedNameBytesMax  = 64
	structureHoldPrefix = "structure "
)

// OpenGroup opens each member, as [Open] does, and then recovers the structures. Archiving must be on.
//
// A structure needs the log of every member that it has had. Without one it stays failed, saying why, and loses
// nothing. A member may be added at any OpenGroup.
func OpenGroup(members ...Member) (*Group, error) {
	if len(members) == 0 || len(members) > membersMax {
		return nil, fmt.Errorf("store: a group of %d members; want 1 to %d", len(members), membersMax)
	}
	for i, m := range members {
		if err := checkName("member", m.Name, sharedNameBytesMax); err != nil {
			return nil, err
		} else if slices.ContainsFunc(members[:i], func(other Member) bool { return other.Name == m.Name }) {
			return nil, fmt.Errorf("store: two members are named %q", m.Name)
		}
	}
	g := &Group{
		core: newCore(), logger: cmp.Or(members[0].Options.Log.Logger, slog.New(slog.DiscardHandler)),
		backerWake: make(chan struct{}, 1), structures: map[string]*structure{},
	}
	g.logs = logmgr.NewGroup(shared{g})
	g.life, g.stop = context.WithCancel(context.Background())
	if err := g.open(members); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	g.background.Go(g.keepBackedUp)
	return g, nil
}

func (g *Group) open(members []Member) error {
	names := map[string]bool{}
	for _, m := range members {
		m.Options.Log.Group = g.logs
		s, err := open(m.Dir, m.Options, g.core, g.backerWake)
		if err != nil {
			return fmt.Errorf("member %q: %w", m.Name, err)
		}
		g.mu.Lock()
		s.name, s.group, g.members = m.Name, g, append(g.members, s)
		g.mu.Unlock()
		g.slack = max(g.slack, s.log.Map().DataSetSize)
		holds, err := s.lostHolds(g.life)
		if err != nil {
			return fmt.Errorf("member %q: %w", m.Name, err)
		}
		s.lost = slices.Clone(holds)
		for _, h := range s.log.Holds() {
			holds = append(holds, h.Name)
		}
		for _, hold := range holds {
			if name, ok := strings.CutPrefix(hold, structureHoldPrefix); ok {
				names[name] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		st := g.newStructure(name)
		err := st.recover(g.life, g.members[0])
		switch <-st.defining; {
		case errors.Is(err, errNoBackup): // its definition was cut short
			if err := st.remove(g.life); err != nil {
				return err
			}
		case errors.Is(err, errMembers):
			g.logger.Warn("RLOG015E a structure cannot be recovered", "structure", name, "cause", err.Error())
		case err != nil:
			return err
		}
	}
	return nil
}

// Member returns the named member, or nil.
func (g *Group) Member(name string) *Store {
	if i := slices.IndexFunc(g.members, func(s *Store) bool { return s.name == name }); i >= 0 {
		return g.members[i]
	}
	return nil
}

// Close closes every member. So does the Close of any one, since the structures need them all.
func (g *Group) Close() (err error) {
	g.stop()
	g.mu.Lock()
	for _, s := range g.members {
		s.fail(ErrClosed)
	}
	g.mu.Unlock()
	for _, s := range g.members {
		err = cmp.Or(err, s.close())
	}
	g.background.Wait()
	return err
}

// decide keeps the recovery of a structure out until done is called.
func (s *Store) decide() (done func()) {
	if s.group == nil {
		return func() {}
	}
	s.group.deciding.RLock()
	return s.group.deciding.RUnlock
}

// shared is a group's structures as its logs see them. A change to one that has failed is only logged.
type shared struct{ *Group }

// Reserve implements [logmgr.Shared].
func (g shared) Reserve(b []byte) error {
	return g.with(b, func(st *structure, o *op) error {
		if o.code == opPut && st.pages.ImageBytes()+int64(len(o.value)) > st.size {
			return fmt.Errorf("%w: structure %q has reached its size, %d bytes", fullError{}, st.structure, st.size)
		}
		return nil
	})
}

// Apply implements [logmgr.Shared].
func (g shared) Apply(b []byte) error {
	return g.with(b, func(st *structure, o *op) error {
		err := st.perform(o)
		if err != nil {
			st.fail(err)
		}
		return err
	})
}

func (g shared) with(b []byte, f func(*structure, *op) error) error {
	var o op
	if err := o.parse(b); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if st := g.structures[string(o.structure)]; st != nil && st.restarted {
		return f(st, &o)
	}
	return nil
}
