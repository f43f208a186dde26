package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"

	"example.com/reclog/mq/channel"
	"example.com/reclog/store"
)

// A plan is what a round is to write.
type plan struct {
	letters    []letter
	members    map[string]*memberRow // nil to delete
	handshakes map[string]*handshake
	forgotten  []string        // clusters
	leaving    bool            // some cluster, whether or not it can be forgotten yet
	needed     map[string]bool // the senders that have news to carry, and are not running
}

type letter struct {
	member, channel string
	*update
}

func (m *Manager) plan(definitions []channel.Definition) plan {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := plan{members: map[string]*memberRow{}, handshakes: map[string]*handshake{}, needed: map[string]bool{}}
	for cluster, r := range m.repositories {
		partners := m.partners(cluster, definitions)
		if r.own().live() {
			r.chooseServers(partners)
			for _, partner := range partners {
				m.warn(r, partner)
			}
		}
		// News goes only down a channel that is running, so none piles up for a member that is away.
		told := true
		for member, to := range r.correspondents(partners) {
			s := m.sender(to.channel)
			s.memos[cluster] = cmp.Or(s.memos[cluster], new(memo))
			if u := r.news(member, to, s.memos[cluster]); u != nil && s.state == channel.Running && s.Partner == member {
				s.memos[cluster].note(u)
				p.letters = append(p.letters, letter{member, to.channel, u})
			} else if u != nil {
				p.needed[to.channel], told = true, false
			}
		}
		r.takeUnsaved(p.members)
		p.leaving = p.leaving || !r.own().live()
		if told && !r.own().live() && len(p.letters) == 0 && m.drained(r) {
			p.forgotten = append(p.forgotten, cluster)
			for member := range r.cards {
				p.members[cluster+" "+member] = nil
			}
		}
	}
	for name, s := range m.senders {
		if s.unsaved {
			p.handshakes[name], s.unsaved = new(s.handshake), false
		}
	}
	return p
}

// takeUnsaved adds to rows those that have changed, and counts them as saved.
func (r *repository) takeUnsaved(rows map[string]*memberRow) {
	for member := range r.unsaved {
		row := &memberRow{Card: r.cards[member], Interest: r.interests[member]}
		if member == r.self {
			row.Standing = new(r.standing)
			row.Standing.Asked = maps.Clone(r.Asked)
		}
		rows[r.cluster+" "+member] = row
	}
	clear(r.unsaved)
}

// drained reports whether no message is waiting for a member of a cluster, whose card its sender would still need.
func (m *Manager) drained(r *repository) bool {
	for _, c := range r.cards {
		if m.laden(c.Receiver.Name) {
			return false
		}
	}
	return true
}

// laden reports whether a sender has messages, waiting or in doubt. It takes no lock of the channels'.
func (m *Manager) laden(name string) bool {
	q, err := m.cfg.Store.FindQueue(channel.ClusterQueuePrefix + name)
	return err == nil && (q.Depth() > 0 || m.channels.InDoubt(name))
}

func (m *Manager) carryOut(ctx context.Context, tx *store.Tx, p *plan) error {
	for key, row := range p.members {
		if err := m.memberRows.Set(ctx, tx, key, row); err != nil {
			return err
		}
	}
	for name, h := range p.handshakes {
		if err := m.handshakeRows.Set(ctx, tx, name, h); err != nil {
			return err
		}
	}
	for _, l := range p.letters {
		q, err := m.cfg.Store.FindQueue(channel.ClusterQueuePrefix + l.channel)
		if err != nil {
			return err
		}
		for _, part := range l.split() {
			body, err := json.Marshal(part)
			if err != nil {
				return err
			} else if err := tx.Enqueue(q, m.cfg.Host.Address(store.Message{Body: body, Priority: updatePriority}, l.member, CommandQueue)); err != nil {
				return err
			}
		}
	}
	return nil
}

// conclude wakes those who wait for an answer.
func (m *Manager) conclude(p *plan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.rounded)
	m.rounded = make(chan struct{})
	for _, r := range m.repositories {
		if r.fresh && len(p.members) > 0 {
			r.fresh = false
			m.sweepAll()
		}
	}
	for _, cluster := range p.forgotten {
		delete(m.repositories, cluster)
	}
}

// abandon empties a plan that was not stored, and makes all of it due again.
func (m *Manager) abandon(p *plan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key := range p.members {
		cluster, member, _ := strings.Cut(key, " ")
		m.repositories[cluster].unsaved[member] = true
	}
	for name := range p.handshakes {
		m.senders[name].unsaved = true
	}
	for _, l := range p.letters {
		clear(m.senders[l.channel].memos)
	}
	*p = plan{}
}
