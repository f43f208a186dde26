package qmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"example.com/reclog/mq/cluster"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// HeaderDestination is the header that a message has while it is on a transmission queue: how many steps it has taken,
// its queue manager and its queue, with a blank between them. A "*" before the queue manager means that any
// instance of the cluster queue would do.
const HeaderDestination = "mq-destination"

// stepsMax ends the journey of a message that definitions send round in a circle.
const stepsMax = 32

type destination struct {
	steps               int
	queueManager, queue string
	floating            bool
	since               time.Time // as for [cluster.Manager.FindQueue]; it is no part of the header
}

func (d destination) attach(m store.Message) store.Message {
	headers := make(map[string]string, len(m.Headers)+1)
	maps.Copy(headers, m.Headers)
	blank := " "
	if d.floating {
		blank = " *"
	}
	headers[HeaderDestination], m.Headers = strconv.Itoa(d.steps)+blank+d.queueManager+" "+d.queue, headers
	return m
}

// detach returns the zero destination if the message has none.
func detach(m store.Message) (d destination, _ store.Message) {
	steps, rest, _ := strings.Cut(m.Headers[HeaderDestination], " ")
	n, err := strconv.ParseUint(steps, 10, 8)
	d.queueManager, d.queue, _ = strings.Cut(rest, " ")
	if err != nil || d.queue == "" {
		return destination{}, m
	}
	d.queueManager, d.floating = strings.CutPrefix(d.queueManager, "*")
	d.steps = int(n)
	if len(m.Headers) == 1 {
		m.Headers = nil
	} else {
		m.Headers = maps.Clone(m.Headers)
		delete(m.Headers, HeaderDestination)
	}
	return d, m
}

// Enqueue adds a message to the local, remote or cluster queue of that name, in a transaction of the store. One for a remote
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
		if err == nil {
			return tx.Enqueue(q, m)
		}
		to.floating = true
		return qm.forward(tx, to, m, err, qm.clusters.FindQueue, to.queue)
	}
	q, _, err := host{qm}.Transmission(cmp.Or(via, to.queueManager))
	if err == nil {
		to.steps++
		return tx.Enqueue(q, to.attach(m))
	}
	err = fmt.Errorf("mq: no route to queue manager %.100q: %w", to.queueManager, err)
	if via != "" {
		return err
	}
	return qm.forward(tx, to, m, err, qm.clusters.FindMember, to.queueManager)
}

// forward turns to the clusters for a name that is not defined here, as the error says. If they do not know it either,
// that error stands. No system queue is reached this way.
func (qm *QueueManager) forward(tx *store.Tx, to destination, m store.Message, undefined error,
	find func(context.Context, string, time.Time) (cluster.Target, error), name string,
) error {
	if !errors.Is(undefined, store.ErrNoObject) || checkPublic(to.queue) != nil || store.CheckQueueName(name) != nil {
		return undefined
	}
	target, err := find(tx.Context(), name, to.since)
	if errors.Is(err, store.ErrNoObject) {
		return undefined
	} else if err != nil {
		return err
	}
	to.steps, to.queueManager = to.steps+1, target.Member
	return tx.Enqueue(target.Via, to.attach(m))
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
