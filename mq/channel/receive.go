package channel

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/reclog/mq/internal/wake"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// A receiver commits each batch of one link together with its position.
type receiver struct {
	*instance
	*link
	key      string
	position wire.Position
	began    time.Time // of the batch
}

func (in *instance) receive(l *link) (err error) {
	r := &receiver{instance: in, link: l, key: positionKey(in.def.Name, false, l.partner.QueueManager)}
	if err = r.resynchronise(); err == nil {
		in.bound(r.position.Sequence)
	}
	for err == nil {
		var first wire.Frame
		in.doing(Receiving)
		if err = in.interruptibly(l, func() (err error) { first, err = l.Receive(); return err }); err == nil {
			err = r.receiveBatch(first)
		}
	}
	return err
}

func (r *receiver) resynchronise() (err error) {
	m, ctx := r.m, r.Context()
	// An earlier link could yet commit a batch that we are about to deny.
	m.mu.Lock()
	err = m.supersede(ctx, r.def.Name, func(in *instance) bool { return in.receivesFrom(r.partner.QueueManager) })
	r.receiving = err == nil
	m.mu.Unlock()
	if err != nil {
		return err
	} else if r.position, err = m.positions.Get(ctx, r.key); err != nil {
		return err
	} else if err := r.Send(&r.position); err != nil {
		return err
	}
	var theirs wire.Position
	if err := r.Expect(&theirs); err != nil {
		return err
	} else if !theirs.Reset {
		return checkSequence(r.def.Name, theirs.Sequence, r.position.Sequence)
	}
	r.position = wire.Position{Sequence: theirs.Sequence}
	if err := m.positions.Put(ctx, r.key, &r.position); err != nil {
		return err
	}
	return r.Send(&r.position)
}

// receivesFrom is called with the manager locked.
func (in *instance) receivesFrom(partner string) bool {
	return in.receiving && in.status.Partner == partner
}

func isFull(err error) bool {
	return errors.Is(err, store.ErrQueueFull) || errors.Is(err, store.ErrFull)
}

func (r *receiver) receiveBatch(f wire.Frame) error {
	ctx := r.Context()
	tx, err := r.m.cfg.Store.Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	r.doing(Putting)
	r.began = time.Now()
	var got intake
	for f.Kind == wire.KindMessage && err == nil {
		if err := r.takeMessage(tx, f, &got); err != nil {
			return err
		}
		f, err = r.Receive()
	}
	var next wire.Position
	if err == nil {
		err = f.Decode(&next)
	}
	switch {
	case err != nil:
		return err
	case got.fit > 0:
		if err := tx.Rollback(); err != nil {
			return err
		}
		return r.Send(&wire.Position{Batch: r.position.Batch, Sequence: r.position.Sequence, Fit: got.fit})
	case next.Sequence != r.position.Sequence+uint64(got.count):
		return checkSequence(r.def.Name, next.Sequence, r.position.Sequence+uint64(got.count))
	}
	r.doing(EndingBatch)
	if err := r.m.positions.Set(ctx, tx, r.key, &next); err != nil {
		return err
	} else if err := tx.Commit(); err != nil {
		return err
	}
	r.position = next
	r.note(func(s *Status) { s.count(next.Sequence, got.count, got.bytes) })
	return r.Send(&next)
}

// An intake is what has come of a batch so far.
type intake struct {
	count, bytes int
	delivered    bool // some message is on its queue
	fit          int  // if not 0, only so many can arrive, and the rest are read and dropped
}

func (r *receiver) takeMessage(tx *store.Tx, f wire.Frame, got *intake) error {
	var m wire.Message
	if err := f.Decode(&m); err != nil {
		return err
	} else if got.count == r.terms.BatchSize || len(m.Body) > r.terms.MessageBytes {
		return fmt.Errorf("%w: a batch or a message is larger than was agreed", wire.ErrProtocol)
	}
	ahead := got.count
	got.count, got.bytes = got.count+1, got.bytes+len(m.Body)
	if got.fit > 0 {
		return nil
	}
	err := r.m.cfg.Host.Deliver(tx, r.def.Type, r.began, store.Message(m))
	if isFull(err) && got.delivered { // perhaps of this very batch, which no consumer can take until it ends
		got.fit = ahead
		return nil
	}
	delivered := err == nil
	if !delivered {
		delivered, err = r.persevere(tx, store.Message(m), err)
	}
	got.delivered = got.delivered || delivered
	if err != nil && ahead > 0 && r.calm.Err() == nil { // those ahead of it can still arrive
		got.fit = ahead
		return nil
	}
	return err
}

// persevere tries a message again while its queue is full, and then buries it. One that the store has no room for, or
// fails on, stays with the sender.
func (r *receiver) persevere(tx *store.Tx, m store.Message, err error) (delivered bool, _ error) {
	ctx := r.Context()
	for tries := 0; isFull(err) && tries < r.def.MessageRetry.Count; tries++ {
		r.step(pause)
		wake.Sleep(ctx, r.def.MessageRetry.Interval, r.calm.Done())
		if r.calm.Err() != nil {
			return false, context.Cause(r.calm)
		}
		r.step(resume)
		err = r.m.cfg.Host.Deliver(tx, r.def.Type, r.began, m)
	}
	for _, hopeless := range []error{store.ErrQueueFull, store.ErrNoObject, store.ErrTooLarge, wire.ErrRefused} {
		if errors.Is(err, hopeless) {
			return false, r.bury(tx, m, err)
		}
	}
	return err == nil, err
}
