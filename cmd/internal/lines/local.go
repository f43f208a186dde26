package lines

import (
	"context"
	"errors"

	"example.com/reclog/store"
)

// A batch that is taken ends at either of these, which bounds its memory, and what a failure can repeat.
const (
	takeMessagesMax = 4096
	takeBytesMax    = 1 << 20
)

// Local returns a queue of a store that this process has open. Closing the store closes it.
func Local(s *store.Store, q *store.Queue) Queue { return &local{store: s, queue: q} }

type local struct {
	store *store.Store
	queue *store.Queue
	taken *store.Tx
}

// Put commits those that fit before a refusal. If the queue or the log is still full, the next call says so.
func (l *local) Put(ctx context.Context, bodies [][]byte) (n int, _ error) {
	err := l.store.Update(ctx, func(tx *store.Tx) error {
		n = 0
		for _, body := range bodies {
			if err := tx.Enqueue(l.queue, store.Message{Body: body}); err != nil && n == 0 {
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
	return nil, errors.Join(err, l.taken.Rollback())
}

func (l *local) Confirm() error { return l.taken.Commit() }
