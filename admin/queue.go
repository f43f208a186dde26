package admin

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/store"
)

// A Queue moves messages' bodies in batches, for one goroutine at a time.
type Queue interface {
	// Put durably enqueues the first n bodies: at least one, unless it fails.
	Put(ctx context.Context, bodies [][]byte) (n int, err error)
	// Take returns the next messages' bodies, or none if there are no more. They go back on the queue at the
	// next Take, or when the store or the [Client] is closed, unless Confirm is called first.
	Take(ctx context.Context) ([][]byte, error)
	// Confirm durably removes the messages that Take last returned.
	Confirm() error
}

// A batch that is taken ends at either of these, which bounds its memory, and what a failure can repeat.
const (
	takeMessagesMax = 4096
	takeBytesMax    = 1 << 20
)

// OpenQueue implements [Target].
func (a *Admin) OpenQueue(ctx context.Context, name string, create bool) (Queue, error) {
	l, err := a.openQueue(ctx, name, create)
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (a *Admin) openQueue(ctx context.Context, name string, create bool) (*local, error) {
	if a.store == nil {
		return nil, errNoStore
	}
	q, err := a.anyQueue(name)
	switch {
	case a.elsewhere(name):
		q, err = nil, nil
	case errors.Is(err, store.ErrNoObject) && create:
		q, err = a.createQueue(ctx, name)
	case errors.Is(err, store.ErrNoObject):
		err = fmt.Errorf("%w; %s", err, nameQueues(a.store.Queues()))
	}
	if err != nil {
		return nil, err
	}
	l := &local{store: a.store, queue: q, enqueue: func(tx *store.Tx, m store.Message) error { return tx.Enqueue(q, m) }}
	if private, _ := a.store.FindQueue(name); a.router.Enqueue != nil && (q == nil || q == private) {
		l.enqueue = func(tx *store.Tx, m store.Message) error { return a.router.Enqueue(tx, name, m) }
	}
	return l, nil
}

func nameQueues(queues []store.ObjectInfo) string {
	const namedMax = 10
	if len(queues) == 0 {
		return "the store has none"
	}
	var names []string
	for _, q := range queues {
		names = append(names, q.Name)
	}
	return "the store has " + some(names, namedMax)
}

type local struct {
	store   *store.Store
	queue   *store.Queue // nil if it is elsewhere
	enqueue func(*store.Tx, store.Message) error
	taken   *store.Tx
}

// Put commits those that fit before a refusal. If the queue or the log is still full, the next call says so.
func (l *local) Put(ctx context.Context, bodies [][]byte) (n int, _ error) {
	err := l.store.Update(ctx, func(tx *store.Tx) error {
		n = 0
		for _, body := range bodies {
			if err := l.enqueue(tx, store.Message{Body: body}); err != nil && n == 0 {
				return err
			} else if err != nil {
				break
			}
			n++
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}

func (l *local) Take(ctx context.Context) (bodies [][]byte, err error) {
	if l.queue == nil {
		return nil, errElsewhere
	} else if err := l.putBack(); err != nil {
		return nil, err
	}
	// An interrupt must not undo the taking of what has been printed.
	if l.taken, err = l.store.Begin(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}
	for size := 0; len(bodies) < takeMessagesMax && size < takeBytesMax; {
		var m store.Message
		if m, err = l.taken.Dequeue(l.queue); err != nil {
			break
		}
		bodies, size = append(bodies, m.Body), size+len(m.Body)
	}
	if len(bodies) > 0 {
		return bodies, nil // an error that lasts will end the next call
	}
	if errors.Is(err, store.ErrEmpty) {
		err = nil
	}
	return nil, errors.Join(err, l.putBack())
}

func (l *local) Confirm() error {
	if l.taken == nil {
		return errors.New("admin: no messages have been taken")
	}
	return l.taken.Commit()
}

// putBack returns to the queue any messages that were taken and not confirmed.
func (l *local) putBack() error {
	if l == nil || l.taken == nil {
		return nil
	}
	err := l.taken.Rollback()
	l.taken = nil
	return err
}
