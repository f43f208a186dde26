package cluster

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"example.com/reclog/mq/channel"
	"example.com/reclog/store"
)

// automatic returns the definition of the sender that leads to a member: its receiver's, as that has published it.
func automatic(c *card) channel.Definition {
	d := c.Receiver
	d.Type, d.Automatic, d.Scope, d.Peers = channel.ClusterSender, true, channel.Scope{}, nil
	return d.OrDefault()
}

// tendSenders gives the automatic senders the definitions that the cards call for, and deletes those that lead to no
// member once they have nothing to send. It starts a manual sender that has yet to shake hands, and those that are needed.
func (m *Manager) tendSenders(ctx context.Context, definitions []channel.Definition, needed map[string]bool) (untidy bool, failures error) {
	var restart []string
	defined, cards := map[string]channel.Definition{}, map[string]*card{}
	m.mu.Lock()
	for _, r := range m.repositories {
		for member, c := range r.cards {
			if old := cards[c.Receiver.Name]; c.live() && member != r.self && (old == nil || c.Version > old.Version) {
				cards[c.Receiver.Name] = c
			}
		}
	}
	for _, d := range definitions {
		defined[d.Name] = d
		clusters := m.settings.clusters(d.Scope)
		joined := slices.ContainsFunc(clusters, func(name string) bool { return m.repositories[name] != nil && m.repositories[name].own().live() })
		if d.Type != channel.ClusterSender {
			continue
		}
		if m.warnIfStray(&d, joined); !joined || m.sender(d.Name).covers(&d, clusters) {
			continue
		}
		needed[d.Name] = true
		if m.sender(d.Name).state == channel.Running {
			restart = append(restart, d.Name)
		}
	}
	m.mu.Unlock()

	for name, c := range cards {
		old, exists := defined[name]
		if _, err := m.cfg.Store.FindQueue(channel.ClusterQueuePrefix + name); !exists && !needed[name] && err != nil {
			continue
		}
		if d := automatic(c); !exists || old.Automatic && !reflect.DeepEqual(old, d) {
			failures = errors.Join(failures, m.channels.Define(ctx, d))
			needed[name] = needed[name] || exists
			if exists && old.Address != d.Address {
				restart = append(restart, name)
			}
		}
	}
	for name, d := range defined {
		if d.Automatic && cards[name] == nil && !needed[name] {
			m.retire(ctx, &d)
			untidy = true
		}
	}
	for _, name := range restart {
		m.channels.Interrupt(name)
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if needed[name] {
			failures = errors.Join(failures, m.channels.Trigger(name))
		}
	}
	return untidy, failures
}

// retire deletes an automatic sender, unless it still has messages or is in doubt. One that is at work is told to end,
// which brings another round.
func (m *Manager) retire(ctx context.Context, d *channel.Definition) {
	q, err := m.cfg.Store.FindQueue(d.TransmissionQueue)
	if err == nil && q.Depth() > 0 {
		m.dropUpdates(ctx, q)
	}
	if m.laden(d.Name) {
		return
	}
	if errors.Is(m.channels.Delete(ctx, d.Name), channel.ErrInUse) {
		m.channels.Interrupt(d.Name)
	} else if err == nil {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if m.cfg.Store.DeleteEmptyQueue(brief, q) != nil { // a message has come since, and must not be stranded
			_ = m.channels.Define(ctx, *d)
		}
	}
}

// dropUpdates discards those that wait for a member that is gone. They are at the head of its queue, by their priority.
func (m *Manager) dropUpdates(ctx context.Context, q *store.Queue) {
	_ = m.cfg.Store.Update(ctx, func(tx *store.Tx) error { // a later round tries again
		for message, err := range tx.BrowseToAck(q) {
			if err != nil || message.Priority != updatePriority {
				return err
			} else if m.cfg.Host.Addressed(message, CommandQueue) {
				if err := tx.Ack(message); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// transmission returns the queue of the sender that leads to a member, and defines them if need be.
func (m *Manager) transmission(ctx context.Context, c *card) (*store.Queue, error) {
	if q, err := m.cfg.Store.FindQueue(channel.ClusterQueuePrefix + c.Receiver.Name); !errors.Is(err, store.ErrNoObject) {
		return q, err
	} else if err := m.channels.Define(ctx, automatic(c)); err != nil {
		return nil, err
	}
	return m.cfg.Store.FindQueue(channel.ClusterQueuePrefix + c.Receiver.Name)
}
