package channel

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// uncommittedMax bounds a client's transaction, as MQ's MAXUMSGS does.
const uncommittedMax = 10_000

// A session serves one client, whose transaction is rolled back if its link ends.
type session struct {
	*instance
	*link
	tx           *store.Tx // nil while nothing is uncommitted
	count, bytes int
	ahead        chan received // not nil once the next frame is being read
}

type received struct {
	wire.Frame
	err error
}

func (in *instance) serveClient(l *link) (err error) {
	s := &session{instance: in, link: l}
	in.bound(0)
	in.doing(Receiving)
	for err == nil {
		err = s.serve()
	}
	l.Abort(err)
	if s.ahead != nil {
		<-s.ahead
	}
	_ = s.finish(false) // if that fails, so has the store
	return err
}

// betweenTransactions calls wait, which a stop may interrupt if nothing is uncommitted.
func (s *session) betweenTransactions(wait func() error) error {
	if s.count > 0 {
		return wait()
	}
	return s.interruptibly(s.link, wait)
}

func (s *session) serve() error {
	var next received
	if err := s.betweenTransactions(func() error {
		if s.ahead != nil {
			next, s.ahead = <-s.ahead, nil
		} else {
			next.Frame, next.err = s.Receive()
		}
		return next.err
	}); err != nil || next.Kind == wire.KindCancel {
		return err
	}
	var request wire.Request
	if err := next.Decode(&request); err != nil {
		return err
	}
	m, err := s.perform(&request)
	if s.count == 0 {
		err = errors.Join(err, s.finish(false))
	}
	return s.Send(&wire.Reply{Err: err, Message: wire.Message(m)})
}

func (s *session) perform(r *wire.Request) (m store.Message, err error) {
	switch {
	case r.Op == wire.Commit || r.Op == wire.Rollback:
		return m, s.finish(r.Op == wire.Commit)
	case s.count == uncommittedMax:
		return m, fmt.Errorf("%w: the transaction has %d messages; commit it", store.ErrTooLarge, uncommittedMax)
	case len(r.Message.Body) > s.terms.MessageBytes:
		return m, fmt.Errorf("%w: the channel allows messages of %d bytes (MAXMSGL)", store.ErrTooLarge, s.terms.MessageBytes)
	case s.tx == nil:
		if s.tx, err = s.m.cfg.Store.Begin(s.Context()); err != nil {
			return m, err
		}
	}
	switch r.Op {
	case wire.Enqueue, wire.Put:
		err = s.m.cfg.Host.Accept(s.tx, r.Queue, store.Message(r.Message))
	case wire.Dequeue, wire.DequeueWait:
		m, err = s.dequeueIfItFits(r)
	default:
		err = fmt.Errorf("%w: no op has number %d", wire.ErrProtocol, r.Op)
	}
	if err != nil {
		return store.Message{}, err
	}
	s.count, s.bytes = s.count+1, s.bytes+len(m.Body)+len(r.Message.Body)
	if r.Op == wire.Put {
		err = s.finish(true)
	}
	return m, err
}

func (s *session) dequeueIfItFits(r *wire.Request) (store.Message, error) {
	before := s.tx.Savepoint()
	m, err := s.dequeue(r.Queue, r.Message.CorrelationID, r.Op == wire.DequeueWait)
	if err == nil && len(m.Body) > s.terms.MessageBytes {
		err = fmt.Errorf("%w: the next message on %q has %d bytes, and the channel allows %d (MAXMSGL)", store.ErrTooLarge, r.Queue, len(m.Body), s.terms.MessageBytes)
		if failure := s.tx.RollbackTo(before); failure != nil {
			s.Abort(failure) // or a commit would lose the message
		}
	}
	return m, err
}

func (s *session) dequeue(queue, correlationID string, wait bool) (m store.Message, err error) {
	q, err := s.m.cfg.Host.Source(queue)
	if err != nil {
		return m, err
	}
	if correlationID == "" {
		m, err = s.tx.Dequeue(q)
	} else {
		m, err = s.tx.DequeueCorrelated(q, correlationID)
	}
	if !wait || !errors.Is(err, store.ErrEmpty) {
		return m, err
	}
	// Whatever comes next, be it a cancel or the end of the link, ends the wait.
	ctx, cancel := context.WithCancel(s.Context())
	ahead := make(chan received, 1)
	s.ahead = ahead
	go func() {
		defer cancel()
		f, err := s.Receive()
		ahead <- received{f, err}
	}()
	s.doing(Getting)
	defer s.doing(Receiving)
	err = s.betweenTransactions(func() (err error) {
		if correlationID == "" {
			m, err = s.tx.DequeueWait(ctx, q)
		} else {
			m, err = s.tx.DequeueCorrelatedWait(ctx, q, correlationID)
		}
		return err
	})
	return m, err
}

func (s *session) finish(commit bool) (err error) {
	tx, count, bytes := s.tx, s.count, s.bytes
	s.tx, s.count, s.bytes = nil, 0, 0
	if tx == nil {
		return nil
	} else if !commit {
		return tx.Rollback()
	} else if err = tx.Commit(); err == nil {
		s.note(func(status *Status) { status.count(0, count, bytes) })
	}
	return err
}
