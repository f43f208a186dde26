package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"time"

	"example.com/reclog/store/internal/btree"
)

// A Queue holds messages: the highest priority first, and in order of enqueueing within one.
type Queue object

// Name returns the queue's name.
func (q *Queue) Name() string { return string(q.name) }

// Depth returns how many messages the queue holds, delayed and leased ones included. Enqueues and dequeues count
// from when they are made, not from their commits.
func (q *Queue) Depth() int64 {
	q.space.mu.Lock()
	defer q.space.mu.Unlock()
	return q.entries
}

// Enqueue adds a message to a queue. Others can take it once the transaction has committed. It keeps none of m.
func (tx *Tx) Enqueue(q *Queue, m Message) error {
	if err := m.Check(); err != nil {
		return err
	}
	return tx.enqueue(q, &m)
}

func (tx *Tx) enqueue(q *Queue, m *Message) error {
	s, now, headers := tx.s, time.Now(), m.encodeHeaders()
	s.mu.Lock()
	defer s.mu.Unlock()
	u, err := tx.enter((*object)(q), true)
	if err != nil {
		return err
	}
	if most := q.settings.MaxDepth; most > 0 && q.entries+q.arriving >= most {
		return fmt.Errorf("%w: %q holds %d messages", ErrQueueFull, q.name, most)
	}
	p := place{priorities - 1 - m.Priority, q.nextSeq}
	key := p.ready()
	if m.NotBefore.After(now) {
		key = p.under(timedKeys, uint64(instant(m.NotBefore)))
	}
	// A damaged page must refuse the message now. Once that is logged, it would stop the store.
	if _, _, err := q.tree.Get(key.bytes()); err != nil {
		return err
	}
	o := tx.newOp(opPut, u, key.bytes())
	o.tag = newTag(o.stamp, 0)
	tx.encode(q.space, &o, opErase, 0)
	u.hold(key.bytes())
	if m.CorrelationID != "" && len(u.ids) < idsMax {
		u.ids = append(u.ids, hashOf([]byte(m.CorrelationID)))
	} else if m.CorrelationID != "" {
		u.moreIDs = true
	}
	q.nextSeq, q.arriving, s.lastID = q.nextSeq+1, q.arriving+1, s.lastID+1
	var buf [32]byte
	id := append(buf[:0], m.ID...)
	if m.ID == "" {
		id = strconv.AppendUint(append(append(id, s.idPrefix...), '-'), s.lastID, 10)
	}
	tx.h.op = append(m.appendHead(tx.h.op, id, now), headers...)
	if err = tx.logEntry(&o, m.Body); err != nil {
		q.arriving--
	}
	return err
}

// Dequeue takes the next message, passing over those that other transactions hold, or returns [ErrEmpty]. If the
// transaction is rolled back, the message goes back to its place. The caller owns it.
func (tx *Tx) Dequeue(q *Queue) (Message, error) { return tx.dequeue(tx.ctx, q, want{}) }

// DequeueWait is Dequeue, but waits for a message until ctx, or the transaction's own, ends. The transaction keeps
// its locks meanwhile, so wait before doing anything else in it.
func (tx *Tx) DequeueWait(ctx context.Context, q *Queue) (Message, error) {
	return tx.dequeue(ctx, q, want{wait: true})
}

// DequeueCorrelated is Dequeue for the messages with this correlation id, which it finds by an index.
func (tx *Tx) DequeueCorrelated(q *Queue, id string) (Message, error) {
	return tx.dequeue(tx.ctx, q, want{choosy: true, id: id})
}

// DequeueCorrelatedWait is DequeueWait for the messages with this correlation id.
func (tx *Tx) DequeueCorrelatedWait(ctx context.Context, q *Queue, id string) (Message, error) {
	return tx.dequeue(ctx, q, want{wait: true, choosy: true, id: id})
}

// Await waits until a queue has a message to give, and leaves it there.
func (s *Store) Await(ctx context.Context, q *Queue) error {
	return s.Update(ctx, func(tx *Tx) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, err := tx.claim(ctx, q, want{wait: true, peek: true})
		return err
	})
}

type want struct {
	wait, choosy bool
	peek         bool
	id           string
}

func (tx *Tx) dequeue(ctx context.Context, q *Queue, w want) (Message, error) {
	if w.choosy && w.id == "" {
		return Message{}, errors.New("store: the correlation id is empty")
	}
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	c, err := tx.claim(ctx, q, w)
	if err != nil {
		return Message{}, err
	}
	return c.Message, tx.mark(&c)
}

// A claim is a free message that a transaction will mark or move before it lets go of the store.
type claim struct {
	Message
	queue *object
	key   queueKey
	tag   tag
}

// claim finds and reads a message. It may release the store's lock meanwhile.
func (tx *Tx) claim(ctx context.Context, q *Queue, w want) (c claim, err error) {
	obj := (*object)(q)
	for woken := false; ; {
		u, err := tx.enter(obj, true)
		if err != nil {
			return c, err
		}
		key, due, err := tx.h.due(obj)
		if due {
			if err = tx.promote(obj, key); err == nil {
				if tx.changes%turnEntries == 0 { // any number may have fallen due at once
					tx.s.mu.yield()
				}
				continue
			}
		}
		found := false
		if err == nil && w.choosy {
			key, found, err = tx.h.correlated(u, w.id)
		} else if err == nil {
			key, found, err = tx.h.head(u)
		}
		switch {
		case err != nil, found && w.peek:
			return c, err
		case found:
			return obj.claimAt(key, true)
		case !w.wait:
			return c, ErrEmpty
		}
		if !woken && !w.choosy {
			woken = true
			defer obj.wake() // there may be more, or the next waiter may have to watch the clock
		}
		if err := tx.await(ctx, obj, w); err != nil {
			return c, err
		}
	}
}

// claimAt claims a free message and, if read is set, reads it.
func (obj *object) claimAt(key queueKey, read bool) (c claim, err error) {
	it, _, err := obj.tree.Get(key.bytes())
	if err != nil {
		return c, err
	}
	c = claim{queue: obj, key: key, tag: tag(it.Tag())}
	if read {
		c.Message, err = obj.read(it)
	}
	return c, err
}

func (obj *object) read(it btree.Item) (Message, error) {
	b, err := obj.tree.CopyValue(it)
	if err != nil {
		return Message{}, err
	}
	return parseMessage(it.Key(), tag(it.Tag()), b)
}

func (tx *Tx) mark(c *claim) error {
	if c.queue.indexed {
		tx.s.owe(tx.h, indexEntryBytes)
	}
	return tx.giveBackOn(tx.logMark(tx.h.use(c.queue), c.key.bytes(), c.tag, c.ID), c)
}

// move is never undone, so the message is not stamped.
func (tx *Tx) move(c *claim, to queueKey, attempts int) error {
	o := tx.newOp(opMove, tx.h.use(c.queue), c.key.bytes())
	o.tag = newTag(0, attempts)
	tx.encode(c.queue.space, &o, 0, 0)
	return tx.giveBackOn(tx.logEntry(&o, to.bytes()), c)
}

// giveBackOn offers a claimed message again if it could not be changed, since others may have passed over it.
func (tx *Tx) giveBackOn(err error, c *claim) error {
	if err != nil {
		tx.h.DropBrief()
		c.queue.giveBack(c.key.bytes(), c.tag)
		c.queue.wakeAllChoosy()
	}
	return err
}

// promote makes a message that has fallen due ready.
func (tx *Tx) promote(obj *object, key queueKey) error {
	c, err := obj.claimAt(key, false)
	if err != nil {
		return err
	}
	return tx.move(&c, placeOf(key.bytes()).ready(), c.tag.attempts())
}

// Browse yields the messages of a queue without taking or locking them: first the ready ones, in the order of
// delivery, and then the delayed and leased ones, whose NotBefore says when they fall due. It passes over those that
// other transactions hold, and may come to those that the loop enqueues. An error ends it.
func (tx *Tx) Browse(q *Queue) iter.Seq2[Message, error] { return tx.browseAll(q, false) }

// BrowseToAck is Browse, but [Tx.Ack], in any transaction, removes a message that it has yielded if that is still there.
func (tx *Tx) BrowseToAck(q *Queue) iter.Seq2[Message, error] { return tx.browseAll(q, true) }

func (tx *Tx) browseAll(q *Queue, toAck bool) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for from := []byte(nil); ; {
			m, found, err := tx.browse((*object)(q), &from)
			if found && toAck {
				m.lease = lease{(*object)(q), keyOf(from[:len(from)-1])}
			}
			if !found && err == nil || !yield(m, err) || err != nil {
				return
			}
		}
	}
}

func (tx *Tx) browse(obj *object, from *[]byte) (m Message, found bool, err error) {
	tx.s.mu.Lock()
	defer tx.s.mu.Unlock()
	u, err := tx.enter(obj, false)
	if err == nil && *from == nil {
		*from, err = tx.h.browseFrom(u)
	}
	if err != nil {
		return m, false, err
	}
	failure := obj.tree.Ascend(*from, func(it btree.Item) bool {
		key := it.Key()
		if found = key[0] != correlatedKeys && !tag(it.Tag()).marked() && tx.h.blocker(obj, tag(it.Tag())) == nil; found {
			if m, err = obj.read(it); key[0] == timedKeys {
				m.NotBefore = timeOf(uint64(dueOf(key)))
			}
			*from = after(key)
		}
		return !found && key[0] != correlatedKeys
	})
	return m, found, cmp.Or(err, failure)
}
