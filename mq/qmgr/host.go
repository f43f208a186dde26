package qmgr

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/cluster"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// A host is the queue manager as its channels see it.
type host struct{ *QueueManager }

func (h host) Transmission(name string) (*store.Queue, bool, error) {
	q, err := h.store.FindQueue(name)
	if err != nil {
		return nil, false, err
	}
	attributes := q.Options().Attributes
	if attributes.Get(usageKey) != transmission {
		return nil, false, fmt.Errorf("%w: %q is not a transmission queue; give it USAGE(XMITQ)", wire.ErrRefused, name)
	}
	return q, attributes.Get(noTriggerKey) == "", nil
}

func (h host) Deliver(tx *store.Tx, over channel.Type, began time.Time, m store.Message) error {
	update := over == channel.ClusterReceiver && h.Addressed(m, cluster.CommandQueue)
	to, m := detach(m)
	if to.queue == "" {
		return fmt.Errorf("%w: the message was put straight on a transmission queue, with no destination", wire.ErrRefused)
	} else if update {
		q, err := h.store.Queue(tx.Context(), to.queue)
		if err != nil {
			return err
		}
		return tx.Enqueue(q, m)
	}
	to.since = began
	err := h.route(tx, to, m, false)
	if errors.Is(err, cluster.ErrUnresolved) { // its answer may be behind it, on this very channel
		return fmt.Errorf("%w: %w", store.ErrNoObject, err)
	}
	return err
}

// Address leaves a message with no steps, which one that has been routed cannot have.
func (h host) Address(m store.Message, member, queue string) store.Message {
	return destination{queueManager: member, queue: queue}.attach(m)
}

func (h host) Addressed(m store.Message, queue string) bool {
	header := m.Headers[HeaderDestination]
	return strings.HasPrefix(header, "0 ") && strings.HasSuffix(header, " "+queue) && strings.Count(header, " ") == 2
}

func (h host) Reroute(tx *store.Tx, m store.Message, take func() error) error {
	to, m := detach(m)
	if !to.floating {
		return nil
	}
	q, err := h.local(to.queue, false)
	if err != nil {
		target, err := h.clusters.FindWorking(tx.Context(), to.queue)
		if err != nil || target.Member == to.queueManager {
			return err
		}
		to.queueManager = target.Member
		q, m = target.Via, to.attach(m)
	}
	if err := take(); err != nil {
		return err
	}
	return tx.Enqueue(q, m)
}

func (h host) Bury(tx *store.Tx, m store.Message, reason error) error {
	to, m := detach(m)
	return tx.Bury(h.Settings().DeadLetterQueue, m, fmt.Sprintf("%.300s at %.100s", to.queue, to.queueManager), fmt.Sprintf("%.1000s", reason))
}

func (h host) Accept(tx *store.Tx, queue string, m store.Message) error {
	return h.route(tx, destination{queue: queue}, m, false)
}

func (h host) Source(queue string) (*store.Queue, error) { return h.local(queue, false) }
