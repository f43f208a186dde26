package cluster

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// ErrUnresolved means that no full repository has said where a queue is. The question stands, so try again later.
var ErrUnresolved = wire.ErrUnresolved

// answerTime is how long an enqueue waits for a full repository.
const answerTime = 10 * time.Second

// A Target is a member to send a message to.
type Target struct {
	Member string
	Via    *store.Queue // the transmission queue
}

// Member reports whether the queue manager is in any cluster.
func (m *Manager) Member() bool {
	s := m.current()
	return slices.ContainsFunc(m.channels.Definitions(), func(d channel.Definition) bool {
		return d.Type == channel.ClusterReceiver && len(s.clusters(d.Scope)) > 0
	})
}

// FindQueue returns the other member whose turn it is, of those that have a cluster queue. It passes over those whose
// channels have failed, unless all have. If none has the queue it returns [store.ErrNoObject].
//
// Calls that give the same time, unless it is zero, share one wait for a name: it counts from then, or from when the
// name was first asked for if that is later.
func (m *Manager) FindQueue(ctx context.Context, name string, since time.Time) (Target, error) {
	return m.find(ctx, queueTag(name), since)
}

// FindMember is FindQueue for a member's own name.
func (m *Manager) FindMember(ctx context.Context, name string, since time.Time) (Target, error) {
	return m.find(ctx, memberTag(name), since)
}

// FindWorking is FindQueue, but takes only a member whose channel has not failed, and does not wait to be told of one.
func (m *Manager) FindWorking(ctx context.Context, name string) (Target, error) {
	if c, works := m.choose(queueTag(name)); works {
		return m.target(ctx, c)
	}
	return Target{}, store.ErrNoObject
}

func (m *Manager) find(ctx context.Context, t tag, since time.Time) (Target, error) {
	err := m.learn(ctx, t, since)
	if c, _ := m.choose(t); c != nil { // with no answer there may be others, but this one will do
		return m.target(ctx, c)
	}
	return Target{}, cmp.Or(err, store.ErrNoObject)
}

func (m *Manager) target(ctx context.Context, c *card) (Target, error) {
	q, err := m.transmission(ctx, c)
	return Target{c.Member, q}, err
}

// learn waits until the full repositories have said who has a tag.
func (m *Manager) learn(ctx context.Context, t tag, since time.Time) error {
	for began := time.Now(); ; {
		joining := m.unpublished.Load() > 0 && m.Member() // perhaps a cluster that it has no card in yet
		deadline, rounded, known := m.ask(t, began, cmp.Or(since, began), joining)
		if known {
			return nil
		}
		select {
		case <-rounded:
		case <-ctx.Done():
			return ctx.Err()
		case <-m.life.Done(): // not ErrUnresolved, for which a receiver would bury its message
			return channel.ErrOffline
		case <-time.After(time.Until(deadline)):
			return fmt.Errorf("%w for %.300s", ErrUnresolved, t)
		}
	}
}

// ask puts the question in each cluster that has yet to answer it. Unless enough is known, it returns how long to wait,
// and a channel that is closed when there may be news.
func (m *Manager) ask(t tag, began, since time.Time, joining bool) (deadline time.Time, rounded <-chan struct{}, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	open, found := m.online && joining && m.unpublished.Load() > 0, false
	for _, r := range m.repositories {
		if !r.own().live() {
			continue
		} else if r.ask(t) {
			m.roundDue.Ring()
		}
		some := len(r.find(t)) > 0
		if r.knows(t) {
			found = found || some
			continue
		}
		// With a member to fall back on, an answer that did not come in time is not waited for again.
		open = true
		from := time.UnixMicro(int64(r.Asked[t]))
		if !some && from.Before(since) {
			from = since
		}
		if from.Before(began) {
			began = from
		}
	}
	if m.online {
		deadline = began.Add(answerTime)
	}
	return deadline, m.rounded, found || !open
}

// choose takes a turn among the members that have a tag. It passes over those whose channels have failed, unless all have.
func (m *Manager) choose(t tag) (_ *card, works bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	hosts := m.hosts(t)
	if len(hosts) == 0 {
		delete(m.turns, t)
		return nil, false
	}
	turn, begun := m.turns[t]
	if !begun { // lest all members send their first message to one
		turn = rand.IntN(len(hosts))
	}
	for i := range hosts {
		if s := m.senders[hosts[(turn+i)%len(hosts)].Receiver.Name]; s == nil || !s.broken {
			turn, works = turn+i, true
			break
		}
	}
	m.turns[t] = turn%len(hosts) + 1
	return hosts[turn%len(hosts)], works
}

// hosts returns the other members that have a tag in any cluster, each once, in the order of their names. It is called
// with the manager locked.
func (m *Manager) hosts(t tag) (all []*card) {
	for _, r := range m.repositories {
		switch found := r.find(t); {
		case !r.own().live() || len(found) == 0:
		case all == nil:
			all = found
		default:
			all = slices.SortedFunc(slices.Values(slices.Concat(all, found)), func(a, b *card) int {
				return cmp.Or(cmp.Compare(a.Member, b.Member), cmp.Compare(a.Receiver.Name, b.Receiver.Name))
			})
			all = slices.CompactFunc(all, func(a, b *card) bool { return a.Member == b.Member })
		}
	}
	return all
}
