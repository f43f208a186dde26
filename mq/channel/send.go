package channel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// A sender moves a transmission queue over one link. For each batch it:
//
//  1. dequeues and sends the messages, in a transaction;
//  2. prepares that, under the batch's id;
//  3. sends the id, which the receiver commits with the messages, and sends back;
//  4. commits.
//
// Between 2 and 4 the batch is in doubt, and the last id that the receiver committed decides it.
type sender struct {
	*instance
	*link
	queue    *store.Queue
	key      string
	sequence uint64
	answers  chan wire.Position

	// The last batch is committed while the next is filled.
	committing sync.WaitGroup
	commitErr  error
}

func (in *instance) send(l *link) error {
	m, name := in.m, in.def.TransmissionQueue
	q, _, err := m.cfg.Host.Transmission(name)
	if err != nil {
		return err
	}
	if !in.claim(name) {
		return fmt.Errorf("%w: another channel is sending from %q", ErrInUse, name)
	}
	defer in.unclaim(name)
	for other := range m.inDoubt("") { // if that is backed out, its messages must still go first
		if d, _ := m.Definition(other); other != in.def.Name && d.TransmissionQueue == name {
			return fmt.Errorf("%w: %s has a batch from %q in doubt; start it, or resolve it", ErrInUse, other, name)
		}
	}

	s := &sender{instance: in, link: l, queue: q, key: positionKey(in.def.Name, true, l.partner.QueueManager), answers: make(chan wire.Position, 1)}
	var listening sync.WaitGroup
	defer listening.Wait()
	listening.Go(s.listen)
	if err = s.resynchronise(); err == nil {
		in.bound(s.sequence)
		err = s.sendAll()
	}
	s.committing.Wait()
	l.Abort(err)
	return err
}

// claim makes the instance the only one that sends from a transmission queue, unless another is.
func (in *instance) claim(queue string) bool {
	m := in.m
	m.mu.Lock()
	defer m.mu.Unlock()
	m.draining[queue] = cmp.Or(m.draining[queue], in)
	return m.draining[queue] == in
}

func (in *instance) unclaim(queue string) {
	in.m.mu.Lock()
	defer in.m.mu.Unlock()
	delete(in.m.draining, queue)
}

// listen notices the end of the link even while the sender is idle.
func (s *sender) listen() {
	for {
		var p wire.Position
		if s.Expect(&p) != nil {
			return
		}
		select {
		case s.answers <- p:
		default:
			s.Abort(fmt.Errorf("%w: the receiver answered unasked", wire.ErrProtocol))
		}
	}
}

func (s *sender) answer() (p wire.Position, _ error) {
	select {
	case p = <-s.answers:
	case <-s.Context().Done():
		if len(s.answers) == 0 {
			return p, context.Cause(s.Context())
		}
		p = <-s.answers
	}
	return p, nil
}

func (s *sender) resynchronise() error {
	m, ctx, name := s.m, s.Context(), s.def.Name
	theirs, err := s.answer()
	if err != nil {
		return err
	}
	if b, ok := m.doubtful(name); ok {
		if err := s.decide(b, theirs); err != nil {
			return err
		}
	}
	m.mu.Lock()
	reset := s.ch.Reset
	m.mu.Unlock()
	ours, err := m.positions.Get(ctx, s.key)
	s.sequence = ours.Sequence
	if err != nil {
		return err
	} else if reset == 0 {
		return cmp.Or(checkSequence(name, ours.Sequence, theirs.Sequence), s.Send(&ours))
	}
	// The request goes last, so a crash only has it done again.
	ours = wire.Position{Sequence: reset - 1, Reset: true}
	s.sequence = ours.Sequence
	if s.Send(&ours) != nil {
		return context.Cause(ctx)
	} else if _, err := s.answer(); err != nil {
		return err
	} else if err := m.positions.Put(ctx, s.key, &ours); err != nil {
		return err
	}
	return m.change(ctx, name, func(_ *channel, r *record) error { r.Reset = 0; return nil }, nil)
}

func checkSequence(channel string, sender, receiver uint64) error {
	if sender != receiver {
		return fmt.Errorf("%w on %s: the sender is at %d and the receiver at %d; find out why, and then reset the sender", ErrSequence, channel, sender, receiver)
	}
	return nil
}

// decide ends a batch by the receiver's position. One that is at neither end of the batch cannot vouch for it.
func (s *sender) decide(b batch, theirs wire.Position) error {
	if b.partner != s.partner.QueueManager {
		return fmt.Errorf("%w on %s with %s, and the partner is now %s; restore the address, or resolve the channel", ErrInDoubt, b.channel, b.partner, s.partner.QueueManager)
	} else if err := checkSequence(b.channel, b.after, theirs.Sequence); theirs.Batch != b.id && err != nil {
		return fmt.Errorf("%w, having resolved the batch that is in doubt", err)
	}
	return s.m.settle(context.WithoutCancel(s.Context()), b, theirs.Batch == b.id)
}

func (s *sender) sendAll() (err error) {
	for most := s.terms.BatchSize; err == nil; {
		if s.calm.Err() != nil {
			return context.Cause(s.calm)
		}
		var fit int
		fit, err = s.sendBatch(most)
		if errors.Is(err, store.ErrEmpty) {
			err = s.interruptibly(s.link, s.idle)
		}
		// All that does not fit is sent in vain, so after a short batch they grow by steps.
		most = min(cmp.Or(fit, 2*most), s.terms.BatchSize)
	}
	return err
}

func (s *sender) idle() error {
	ctx := s.Context()
	if s.def.Disconnect > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.def.Disconnect, errIdle)
		defer cancel()
	}
	s.note(func(status *Status) { status.Substate, status.Retries = Getting, 0 })
	if err := s.m.cfg.Store.Await(ctx, s.queue); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// sendBatch returns [store.ErrEmpty] if there is nothing to send. If the receiver has room for only some, it says how many.
func (s *sender) sendBatch(most int) (fit int, _ error) {
	ctx := s.Context()
	tx, err := s.m.cfg.Store.Begin(ctx)
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }()
	count, bytes, err := s.fill(tx, most)
	if err != nil {
		return 0, err
	} else if count == 0 { // all were buried
		return 0, tx.Commit()
	}

	s.doing(EndingBatch)
	b := batch{s.def.Name, s.partner.QueueManager, rand.Uint64() | 1, s.sequence, s.sequence + uint64(count)}
	next := wire.Position{Batch: b.id, Sequence: b.through}
	err = s.Flush()
	s.committing.Wait()
	if err := cmp.Or(err, s.commitErr); err != nil {
		return 0, err
	} else if err := s.m.positions.Set(ctx, tx, s.key, &next); err != nil {
		return 0, err
	} else if err := tx.Prepare(b.xid()); err != nil {
		return 0, err
	} else if err := s.Send(&next); err != nil {
		return 0, err
	}
	theirs, err := s.answer()
	if err != nil {
		return 0, err
	} else if theirs.Batch != b.id {
		return theirs.Fit, s.decide(b, theirs)
	}
	s.sequence = b.through
	s.committing.Go(func() {
		s.commitErr = s.decide(b, theirs)
		if s.commitErr != nil {
			s.Abort(s.commitErr)
			return
		}
		s.note(func(status *Status) { status.count(b.through, count, bytes) })
	})
	runtime.Gosched() // or the commit would not start until the next batch is full, since an idle processor is slow to take it
	return 0, nil
}

// fill dequeues and sends the messages of a batch.
func (s *sender) fill(tx *store.Tx, most int) (count, bytes int, _ error) {
	dequeue := tx.Dequeue
	for taken := 0; taken < most && (bytes < s.def.BatchBytes || s.def.BatchBytes < 0); taken++ {
		before := tx.Savepoint()
		m, err := dequeue(s.queue)
		switch {
		case taken > 0 && (errors.Is(err, store.ErrEmpty) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) && s.calm.Err() != nil):
			return count, bytes, nil
		case err != nil:
			return 0, 0, err
		case len(m.Body) > s.terms.MessageBytes:
			err = s.bury(tx, m, fmt.Errorf("%w: %d bytes is over the channel's %d (MAXMSGL)", store.ErrTooLarge, len(m.Body), s.terms.MessageBytes))
			if err != nil && taken > 0 { // those ahead of it can still go
				return count, bytes, tx.RollbackTo(before)
			}
		default:
			count, bytes, err = count+1, bytes+len(m.Body), s.Queue((*wire.Message)(&m))
		}
		if err != nil {
			return 0, 0, err
		} else if taken > 0 {
			continue
		}
		s.doing(Sending)
		if s.def.BatchInterval > 0 {
			open, cancel := context.WithTimeout(s.calm, s.def.BatchInterval)
			defer cancel()
			dequeue = func(q *store.Queue) (store.Message, error) { return tx.DequeueWait(open, q) }
		}
	}
	return count, bytes, nil
}

func (in *instance) bury(tx *store.Tx, m store.Message, reason error) error {
	if err := in.m.cfg.Host.Bury(tx, m, reason); err != nil {
		return fmt.Errorf("mq: message %q cannot be delivered (%s), nor go to the dead-letter queue: %w", m.ID, reason.Error(), err)
	}
	in.m.say(event.MessageBuried, in.def.Name, reason)
	return nil
}
