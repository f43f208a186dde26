package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
)

const boltName = "bbolt"

var boltBucket = []byte("rows")

type boltKV struct{ *bbolt.DB }

func openBolt(_ context.Context, s site) (kv, error) {
	// The free list is rebuilt on opening, so not syncing it costs no durability.
	db, err := bbolt.Open(filepath.Join(s.path, "bolt"), 0o600, &bbolt.Options{
		NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, InitialMmapSize: 4 * s.poolBytes(), NoStatistics: true,
	})
	if err != nil {
		return nil, err
	}
	if err := db.Update(func(tx *bbolt.Tx) error { _, err := tx.CreateBucket(boltBucket); return err }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	b := boltKV{db}
	b.tune(1)
	return b, nil
}

// tune has a batch start as soon as every writer has joined it. The delay is then only for stragglers.
func (b boltKV) tune(writers int) { b.MaxBatchSize, b.MaxBatchDelay = writers, time.Millisecond }
func (b boltKV) settle() error    { return nil }

func (b boltKV) get(key uint64) (length int, err error) {
	err = b.View(func(tx *bbolt.Tx) error {
		length = len(tx.Bucket(boltBucket).Get(encodeKey(key)))
		return nil
	})
	return length, err
}

func (b boltKV) scan(from uint64, n int) (length int, err error) {
	err = b.View(func(tx *bbolt.Tx) error {
		c := tx.Bucket(boltBucket).Cursor()
		for key, value := c.Seek(encodeKey(from)); key != nil && n > 0; key, value = c.Next() {
			length += len(value)
			n--
		}
		return nil
	})
	return length, err
}

func (b boltKV) transact(f func(kvTxn) error) error {
	run := func(tx *bbolt.Tx) error { return f(boltTxn{tx.Bucket(boltBucket)}) }
	if b.MaxBatchSize == 1 {
		return b.Update(run)
	}
	return b.Batch(run)
}

type boltTxn struct{ *bbolt.Bucket }

func (t boltTxn) getForUpdate(key uint64) ([]byte, error) {
	value := t.Get(encodeKey(key))
	if value == nil {
		return nil, fmt.Errorf("key %d is missing", key)
	}
	return bytes.Clone(value), nil
}

func (t boltTxn) set(key uint64, value []byte) error { return t.Put(encodeKey(key), value) }

func (t boltTxn) take(key uint64) ([]byte, error) {
	value, err := t.getForUpdate(key)
	return value, errors.Join(err, t.Delete(encodeKey(key)))
}
