package main

import (
	"bytes"
	"context"
	"errors"
	"math"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

// A pebbleKV makes transactions of Pebble's atomic batches and a lock for each row.
type pebbleKV struct {
	*pebble.DB
	ctx   context.Context
	locks [1 << 16]sync.Mutex
}

func openPebbleKV(ctx context.Context, s site) (kv, error) {
	// Pebble charges its memtables to the cache, so the cache has room for two besides the pool.
	opts := &pebble.Options{MemTableSize: uint64(s.poolBytes() / 2), CacheSize: int64(2 * s.poolBytes())}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	opts.Levels[0].Compression = uncompressed
	opts.FormatMajorVersion = pebble.FormatNewest
	p, err := s.openPebbleWith(opts)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(p.warm(ctx), growMemTable(p.DB)); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return &pebbleKV{DB: p.DB, ctx: ctx}, nil
}

func (p *pebbleKV) tune(int) {}

func (p *pebbleKV) settle() error {
	return errors.Join(p.Flush(), p.Compact(p.ctx, encodeKey(0), encodeKey(math.MaxUint64), true))
}

func (p *pebbleKV) get(key uint64) (int, error) {
	value, pin, err := p.Get(encodeKey(key))
	if err != nil {
		return 0, err
	}
	return len(value), pin.Close()
}

func (p *pebbleKV) scan(from uint64, n int) (length int, _ error) {
	it, err := p.NewIter(&pebble.IterOptions{LowerBound: encodeKey(from), UpperBound: encodeKey(from + uint64(n))})
	if err != nil {
		return 0, err
	}
	for ok := it.First(); ok; ok = it.Next() {
		length += len(it.Value())
	}
	return length, it.Close()
}

func (p *pebbleKV) transact(f func(kvTxn) error) error {
	t := &pebbleTxn{db: p, batch: p.NewBatch()}
	err := f(t)
	if err == nil {
		err = t.batch.Commit(pebble.Sync)
	}
	if t.held != nil {
		t.held.Unlock()
	}
	return errors.Join(err, t.batch.Close())
}

// A pebbleTxn may get one row for update, and so cannot deadlock.
type pebbleTxn struct {
	db    *pebbleKV
	batch *pebble.Batch
	held  *sync.Mutex
}

func (t *pebbleTxn) read(key uint64) ([]byte, error) {
	value, pin, err := t.db.Get(encodeKey(key))
	if err != nil {
		return nil, err
	}
	value = bytes.Clone(value)
	return value, pin.Close()
}

func (t *pebbleTxn) getForUpdate(key uint64) ([]byte, error) {
	t.held = &t.db.locks[key%uint64(len(t.db.locks))]
	t.held.Lock()
	return t.read(key)
}

func (t *pebbleTxn) set(key uint64, value []byte) error {
	return t.batch.Set(encodeKey(key), value, nil)
}

func (t *pebbleTxn) take(key uint64) ([]byte, error) {
	value, err := t.read(key)
	return value, errors.Join(err, t.batch.SingleDelete(encodeKey(key), nil))
}
