package main

import (
	"context"
	"errors"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// A badgerKV stands behind a batcher, because Badger syncs once for each transaction. Groups run one at a time,
// so there are no conflicts to detect.
type badgerKV struct {
	*badger.DB
	batcher batcher[func(kvTxn) error]
}

func openBadger(_ context.Context, s site) (kv, error) {
	// Without compression Badger reads its tables in place, and advises against a block cache.
	db, err := badger.Open(badger.DefaultOptions(s.path).WithSyncWrites(true).WithDetectConflicts(false).
		WithCompression(options.None).WithBlockCacheSize(0).WithMetricsEnabled(false).WithLogger(nil))
	b := &badgerKV{DB: db}
	b.batcher.write = func(group []func(kvTxn) error) error {
		return db.Update(func(tx *badger.Txn) error { return runAll(badgerTxn{tx}, group) })
	}
	return b, err
}

func (b *badgerKV) tune(int)                           {}
func (b *badgerKV) settle() error                      { return nil }
func (b *badgerKV) transact(f func(kvTxn) error) error { return b.batcher.commit(0, f) }

func (b *badgerKV) get(key uint64) (length int, err error) {
	err = b.View(func(tx *badger.Txn) error {
		item, err := tx.Get(encodeKey(key))
		if err != nil {
			return err
		}
		return item.Value(func(value []byte) error { length = len(value); return nil })
	})
	return length, err
}

func (b *badgerKV) scan(from uint64, n int) (length int, err error) {
	err = b.View(func(tx *badger.Txn) (err error) {
		it := tx.NewIterator(badger.IteratorOptions{}) // values are beside their keys, so prefetching only costs
		defer it.Close()
		for it.Seek(encodeKey(from)); it.Valid() && n > 0 && err == nil; it.Next() {
			err = it.Item().Value(func(value []byte) error { length += len(value); return nil })
			n--
		}
		return err
	})
	return length, err
}

type badgerTxn struct{ *badger.Txn }

func (t badgerTxn) getForUpdate(key uint64) ([]byte, error) {
	item, err := t.Get(encodeKey(key))
	if err != nil {
		return nil, err
	}
	return item.ValueCopy(nil)
}

func (t badgerTxn) set(key uint64, value []byte) error { return t.Set(encodeKey(key), value) }

func (t badgerTxn) take(key uint64) ([]byte, error) {
	value, err := t.getForUpdate(key)
	return value, errors.Join(err, t.Delete(encodeKey(key)))
}
