package channel

import (
	"context"
	"time"

	"example.com/reclog/mq/internal/wake"
)

// Rearm sets the triggers afresh. Call it when a transmission queue has been defined or changed.
func (m *Manager) Rearm() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, ch := range m.channels {
		m.arm(ch)
	}
}

// arm sets or clears a channel's trigger, as its state calls for. It is called with the manager locked.
func (m *Manager) arm(ch *channel) {
	if ch.disarm != nil {
		ch.disarm()
		ch.disarm = nil
	}
	if !m.online || !ch.Type.Sends() || !ch.dials() || len(ch.instances) > 0 {
		return
	}
	ctx, disarm := context.WithCancel(m.life)
	ch.disarm = disarm
	d := ch.Definition
	m.running.Go(func() {
		q, triggered, err := m.cfg.Host.Transmission(d.TransmissionQueue)
		for err == nil && triggered && ctx.Err() == nil {
			if _, inDoubt := m.doubtful(d.Name); !inDoubt {
				err = m.cfg.Store.Await(ctx, q)
			}
			m.mu.Lock()
			if err == nil && ctx.Err() == nil && m.channels[d.Name] == ch {
				_ = m.launch(ch) // which disarms, unless the limit is reached
			}
			m.mu.Unlock()
			wake.Sleep(ctx, max(d.ShortRetry.Interval, time.Second), nil)
		}
	})
}
