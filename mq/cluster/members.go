package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	"example.com/reclog/mq/channel"
	"example.com/reclog/store"
)

// Remove has a full repository tell the cluster, durably, that a member is gone for good. One that is not comes back
// when it changes a definition, or is refreshed.
func (m *Manager) Remove(ctx context.Context, cluster, member string) error {
	m.mu.Lock()
	var own, theirs *card
	if r := m.repositories[cluster]; r != nil {
		own, theirs = r.own(), r.cards[member]
	}
	m.mu.Unlock()
	switch {
	case !own.full():
		return fmt.Errorf("mq: only a full repository of cluster %.100q can remove a member", cluster)
	case own == theirs:
		return fmt.Errorf("mq: a queue manager leaves cluster %s by taking its cluster receiver out of it", cluster)
	case !theirs.live():
		return fmt.Errorf("%w: cluster %s has no member %.100q", store.ErrNoObject, cluster, member)
	}
	body, err := json.Marshal(update{Cluster: cluster, From: m.cfg.Name, Cards: []*card{theirs.next(theirs.Version+1, nil)}})
	if err != nil {
		return err
	}
	q, err := m.cfg.Store.Queue(ctx, CommandQueue)
	if err != nil {
		return err
	}
	return m.cfg.Store.Update(ctx, func(tx *store.Tx) error { return tx.Enqueue(q, store.Message{Body: body}) })
}

// Refresh has the queue manager announce itself to a cluster anew, and be told again all that it has asked for.
func (m *Manager) Refresh(cluster string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.repositories[cluster]
	if !m.online {
		return channel.ErrOffline
	} else if r == nil || !r.own().live() {
		return fmt.Errorf("%w: the queue manager is not in cluster %.100q", store.ErrNoObject, cluster)
	}
	c := r.own().next(after(r.own().Version+1), r.own().Tags)
	c.Joined, r.Version = c.Version, after(r.Version)
	r.keep(c)
	m.Changed()
	return nil
}
