package main

import (
	"context"
	"errors"
	"path/filepath"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// A storeDB is reclog's store, on its default options.
type storeDB struct {
	*store.Store
	ctx   context.Context
	table *store.Table
	queue *store.Queue
}

func (s site) openStore(ctx context.Context, resources map[string]logmgr.Resource) (*storeDB, error) {
	opts := s.defaultOptions()
	opts.Resources = resources
	return s.openStoreWith(ctx, opts)
}

func (s site) openStoreWith(ctx context.Context, opts logmgr.Options) (*storeDB, error) {
	st, err := store.Open(filepath.Join(s.path, "store"), store.Options{Log: opts, PoolSize: int64(s.poolBytes())})
	if err != nil {
		return nil, err
	}
	db := &storeDB{Store: st, ctx: ctx}
	if db.table, err = st.Table(ctx, "rows"); err == nil {
		db.queue, err = st.Queue(ctx, "jobs")
	}
	if err != nil {
		return nil, errors.Join(err, st.Close())
	}
	return db, nil
}

// openLappedStore returns a store in its steady state: all its log's space has been written once.
func (s site) openLappedStore(ctx context.Context) (*storeDB, error) {
	db, err := s.openStore(ctx, nil)
	if err != nil {
		return nil, err
	}
	if err := s.lap(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (s site) lap(ctx context.Context, db *storeDB) (err error) {
	filler := make([]byte, 32*kib)
	for n := 0; n < s.ringBytes() && err == nil; n += len(filler) {
		_, err = db.Log().Append(ctx, filler)
	}
	at, failure := db.Log().Write(ctx, nil)
	return errors.Join(err, failure, db.Log().Release(ctx, at+1), db.settle()) // or the filler would hold every later archive
}

func (db *storeDB) tune(int) {}

func (db *storeDB) settle() error {
	return errors.Join(db.Log().Offload(db.ctx), db.Log().Checkpoint(db.ctx))
}

func (db *storeDB) get(key uint64) (length int, err error) {
	err = db.View(db.ctx, func(tx *store.Tx) error {
		value, err := tx.Get(db.table, encodeKey(key))
		length = len(value)
		return err
	})
	return length, err
}

func (db *storeDB) scan(from uint64, n int) (length int, err error) {
	err = db.View(db.ctx, func(tx *store.Tx) error {
		length = 0
		for e, err := range tx.ScanBorrowed(db.table, encodeKey(from), encodeKey(from+uint64(n))) {
			if err != nil {
				return err
			}
			length += len(e.Value)
		}
		return nil
	})
	return length, err
}

func (db *storeDB) update(f func(txn) error) error {
	return db.Update(db.ctx, func(tx *store.Tx) error { return f(storeTxn{tx, db}) })
}

type storeTxn struct {
	*store.Tx
	db *storeDB
}

func (t storeTxn) getForUpdate(key uint64) ([]byte, error) {
	return t.GetForUpdate(t.db.table, encodeKey(key))
}

func (t storeTxn) set(key uint64, value []byte) error {
	return t.Set(t.db.table, encodeKey(key), value)
}
func (t storeTxn) enqueue(body []byte) error { return t.Enqueue(t.db.queue, store.Message{Body: body}) }

func (t storeTxn) dequeue() ([]byte, error) {
	m, err := t.Dequeue(t.db.queue)
	return m.Body, err
}
