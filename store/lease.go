package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"
)

// DeadLetterQueue is where a message goes after its queue's MaxAttempts, unless that names another.
const DeadLetterQueue = "SYSTEM.DEAD.LETTER.QUEUE"

// The headers that a message is given on its way to a dead-letter queue.
const (
	HeaderDeadQueue  = "dead-letter-queue" // where it was
	HeaderDeadReason = "dead-letter-reason"
)

const reasonBytesMax = 64 << 10

// A lease is where a received message waits.
type lease struct {
	queue *object
	key   queueKey
}

// Receive waits for a message, and leases it out: nobody else is given it for this long, even after a crash. Work on
// it outside any transaction, and then end it with [Tx.Ack]. If the lease runs out first, the message goes back to its
// place. One that has been leased out its queue's MaxAttempts times goes to the dead-letter queue instead, or
// while that is full is passed over.
func (s *Store) Receive(ctx context.Context, q *Queue, leaseFor time.Duration) (m Message, err error) {
	if leaseFor <= 0 {
		return m, fmt.Errorf("store: a lease of %v; want more than 0", leaseFor)
	}
	for busySince := (time.Time{}); ; {
		var dead string
		err = s.Update(ctx, func(tx *Tx) (err error) {
			m, dead, err = tx.receive(q, leaseFor, &busySince)
			return err
		})
		if err != nil {
			return Message{}, err
		} else if dead == "" {
			return m, nil
		}
		err = s.Update(ctx, func(tx *Tx) error {
			if err := tx.Ack(m); err != nil {
				return err
			}
			return tx.Bury(dead, m, q.Name(), fmt.Sprintf("not acknowledged in %d attempts", m.Attempts))
		})
		if err != nil && !errors.Is(err, ErrQueueFull) && !errors.Is(err, ErrLeaseLost) {
			return Message{}, err
		}
	}
}

// burialLease is how long a message stays out of the way if it cannot be moved to its dead-letter queue. The time
// that Receive has spent on such messages is added, or with many the first would be back before it got past the last.
var burialLease = 5 * time.Second

// receive leases a message out. If that is in order to bury it, dead names the queue.
func (tx *Tx) receive(q *Queue, leaseFor time.Duration, busySince *time.Time) (_ Message, dead string, _ error) {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	c, err := tx.claim(tx.ctx, q, want{})
	if errors.Is(err, ErrEmpty) {
		*busySince = time.Time{}
		c, err = tx.claim(tx.ctx, q, want{wait: true})
	}
	if err != nil {
		return Message{}, "", err
	}
	if most := q.settings.MaxAttempts; most > 0 && c.Attempts >= most {
		*busySince = cmp.Or(*busySince, time.Now())
		dead, leaseFor = cmp.Or(q.settings.DeadLetter, DeadLetterQueue), burialLease+time.Since(*busySince)
	} else {
		c.Attempts = min(c.Attempts+1, attemptsMax)
	}
	c.lease = lease{c.queue, leaseKey(c.key, leaseFor)}
	return c.Message, dead, tx.finalise(tx.move(&c, c.lease.key, c.Attempts))
}

func leaseKey(key queueKey, d time.Duration) queueKey {
	return placeOf(key.bytes()).under(timedKeys, uint64(instant(time.Now().Add(d))))
}

// Bury enqueues a message on the named dead-letter queue, which it defines if need be, with headers that say which
// queue it was for and why it is not there.
func (tx *Tx) Bury(deadLetterQueue string, m Message, queue, reason string) error {
	headers := map[string]string{}
	maps.Copy(headers, m.Headers)
	m.Headers, m.NotBefore = headers, time.Time{}
	delete(headers, HeaderDeadQueue)
	delete(headers, HeaderDeadReason)
	if err := m.Check(); err != nil { // the two headers do not count, or some messages could never be buried
		return err
	} else if n := len(queue) + len(reason); n > reasonBytesMax {
		return tooLarge("reason", n, "64 KiB")
	}
	dead, err := tx.s.Queue(tx.ctx, deadLetterQueue)
	if err != nil {
		return err
	}
	headers[HeaderDeadQueue], headers[HeaderDeadReason] = queue, reason
	return tx.enqueue(dead, &m)
}

// Ack removes a message that [Store.Receive] returned, when the transaction commits. If the message has since been
// given to someone else it returns [ErrLeaseLost], and the transaction's other work should not be committed.
func (tx *Tx) Ack(m Message) error {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	c, err := tx.reclaim(&m)
	if err != nil {
		return err
	}
	return tx.mark(&c)
}

// Postpone makes the lease on a received message end this long from now: later, to have more time; after a back-off,
// to try again; or with 0 at once. It returns [ErrLeaseLost] as Ack does.
func (s *Store) Postpone(ctx context.Context, m *Message, d time.Duration) error {
	return s.Update(ctx, func(tx *Tx) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		c, err := tx.reclaim(m)
		if err != nil {
			return err
		}
		to := leaseKey(c.key, d)
		if err = tx.finalise(tx.move(&c, to, m.Attempts)); err == nil {
			m.lease.key = to
		}
		return err
	})
}

// reclaim claims a received message: where its lease put it or, if that has run out and nobody has taken it, in its place.
func (tx *Tx) reclaim(m *Message) (claim, error) {
	obj := m.lease.queue
	if obj == nil {
		return claim{}, errors.New("store: the message is not one that Receive returned")
	}
	if _, err := tx.enter(obj, true); err != nil {
		return claim{}, err
	}
	for _, key := range []queueKey{m.lease.key, placeOf(m.lease.key.bytes()).ready()} {
		for other := obj.locks.Writer(key.bytes()); other != nil && other != &tx.h.Owner; other = obj.locks.Writer(key.bytes()) {
			if err := tx.wait(other); err != nil { // it may only be moving the message back to its place
				return claim{}, err
			}
		}
		it, found, err := obj.tree.Get(key.bytes())
		if err != nil {
			return claim{}, err
		}
		if found && tx.h.free(obj, it) && tag(it.Tag()).attempts() == m.Attempts {
			c, err := obj.claimAt(key, false)
			c.ID = m.ID
			return c, err
		}
	}
	return claim{}, fmt.Errorf("%w: message %q on %q", ErrLeaseLost, m.ID, obj.name)
}
