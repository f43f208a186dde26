package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/channel"
	"example.com/reclog/store"
)

const (
	// roundRest lets news gather, so that a burst of it takes few rounds.
	roundRest       = 2 * time.Millisecond
	roundRetryDelay = 10 * time.Second
	updatesMax      = 1024 // taken in by one round
	updatePriority  = 9
)

// keep runs a round whenever anything has happened.
func (m *Manager) keep() {
	var complaints event.Repeat
	for inbox := (*store.Queue)(nil); m.life.Err() == nil; {
		untidy, err := m.round(m.life)
		if inbox == nil {
			inbox, _ = m.cfg.Store.FindQueue(CommandQueue)
		}
		ctx, cancel := context.WithCancel(m.life)
		var awaiting sync.WaitGroup
		var again <-chan time.Time
		if err != nil || untidy {
			again = time.After(roundRetryDelay)
		}
		if err != nil && m.life.Err() == nil && complaints.Due() {
			m.log.Say(event.RepositoryFailed, event.Cause(err))
		}
		if inbox != nil && !errors.Is(err, errUnsaved) {
			awaiting.Go(func() {
				if err := m.cfg.Store.Await(ctx, inbox); err == nil || errors.Is(err, store.ErrNoObject) {
					inbox = nil
					m.nudge()
				}
			})
		}
		select {
		case <-m.wake:
		case <-again:
		case <-ctx.Done():
		}
		cancel()
		awaiting.Wait()
		m.rest(roundRest)
	}
}

var errUnsaved = errors.New("mq: the repository could not be stored")

// round takes in the updates that have come, sends those that are due, and stores what has changed, in one transaction.
// Then it sees to the channels. It is untidy if something is to be deleted once a queue is empty, of which nothing tells.
func (m *Manager) round(ctx context.Context) (untidy bool, _ error) {
	changes := m.unpublished.Load()
	definitions := m.channels.Definitions()
	member := m.publish(definitions)
	m.unpublished.Add(-changes)

	p := plan{needed: map[string]bool{}}
	inbox, err := m.cfg.Store.FindQueue(CommandQueue) // one that has left may still be sent updates
	if member || err == nil {
		if inbox, err = m.cfg.Store.Queue(ctx, CommandQueue); err == nil {
			err = m.cfg.Store.Update(ctx, func(tx *store.Tx) error {
				m.abandon(&p) // after a deadlock this runs again
				if err := m.takeIn(tx, inbox); err != nil {
					return err
				}
				p = m.plan(definitions)
				return m.carryOut(ctx, tx, &p)
			})
		}
		if err != nil {
			m.abandon(&p)
			m.conclude(&p)
			return true, errors.Join(errUnsaved, err)
		}
	}
	m.conclude(&p)
	m.tendReceivers(definitions)
	untidy, err = m.tendSenders(ctx, definitions, p.needed)
	return untidy || p.leaving, err
}

// drafts returns the cards that the definitions call for, by cluster. A queue manager is in a cluster if it has a receiver
// for it.
func (m *Manager) drafts(definitions []channel.Definition) map[string]card {
	s, drafts := m.current(), map[string]card{}
	for _, d := range slices.Backward(definitions) {
		for _, cluster := range s.clusters(d.Scope) {
			if d.Type == channel.ClusterReceiver {
				d.Scope, d.Peers = channel.Scope{}, nil
				drafts[cluster] = card{Member: m.cfg.Name, Receiver: d, Tags: []tag{memberTag(m.cfg.Name)}}
			}
		}
	}
	add := func(scope channel.Scope, t tag) {
		for _, cluster := range s.clusters(scope) {
			if c, in := drafts[cluster]; in {
				c.Tags = append(c.Tags, t)
				drafts[cluster] = c
			}
		}
	}
	if add(s.Full, repositoryTag); len(drafts) > 0 {
		for _, q := range m.cfg.Store.Queues() {
			add(channel.Scope{Cluster: q.Attributes.Get(ClusterKey), Namelist: q.Attributes.Get(NamelistKey)}, queueTag(q.Name))
		}
	}
	for _, c := range drafts {
		slices.Sort(c.Tags)
	}
	return drafts
}

// publish brings the queue manager's own cards up to date, and reports whether it has any.
func (m *Manager) publish(definitions []channel.Definition) bool {
	drafts := m.drafts(definitions)
	m.mu.Lock()
	defer m.mu.Unlock()
	for cluster := range drafts {
		m.repository(cluster)
	}
	for cluster, r := range m.repositories {
		r.publish(drafts[cluster])
	}
	return len(m.repositories) > 0
}

// takeIn may take an update in again, after a round that failed, and no harm is done.
func (m *Manager) takeIn(tx *store.Tx, inbox *store.Queue) error {
	for range updatesMax {
		message, err := tx.Dequeue(inbox)
		if errors.Is(err, store.ErrEmpty) {
			break
		} else if err != nil {
			return err
		}
		var u update
		if err := json.Unmarshal(message.Body, &u); err != nil {
			m.log.Say(event.RepositoryFailed, event.Cause(err))
			continue
		}
		if !m.absorb(&u) { // the cluster may have been joined since the round began
			m.publish(m.channels.Definitions())
			m.absorb(&u)
		}
		if name, ok := m.revived(&u); ok {
			m.channels.Hasten(name)
		}
	}
	return nil
}

func (m *Manager) absorb(u *update) (known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.repositories[u.Cluster]
	if r == nil {
		return false
	}
	for _, member := range r.absorb(u) {
		for _, s := range m.senders {
			if s.Partner == member {
				s.revoke(r.cluster)
			}
		}
	}
	return true
}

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
		for member := range r.unsaved {
			row := &memberRow{Card: r.cards[member], Interest: r.interests[member]}
			if p.members[cluster+" "+member] = row; member == r.self {
				row.Standing = new(r.standing)
				row.Standing.Asked = maps.Clone(r.Asked)
			}
		}
		p.leaving = p.leaving || !r.own().live()
		if clear(r.unsaved); told && !r.own().live() && len(p.letters) == 0 && m.drained(r) {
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
	if m.rounded = make(chan struct{}); len(p.members) > 0 {
		nudge(m.move)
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
