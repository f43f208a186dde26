package cluster

import (
	"context"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/wake"
	"example.com/reclog/store"
)

// sweepAll is for when there may be a new place for messages to go. It is called with the manager locked.
func (m *Manager) sweepAll() {
	for _, s := range m.senders {
		s.unswept = true
	}
	m.moveDue.Ring()
}

// reallocate moves messages off a sender each time that it fails, and off all that have failed when another works or a
// card has changed. Those of a batch in doubt are locked, and stay.
func (m *Manager) reallocate() {
	for {
		select {
		case <-m.life.Done():
			return
		case <-m.moveDue:
		}
		var broken []string
		m.mu.Lock()
		for name, s := range m.senders {
			if s.broken && s.unswept {
				broken, s.unswept = append(broken, name), false
			}
		}
		m.mu.Unlock()
		for _, name := range broken {
			if err := m.evacuate(m.life, name); err != nil && m.life.Err() == nil {
				m.log.Say(event.RepositoryFailed, event.Cause(err))
			}
		}
		wake.Sleep(m.life, 100*time.Millisecond, nil) // a long queue of messages that cannot move is not to be read again and again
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
	defer m.roundDue.Ring() // the sender may have nothing left to be kept for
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
			batch, bytes = append(batch, message), bytes+len(message.Body)
			if err == nil && (len(batch) == movesMax || bytes > 4<<20) {
				bytes, err = 0, move()
			}
			if err != nil {
				return err
			}
		}
		return move()
	})
}
