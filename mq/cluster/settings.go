package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/reclog/mq/channel"
	"example.com/reclog/store"
)

// A Namelist is a named list of clusters.
type Namelist struct {
	Name        string   `json:"name"`
	Names       []string `json:"names"` // up to 256
	Description string   `json:"description,omitempty"`
}

const namesMax = 256

type settings struct {
	Full      channel.Scope       `json:"full"`
	Namelists map[string]Namelist `json:"namelists"`
}

func (s *settings) clusters(scope channel.Scope) []string {
	if scope.Cluster != "" {
		return []string{scope.Cluster}
	}
	return s.Namelists[scope.Namelist].Names
}

// change replaces the settings, durably.
func (m *Manager) change(ctx context.Context, edit func(*settings) error) error {
	select {
	case m.changing <- struct{}{}:
		defer func() { <-m.changing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s := m.current()
	namelists := map[string]Namelist{}
	maps.Copy(namelists, s.Namelists)
	s.Namelists = namelists
	if err := edit(&s); err != nil {
		return err
	} else if err := m.settingRows.Put(ctx, "", &s); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settings = s
	m.Changed()
	return nil
}

func (m *Manager) current() settings {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.settings
}

// SetFull makes the queue manager a full repository of these clusters, and a partial one of any other, durably.
func (m *Manager) SetFull(ctx context.Context, scope channel.Scope) error {
	return m.change(ctx, func(s *settings) error {
		s.Full = scope
		return scope.Check()
	})
}

// Full returns what SetFull was last given.
func (m *Manager) Full() channel.Scope { return m.current().Full }

// DefineNamelist defines a namelist, durably, or replaces the one of that name.
func (m *Manager) DefineNamelist(ctx context.Context, n Namelist) error {
	err := channel.CheckName("namelist", n.Name)
	for _, name := range n.Names {
		err = cmp.Or(err, channel.CheckName("cluster", name))
	}
	if err != nil {
		return err
	} else if len(n.Names) > namesMax {
		return fmt.Errorf("%w: a namelist of %d names; want at most %d", store.ErrTooLarge, len(n.Names), namesMax)
	}
	n.Names = slices.Compact(slices.Sorted(slices.Values(n.Names)))
	return m.change(ctx, func(s *settings) error {
		s.Namelists[n.Name] = n
		return nil
	})
}

// DeleteNamelist deletes a namelist. What names it is then in no cluster.
func (m *Manager) DeleteNamelist(ctx context.Context, name string) error {
	return m.change(ctx, func(s *settings) error {
		if _, ok := s.Namelists[name]; !ok {
			return fmt.Errorf("%w: no namelist is named %.100q", store.ErrNoObject, name)
		}
		delete(s.Namelists, name)
		return nil
	})
}

// Namelists returns the namelists, in the order of their names.
func (m *Manager) Namelists() (all []Namelist) {
	for _, n := range m.current().Namelists {
		n.Names = slices.Clone(n.Names)
		all = append(all, n)
	}
	slices.SortFunc(all, func(a, b Namelist) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// The [store.Attributes] that make a local queue a cluster queue: one cluster's name, or a namelist's.
const (
	clusterKey  = "CLUSTER"
	namelistKey = "CLUSNL"
)

// QueueScope returns the clusters that a local queue with these attributes is in.
func QueueScope(a store.Attributes) channel.Scope {
	return channel.Scope{Cluster: a.Get(clusterKey), Namelist: a.Get(namelistKey)}
}

// WithScope returns the attributes of a local queue that is in these clusters and no others.
func WithScope(a store.Attributes, scope channel.Scope) store.Attributes {
	return a.With(clusterKey, scope.Cluster).With(namelistKey, scope.Namelist)
}

// DefineQueue is [store.Store.DefineQueue] for a queue that other members of these clusters can enqueue on.
func (m *Manager) DefineQueue(ctx context.Context, name string, scope channel.Scope, opts store.QueueOptions) (*store.Queue, error) {
	if err := scope.Check(); err != nil {
		return nil, err
	}
	defer m.Changed()
	opts.Attributes = WithScope(opts.Attributes, scope)
	return m.cfg.Store.DefineQueue(ctx, name, opts)
}
