package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/channel"
	"example.com/reclog/store"
)

// ErrUnresolved means that no full repository has said where a queue is. The question stands, so try again later.
var ErrUnresolved = errors.New("mq: no full repository has answered")

// answerTime is how long an enqueue waits for a full repository.
const answerTime = 10 * time.Second

// A Target is a member to send a message to.
type Target struct {
	Member string
	Via    *store.Queue // the transmission queue
}

// Member reports whether the queue manager is in any cluster.
func (m *Manager) Member() bool { return len(m.drafts(m.channels.Definitions())) > 0 }

// FindQueue returns the other member whose turn it is, of those that have a cluster queue. It passes over those whose
// channels have failed, unless all have. If none has the queue it returns [store.ErrNoObject].
func (m *Manager) FindQueue(ctx context.Context, name string) (Target, error) {
	return m.find(ctx, queueTag(name))
}

// FindMember is FindQueue for a member's own name.
func (m *Manager) FindMember(ctx context.Context, name string) (Target, error) {
	return m.find(ctx, memberTag(name))
}

// FindWorking is FindQueue, but takes only a member whose channel has not failed, and does not wait to be told of one.
func (m *Manager) FindWorking(ctx context.Context, name string) (Target, error) {
	if c, works, _, _ := m.choose(queueTag(name)); works {
		return m.target(ctx, c)
	}
	return Target{}, store.ErrNoObject
}

func (m *Manager) find(ctx context.Context, t tag) (Target, error) {
	for timeout := (<-chan time.Time)(nil); ; {
		c, _, known, rounded := m.choose(t)
		switch {
		case known && c == nil:
			return Target{}, store.ErrNoObject
		case known:
			return m.target(ctx, c)
		case timeout == nil && rounded != nil:
			timeout = time.After(answerTime)
		}
		if rounded != nil {
			select {
			case <-rounded:
				continue
			case <-ctx.Done():
				return Target{}, ctx.Err()
			case <-timeout:
			case <-m.life.Done():
			}
		}
		if c != nil { // there may be others, but this one will do
			return m.target(ctx, c)
		}
		return Target{}, fmt.Errorf("%w for %.300s", ErrUnresolved, t)
	}
}

func (m *Manager) target(ctx context.Context, c *card) (Target, error) {
	q, err := m.transmission(ctx, c)
	return Target{c.Member, q}, err
}

// choose takes a turn among the members that have a tag, in any cluster. If there is reason to wait for more news of them,
// known is false, and rounded, unless the manager is offline, is closed when some may have come.
func (m *Manager) choose(t tag) (chosen *card, works, known bool, rounded <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var buf [4]*hosts
	all, count, answered, unanswered, futile := buf[:0], 0, false, false, true
	for _, r := range m.joined() {
		asked := r.Version
		if r.knows(t) {
			answered = answered || len(r.find(t).cards) > 0
		} else if unanswered = true; asked != r.Version {
			futile = false
			m.Changed()
		}
		if h := r.find(t); len(h.cards) > 0 {
			all, count = append(all, h), count+len(h.cards)
		}
	}
	if m.online {
		rounded = m.rounded
	}
	// One that is known is used without waiting again for an answer that did not come the first time.
	if known = answered || !unanswered || futile && count > 0; count == 0 {
		return nil, false, known, rounded
	}
	for tries := 0; tries < count && !works; tries++ {
		all[0].turn = (all[0].turn + 1) % count
		i, h := all[0].turn, 0
		for ; i >= len(all[h].cards); h++ {
			i -= len(all[h].cards)
		}
		s := m.senders[all[h].cards[i].Receiver.Name]
		if works = s == nil || !s.broken; works || chosen == nil {
			chosen = all[h].cards[i]
		}
	}
	if !works { // a whole lap has been made, and the next message should start one further on
		all[0].turn++
	}
	return chosen, works, known, rounded
}

// joined returns the repositories of the clusters that the queue manager is in, in the order of their names. It is called
// with the manager locked.
func (m *Manager) joined() []*repository {
	m.order = m.order[:0]
	for _, r := range m.repositories {
		if r.own().live() {
			m.order = append(m.order, r)
		}
	}
	slices.SortFunc(m.order, func(a, b *repository) int { return strings.Compare(a.cluster, b.cluster) })
	return m.order
}

// reallocate moves messages off the senders that have failed, whenever a sender or a card has changed. Those of a batch
// in doubt are locked, and stay.
func (m *Manager) reallocate() {
	for {
		select {
		case <-m.life.Done():
			return
		case <-m.move:
		}
		var broken []string
		m.mu.Lock()
		for name, s := range m.senders {
			if s.broken {
				broken = append(broken, name)
			}
		}
		m.mu.Unlock()
		for _, name := range broken {
			if err := m.evacuate(m.life, name); err != nil && m.life.Err() == nil {
				m.log.Say(event.RepositoryFailed, event.Cause(err))
			}
		}
		select { // a long queue of messages that cannot move is not to be read again and again
		case <-m.life.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// movesMax is how many messages are moved in one transaction.
const movesMax = 256

func (m *Manager) evacuate(ctx context.Context, name string) error {
	s := m.cfg.Store
	q, err := s.FindQueue(channel.ClusterQueuePrefix + name)
	if err != nil || q.Depth() == 0 {
		return nil
	}
	defer m.Changed() // the sender may have nothing left to be kept for
	var batch []store.Message
	move := func() error {
		defer func() { batch = batch[:0] }()
		return s.Update(ctx, func(tx *store.Tx) error {
			for _, message := range batch {
				before := tx.Savepoint()
				if err := m.cfg.Host.Reroute(tx, message, func() error { return tx.Ack(message) }); err != nil {
					if err := tx.RollbackTo(before); err != nil { // it stays where it is
						return err
					}
				}
			}
			return nil
		})
	}
	return s.View(ctx, func(tx *store.Tx) error {
		bytes := 0
		for message, err := range tx.BrowseToAck(q) {
			if batch, bytes = append(batch, message), bytes+len(message.Body); err == nil && (len(batch) == movesMax || bytes > 4<<20) {
				bytes, err = 0, move()
			}
			if err != nil {
				return err
			}
		}
		return move()
	})
}
