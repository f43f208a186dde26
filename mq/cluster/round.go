package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/wake"
	"example.com/reclog/store"
)

const (
	// A rest lets news gather, so that a burst of it takes few rounds. A card is sent and stored whole, so the rest
	// grows with the member's own.
	roundRest       = 2 * time.Millisecond
	roundRestPerTag = 50 * time.Microsecond
	roundRestMax    = time.Second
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
					m.roundDue.Ring()
				}
			})
		}
		select {
		case <-m.roundDue:
		case <-again:
		case <-ctx.Done():
		}
		cancel()
		awaiting.Wait()
		wake.Sleep(m.life, m.rest(), nil)
	}
}

func (m *Manager) rest() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	rest := roundRest
	for _, r := range m.repositories {
		if own := r.own(); own != nil {
			rest += time.Duration(len(own.Tags)) * roundRestPerTag
		}
	}
	return min(rest, roundRestMax)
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
	add(s.Full, repositoryTag)
	if len(drafts) > 0 {
		for _, q := range m.cfg.Store.Queues() {
			add(QueueScope(q.Attributes), queueTag(q.Name))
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
