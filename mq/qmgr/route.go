package qmgr

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// HeaderDestination is the header that a message has while it is on a transmission queue: how many steps it has taken,
// its queue manager and its queue, with a blank between them.
const HeaderDestination = "mq-destination"

// stepsMax ends the journey of a message that definitions send round in a circle.
const stepsMax = 32

type destination struct {
	steps               int
	queueManager, queue string
}

func (d destination) attach(m store.Message) store.Message {
	headers := make(map[string]string, len(m.Headers)+1)
	maps.Copy(headers, m.Headers)
	headers[HeaderDestination], m.Headers = strconv.Itoa(d.steps)+" "+d.queueManager+" "+d.queue, headers
	return m
}

// detach returns the zero destination if the message has none.
func detach(m store.Message) (d destination, _ store.Message) {
	steps, rest, _ := strings.Cut(m.Headers[HeaderDestination], " ")
	n, err := strconv.ParseUint(steps, 10, 8)
	if d.queueManager, d.queue, _ = strings.Cut(rest, " "); err != nil || d.queue == "" {
		return destination{}, m
	}
	if d.steps = int(n); len(m.Headers) == 1 {
		m.Headers = nil
	} else {
		m.Headers = maps.Clone(m.Headers)
		delete(m.Headers, HeaderDestination)
	}
	return d, m
}

// Enqueue adds a message to the local or remote queue of that name, in a transaction of the store. One for a remote
// queue is sent once the transaction commits, and arrives exactly once.
func (qm *QueueManager) Enqueue(tx *store.Tx, queue string, m store.Message) error {
	return qm.route(tx, destination{queue: queue}, m, true)
}

// Put is Enqueue in a transaction of its own.
func (qm *QueueManager) Put(ctx context.Context, queue string, m store.Message) error {
	return qm.store.Update(ctx, func(tx *store.Tx) error { return qm.Enqueue(tx, queue, m) })
}

// route enqueues a message on its queue, or on the transmission queue that leads there. Only this process is trusted
// with system queues.
func (qm *QueueManager) route(tx *store.Tx, to destination, m store.Message, trusted bool) error {
	if _, taken := m.Headers[HeaderDestination]; taken {
		return fmt.Errorf("%w: the header %q is kept for transmission", wire.ErrRefused, HeaderDestination)
	} else if err := cmp.Or(checkPublic(to.queue), checkPublic(to.queueManager)); err != nil && !trusted {
		return err // though the one be a remote queue, or the other a transmission queue
	}
	var via string
	qm.mu.RLock()
	own := qm.settings.Name
	for ; to.steps <= stepsMax && cmp.Or(to.queueManager, own) == own; to.steps++ {
		r, ok := qm.remotes[to.queue]
		if !ok {
			break
		}
		to.queueManager, to.queue, via = r.QueueManager, r.Queue, r.TransmissionQueue
	}
	qm.mu.RUnlock()
	if to.steps > stepsMax {
		return fmt.Errorf("%w: a message for %.300q has taken %d steps; its route is a circle", wire.ErrRefused, to.queue, stepsMax)
	} else if cmp.Or(to.queueManager, own) == own {
		q, err := qm.local(to.queue, trusted)
		if err != nil {
			return err
		}
		return tx.Enqueue(q, m)
	}
	q, _, err := host{qm}.Transmission(cmp.Or(via, to.queueManager))
	if err != nil {
		return fmt.Errorf("mq: no route to queue manager %.100q: %w", to.queueManager, err)
	}
	to.steps++
	return tx.Enqueue(q, to.attach(m))
}

func checkPublic(name string) error {
	if strings.HasPrefix(name, "SYSTEM.") {
		return fmt.Errorf("%w: %.300q is a system queue", wire.ErrRefused, name)
	}
	return nil
}

func (qm *QueueManager) local(name string, trusted bool) (*store.Queue, error) {
	if err := checkPublic(name); err != nil && !trusted {
		return nil, err
	}
	q, err := qm.store.FindQueue(name)
	if err == nil && q.Options().Attributes.Get(usageKey) == transmission {
		return nil, fmt.Errorf("%w: %q is a transmission queue; define a remote queue that leads through it", wire.ErrRefused, name)
	}
	return q, err
}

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

func (h host) Deliver(tx *store.Tx, _ channel.Type, m store.Message) error {
	to, m := detach(m)
	if to.queue == "" {
		return fmt.Errorf("%w: the message was put straight on a transmission queue, with no destination", wire.ErrRefused)
	}
	return h.route(tx, to, m, false)
}

func (h host) Bury(tx *store.Tx, m store.Message, reason error) error {
	to, m := detach(m)
	return tx.Bury(h.Settings().DeadLetterQueue, m, fmt.Sprintf("%.300s at %.100s", to.queue, to.queueManager), fmt.Sprintf("%.1000s", reason))
}

func (h host) Accept(tx *store.Tx, queue string, m store.Message) error {
	return h.route(tx, destination{queue: queue}, m, false)
}

func (h host) Source(queue string) (*store.Queue, error) { return h.local(queue, false) }
