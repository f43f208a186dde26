package main

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// A kv is a peer: durable transactions on ordered keys, with no queue.
type kv interface {
	// transact runs f once, unless it fails.
	transact(f func(kvTxn) error) error
	basics
}

type kvTxn interface {
	rowTxn
	// take reads and deletes a key that was set only once, and that no other transaction is using.
	take(key uint64) ([]byte, error)
}

// A queuedKV keeps a queue in a peer, under ascending keys above the table's. The keys of the committed
// messages are also listed in memory. A consumer claims one there, so no two get the same message, none
// conflicts with another, and none seeks past deleted keys.
type queuedKV struct {
	kv
	lastKey atomic.Uint64

	mu    sync.Mutex
	ready []uint64
}

var errNoMessage = errors.New("the queue is empty")

func queued(open func(context.Context, site) (kv, error)) func(context.Context, site) (database, error) {
	return func(ctx context.Context, s site) (database, error) {
		peer, err := open(ctx, s)
		q := &queuedKV{kv: peer}
		q.lastKey.Store(1 << 32)
		return q, err
	}
}

// update does not put back what a failed transaction has claimed, since a failure ends the run.
func (q *queuedKV) update(f func(txn) error) error {
	t := &queuedTxn{queue: q}
	err := q.transact(func(tx kvTxn) error { t.kvTxn = tx; return f(t) })
	if err == nil && len(t.added) > 0 {
		q.mu.Lock()
		q.ready = append(q.ready, t.added...)
		q.mu.Unlock()
	}
	return err
}

func (q *queuedKV) claim() (key uint64, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ok = len(q.ready) > 0; ok {
		key, q.ready = q.ready[0], q.ready[1:]
	}
	return key, ok
}

type queuedTxn struct {
	kvTxn
	queue *queuedKV
	added []uint64
}

func (t *queuedTxn) enqueue(body []byte) error {
	key := t.queue.lastKey.Add(1)
	t.added = append(t.added, key)
	return t.set(key, body)
}

func (t *queuedTxn) dequeue() ([]byte, error) {
	key, ok := t.queue.claim()
	if !ok {
		return nil, errNoMessage
	}
	return t.take(key)
}

// runAll runs a batcher's group in one transaction.
func runAll(tx kvTxn, group []func(kvTxn) error) error {
	for _, f := range group {
		if err := f(tx); err != nil {
			return err
		}
	}
	return nil
}
