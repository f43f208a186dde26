package channel

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/store"
)

// EventQueue gets each [Event], as JSON. It is defined with a depth of 3000, and while it is full they are dropped.
const EventQueue = "SYSTEM.ADMIN.CHANNEL.EVENT"

const eventDepth = 3000

// An EventKind is what has happened to a channel.
type EventKind string

// The kinds. Those of a client's connection are only that it failed.
const (
	Started      EventKind = "Channel Started"
	Ended        EventKind = "Channel Stopped"
	NotActivated EventKind = "Channel Not Activated" // it waits for a slot
	Activated    EventKind = "Channel Activated"     // and has now got one
)

// An Event is the body of a message on the [EventQueue].
type Event struct {
	Kind    EventKind `json:"event"`
	Time    time.Time `json:"time"`
	Channel string    `json:"channel"`
	Partner string    `json:"partner,omitempty"`
	Reason  string    `json:"reason,omitempty"`
}

func (m *Manager) say(message event.Message, channel string, cause error) {
	attrs := []slog.Attr{slog.String("channel", channel)}
	if cause != nil {
		attrs = append(attrs, event.Cause(cause))
	}
	m.log.Say(message, attrs...)
}

// announce is called with the manager locked.
func (in *instance) announce(kind EventKind, message event.Message, cause error) {
	if in.def.Type == ServerConnection && message != event.ChannelFailed {
		return
	}
	in.m.say(message, in.def.Name, cause)
	e := Event{Kind: kind, Time: time.Now().UTC(), Channel: in.def.Name, Partner: in.status.Partner}
	if cause != nil {
		e.Reason = cause.Error()
	}
	if len(in.m.events) < eventDepth {
		in.m.events = append(in.m.events, e)
	}
	in.m.eventful.Ring()
}

// recordEvents writes events apart from the channels, so that a full log holds up no change of state.
func (m *Manager) recordEvents() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	context.AfterFunc(m.life, func() { time.AfterFunc(time.Second, cancel) })
	for last := false; !last; {
		select {
		case <-m.eventful:
		case <-m.life.Done():
			last = true
		}
		m.mu.Lock()
		events := m.events
		m.events = nil
		m.mu.Unlock()
		if len(events) > 0 {
			_ = m.enqueueEvents(ctx, events) // each has been logged as a message too
		}
	}
}

func (m *Manager) enqueueEvents(ctx context.Context, events []Event) error {
	q, err := m.cfg.Store.FindQueue(EventQueue)
	if errors.Is(err, store.ErrNoObject) {
		q, err = m.cfg.Store.DefineQueue(ctx, EventQueue, store.QueueOptions{MaxDepth: eventDepth})
	}
	if err != nil {
		return err
	}
	return m.cfg.Store.Update(ctx, func(tx *store.Tx) error {
		for _, e := range events {
			if body, _ := json.Marshal(e); tx.Enqueue(q, store.Message{Body: body}) != nil {
				break
			}
		}
		return nil
	})
}
