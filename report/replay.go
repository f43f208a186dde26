package report

import (
	"cmp"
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
	// Private sends the messages of shared queues to the store's own queues of the same names.
	Private bool

	file   io.ReadSeeker
	skip   map[int]bool // by line
	counts map[Destination]int
	open   int
}

// A Destination is a queue, and its structure if it is shared.
type Destination struct{ Queue, Structure string }

func (d Destination) String() string {
	if d.Structure == "" {
		return d.Queue
	}
	return d.Queue + " in structure " + d.Structure
}

// Compare orders destinations by structure, and then by queue.
func (d Destination) Compare(other Destination) int {
	return cmp.Or(cmp.Compare(d.Structure, other.Structure), cmp.Compare(d.Queue, other.Queue))
}

// NewReplay reads a file that [Print] extracted. With skipDequeued it leaves out each message whose committed dequeue
// is in the file too.
func NewReplay(file io.ReadSeeker, skipDequeued bool) (*Replay, error) {
	type identity struct {
		log      string
		queue    Destination
		sequence uint64
		id       exact
	}
	r, enqueuedAt := &Replay{file: file, skip: map[int]bool{}, counts: map[Destination]int{}}, map[identity]int{}
	return r, r.read(func(line int, m *message) error {
		who := identity{m.Log, Destination{m.Queue, m.Structure}, m.Sequence, m.ID}
		if m.Structure != "" { // any member may have taken it
			who.log = ""
		}
		if m.Action == store.ActionEnqueue {
			r.counts[who.queue]++
			if skipDequeued {
				enqueuedAt[who] = line
			}
			if m.Outcome == outcomeNames[inFlight] || m.Outcome == outcomeNames[inDoubt] {
				r.open++
			}
		} else if at, ok := enqueuedAt[who]; ok && m.Outcome == outcomeNames[committed] {
			delete(enqueuedAt, who)
			r.skip[at] = true
			r.counts[who.queue]--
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
func (r *Replay) Counts() map[Destination]int {
	counts := map[Destination]int{}
	for d, n := range r.counts {
		counts[r.route(d)] += n
	}
	return counts
}

// Unsettled returns how many of the file's enqueues were in flight or in doubt when it was extracted. They may have been
// committed since.
func (r *Replay) Unsettled() int { return r.open }

func (r *Replay) route(d Destination) Destination {
	if r.Private {
		d.Structure = ""
	}
	return d
}

// Into enqueues the messages in one transaction, so that a failure leaves none to be repeated. Queues that the store
// lacks are defined first, with the default settings. For a shared queue, s must be of a group that has its structure.
func (r *Replay) Into(ctx context.Context, s *store.Store) (err error) {
	destinations := slices.SortedFunc(maps.Keys(r.Counts()), Destination.Compare)
	define := map[string]func(context.Context, string) (*store.Queue, error){"": s.Queue}
	for _, d := range destinations {
		if define[d.Structure] == nil {
			st, err := s.FindStructure(d.Structure)
			if err != nil {
				return fmt.Errorf("messages for %q: %w", d, err)
			}
			define[d.Structure] = st.Queue
		}
	}
	queues := map[Destination]*store.Queue{}
	for _, d := range destinations {
		if queues[d], err = define[d.Structure](ctx, d.Queue); err != nil {
			return err
		}
	}
	return s.Update(ctx, func(tx *store.Tx) error {
		return r.read(func(line int, m *message) error {
			if m.Action != store.ActionEnqueue || r.skip[line] {
				return nil
			} else if q := queues[r.route(Destination{m.Queue, m.Structure})]; q != nil {
				return tx.Enqueue(q, m.forStore())
			}
			return errChanged
		})
	})
}

var errChanged = errors.New("the file changed while it was being read")
