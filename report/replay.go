package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"example.com/reclog/store"
)

// A Replay is a file of extracted messages that has been checked, and is ready to go on their queues.
type Replay struct {
	file   io.ReadSeeker
	skip   map[int]bool // by line
	counts map[string]int
}

// NewReplay reads a file that [Print] extracted. With skipDequeued it leaves out each message whose committed dequeue
// is in the file too.
func NewReplay(file io.ReadSeeker, skipDequeued bool) (*Replay, error) {
	type identity struct {
		log, queue string
		sequence   uint64
		id         exact
	}
	r, enqueuedAt := &Replay{file, map[int]bool{}, map[string]int{}}, map[identity]int{}
	return r, r.read(func(line int, m *message) error {
		who := identity{m.Log, m.Queue, m.Sequence, m.ID}
		if m.Action == store.ActionEnqueue {
			if r.counts[m.Queue]++; skipDequeued {
				enqueuedAt[who] = line
			}
		} else if at, ok := enqueuedAt[who]; ok && m.Outcome == outcomeNames[committed] {
			delete(enqueuedAt, who)
			r.skip[at] = true
			r.counts[m.Queue]--
		}
		return nil
	})
}

func (r *Replay) read(visit func(line int, m *message) error) error {
	if _, err := r.file.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("it is read twice, so save it to a file first: %w", err)
	}
	return readMessages(r.file, visit)
}

// Counts returns how many messages there are for each queue.
func (r *Replay) Counts() map[string]int { return maps.Clone(r.counts) }

// Into enqueues the messages in one transaction, so that a failure leaves none to be repeated. Queues that the store
// lacks are defined first, with the default settings.
func (r *Replay) Into(ctx context.Context, s *store.Store) (err error) {
	queues := map[string]*store.Queue{}
	for _, name := range slices.Sorted(maps.Keys(r.counts)) {
		if queues[name], err = s.Queue(ctx, name); err != nil {
			return err
		}
	}
	return s.Update(ctx, func(tx *store.Tx) error {
		return r.read(func(line int, m *message) error {
			if m.Action != store.ActionEnqueue || r.skip[line] {
				return nil
			} else if q := queues[m.Queue]; q != nil {
				return tx.Enqueue(q, m.forStore())
			}
			return errChanged
		})
	})
}

var errChanged = errors.New("the file changed while it was being read")
