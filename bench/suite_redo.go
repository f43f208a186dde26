package main

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"
)

var redoSuite = suite{
	name:  "redo",
	title: "opening after a crash, and replaying committed changes into memory, " + scanCache,
	cells: []cell{{1, 128, 0}},
	contenders: []contender{
		{name: reclogName, life: oneTurn, open: openRedo},
		{name: pebbleName, life: oneCell, open: pebbleReplay(site.redoRecords)},
	},
	judge: eachAgainstPeer(func(v verdict) verdict { return v.atLeast(5) }),
}

// redoGroup is the number of records in a unit, and in a batch of Pebble's.
const redoGroup = 100

// redoBytes is the size of the data set that holds all the records, since a switch would take a checkpoint.
func (s site) redoBytes() int { return 2 * s.dataSetBytes }

func (s site) redoRecords(c cell) int {
	return s.redoBytes() / (redoGroup*(c.Bytes+changeOverheadBytes) + blockBytes) * redoGroup
}

func openRedo(ctx context.Context, s site, c cell) (engine, error) {
	opts := s.logOptions()
	opts.DataSets, opts.DataSetSize, opts.LogLoad = 2, int64(s.redoBytes()), logLoadMax
	l, err := openTable(opts, s.openRing)
	if err != nil {
		return nil, err
	}
	records := s.redoRecords(c)
	for n := 0; n < records && err == nil; n += redoGroup {
		err = l.commit(ctx, n, redoGroup, c.Bytes)
	}
	return newEngine(l, func(ctx context.Context, _ cell) (sample, error) { return l.restart(ctx, records) }), l.closeOn(err)
}

func pebbleReplay(records func(site, cell) int) func(context.Context, site, cell) (engine, error) {
	return func(_ context.Context, s site, c cell) (engine, error) { return openPebbleReplay(s, c, records(s, c)) }
}

// openPebbleReplay opens read-only in its turns, which spares Pebble from flushing what it has replayed.
func openPebbleReplay(s site, c cell, records int) (engine, error) {
	open := func(readOnly bool) (*pebble.DB, error) {
		return pebble.Open(s.path, &pebble.Options{
			Logger: quietLogger{pebble.DefaultLogger}, MemTableSize: uint64(2 * s.redoBytes()), ReadOnly: readOnly,
		})
	}
	db, err := open(false)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.fillPebble(db, records, c.Bytes), db.Close()); err != nil {
		return nil, err
	}
	return newEngine(io.NopCloser(nil), func(context.Context, cell) (sample, error) {
		if err := dropCache(s.path); err != nil {
			return sample{}, err
		}
		got, err := measureBulk(records, func() (err error) { db, err = open(true); return err })
		if err != nil {
			return got, err
		}
		return got, errors.Join(checkReplayed(db, records), db.Close())
	}), nil
}

// fillPebble leaves the records in Pebble's log alone. A memtable that filled would be flushed.
func (s site) fillPebble(db *pebble.DB, records, size int) error {
	err := growMemTable(db)
	for n := 0; n < records && err == nil; n += redoGroup {
		b := db.NewBatch()
		err = s.feedKeyed(n, redoGroup, size, func(op []byte) error { return b.Set(op[:keyBytes], op[keyBytes:], nil) })
		err = errors.Join(err, b.Commit(pebble.NoSync), b.Close())
	}
	return err
}

func checkReplayed(db *pebble.DB, records int) error {
	if db.Metrics().Total().TablesCount > 0 {
		return errors.New("it flushed some records, and so did not replay them all")
	}
	_, value, err := db.Get(binary.BigEndian.AppendUint64(nil, uint64(records-1)))
	if err != nil {
		return err
	}
	return value.Close()
}
