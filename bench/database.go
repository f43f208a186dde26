package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
)

// A database is one table and one queue, changed together in durable transactions.
type database interface {
	update(func(txn) error) error
	basics
}

// basics is what reclog's store and its peers all have of their own.
type basics interface {
	// get reads a row in a transaction of its own, and returns its length.
	get(key uint64) (int, error)
	// scan reads n rows in order, and returns the sum of their lengths.
	scan(from uint64, n int) (int, error)
	// tune prepares for so many writers.
	tune(writers int)
	// settle finishes the work that loading has left behind.
	settle() error
	io.Closer
}

// A txn is a transaction. What it is given must stay unchanged until it ends, and what it returns is the caller's.
type txn interface {
	rowTxn
	enqueue(body []byte) error
	dequeue() ([]byte, error)
}

type rowTxn interface {
	getForUpdate(key uint64) ([]byte, error)
	set(key uint64, value []byte) error
}

func encodeKey(key uint64) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 0, keyBytes), key)
}

// A product is a make of database.
type product struct {
	name string
	open func(context.Context, site) (database, error)
}

var products = []product{
	{reclogName, func(ctx context.Context, s site) (database, error) { return s.openLappedStore(ctx) }},
	{pebbleName, queued(openPebbleKV)},
	{boltName, queued(openBolt)},
	{"badger", queued(openBadger)},
	{"sqlite", queued(openSQLite)},
}

const (
	rowBytes  = 128
	loadGroup = 1000 // rows or messages in each transaction that loads them
)

// poolBytes is the memory that each database may cache in: the store's default, at the scale of the run.
func (c config) poolBytes() int { return c.dataSetBytes }

// cachedRows is the size of a table that fits in every cache.
func (c config) cachedRows() int { return c.poolBytes() / (4 * rowBytes) }

// load calls add for each number below n, with a record of that size, in transactions of group calls.
func (s site) load(ctx context.Context, db database, n, group, size int, add func(txn, uint64, []byte) error) error {
	records := s.noise.cursors(1)[0]
	for first := 0; first < n; first += group {
		err := db.update(func(tx txn) (err error) {
			for i := first; i < min(first+group, n) && err == nil; i++ {
				err = add(tx, uint64(i), records.next(size))
			}
			return err
		})
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func addMessage(tx txn, _ uint64, body []byte) error { return tx.enqueue(body) }

// A workload is a turn's work on a database whose table has so many rows.
type workload func(ctx context.Context, s site, c cell, db database, rows int) (sample, error)

// contenders has every product run the workload, on a table that is in cache and a queue of that depth.
func (w workload) contenders(depth int) (field []contender) {
	for _, p := range products {
		field = append(field, contender{name: p.name, open: func(ctx context.Context, s site, _ cell) (engine, error) {
			db, err := p.open(ctx, s)
			if err != nil {
				return nil, err
			}
			rows := s.cachedRows()
			err = errors.Join(s.load(ctx, db, rows, loadGroup, rowBytes, txn.set),
				s.load(ctx, db, depth, loadGroup, rowBytes, addMessage), db.settle())
			if err = errors.Join(err, checkScan(db, 0, rows)); err != nil { // the scan fills the cache
				return nil, errors.Join(err, db.Close())
			}
			s.turn /= 2 // five contenders make for long rounds
			return newEngine(db, func(ctx context.Context, c cell) (sample, error) {
				db.tune(c.Writers)
				return w(ctx, s, c, db, rows)
			}), nil
		}})
	}
	return field
}

// takeTurns runs a workload on each database in turn, and returns each one's rates, round by round.
func (s site) takeTurns(ctx context.Context, w workload, c cell, rows int, dbs ...database) ([][]float64, error) {
	rates := make([][]float64, len(dbs))
	for range s.rounds {
		for i, db := range dbs {
			got, err := w(ctx, s, c, db, rows)
			if err = errors.Join(err, ctx.Err()); err != nil {
				return nil, err
			}
			rates[i] = append(rates[i], got.Rate)
		}
	}
	return rates, nil
}

func randomKey(rows int) uint64 { return rand.Uint64N(uint64(rows)) }

func checkScan(db database, from uint64, n int) error {
	got, err := db.scan(from, n)
	return checkLength(got, n*rowBytes, err)
}

func checkLength(got, want int, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("read %d bytes, and not %d", got, want)
	}
	return err
}
