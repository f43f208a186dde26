package channel

import (
	"context"
	"time"

	"example.com/reclog/mq/internal/wake"
	"example.com/reclog/store"
)

// Rearm brings the triggers up to date. Call it when a transmission queue has been defined or changed.
func (m *Manager) Rearm() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, ch := range m.channels {
		if ch.watched != m.toWatch(ch) {
			m.arm(ch)
		}
	}
}

// toWatch returns the queue, if any, on which a message is to start a channel. It is called with the manager locked.
func (m *Manager) toWatch(ch *channel) *store.Queue {
	if !m.online || !ch.Type.Sends() || !ch.dials() || len(ch.instances) > 0 {
		return nil
	} else if q, triggered, err := m.cfg.Host.Transmission(ch.TransmissionQueue); err == nil && triggered {
		return q
	}
	return nil
}

// arm sets or clears a channel's trigger, as its state calls for. It is called with the manager locked.
func (m *Manager) arm(ch *channel) {
	if ch.disarm != nil {
		ch.disarm()
		ch.disarm = nil
	}
	if ch.watched = m.toWatch(ch); ch.watched == nil {
		return
	}
	ctx, disarm := context.WithCancel(m.life)
	ch.disarm = disarm
	d, q := ch.Definition, ch.watched
	m.running.Go(func() {
		for err := error(nil); err == nil && ctx.Err() == nil; {
			if _, inDoubt := m.doubtful(d.Name); !inDoubt {
				err = m.cfg.Store.Await(ctx, q)
			}
			m.mu.Lock()
			switch {
			case ctx.Err() != nil:
			case err != nil:
				ch.watched = nil // so that Rearm tries again
			case m.channels[d.Name] == ch:
				_ = m.launch(ch) // which disarms, unless the limit is reached
			}
			m.mu.Unlock()
			wake.Sleep(ctx, max(d.ShortRetry.Interval, time.Second), nil)
		}
	})
}
