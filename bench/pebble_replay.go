package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
)

// An access is how Pebble is opened after a kill.
type access int

const (
	readOnly access = iota // it saves nothing, so every turn finds the same log
	writable               // Open returns once what it replayed is flushed, so the log serves for one turn
)

// pebbleReplay times Open, with so many records in Pebble's log alone.
func pebbleReplay(count func(site, cell) int, how access) func(context.Context, site, cell) (engine, error) {
	return func(_ context.Context, s site, c cell) (engine, error) {
		records := count(s, c)
		db, err := s.openRoomyPebble(writable)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(s.fillPebble(db, records, c.Bytes), checkFlushed(db, 0), db.Close()); err != nil {
			return nil, err
		}
		return newEngine(io.NopCloser(nil), func(context.Context, cell) (sample, error) {
			if err := dropCache(s.path); err != nil {
				return sample{}, err
			}
			got, err := measureBulk(records, func() (err error) { db, err = s.openRoomyPebble(how); return err })
			if err != nil {
				return got, err
			}
			return got, errors.Join(checkReplayed(db, records, how), db.Close())
		}), nil
	}
}

// openRoomyPebble has a memtable that the records do not fill. One that filled would be flushed.
func (s site) openRoomyPebble(how access) (*pebble.DB, error) {
	opts := &pebble.Options{Logger: quietLogger{pebble.DefaultLogger}, MemTableSize: uint64(2 * s.redoBytes()), ReadOnly: how == readOnly}
	opts.Levels[0].Compression = uncompressed
	return pebble.Open(s.path, opts)
}

// uncompressed is Pebble's fastest setting for random values.
func uncompressed() *sstable.CompressionProfile { return sstable.NoCompression }

func (s site) fillPebble(db *pebble.DB, records, size int) error {
	err := growMemTable(db)
	for n := 0; n < records && err == nil; n += redoGroup {
		b := db.NewBatch()
		err = s.feedKeyed(n, redoGroup, size, func(op []byte) error { return b.Set(op[:keyBytes], op[keyBytes:], nil) })
		err = errors.Join(err, b.Commit(pebble.NoSync), b.Close())
	}
	return err
}

func checkReplayed(db *pebble.DB, records int, how access) error {
	if how == writable {
		return errors.Join(checkFlushed(db, records), checkFlushRan(db))
	}
	_, value, err := db.Get(encodeKey(uint64(records - 1)))
	if err != nil {
		return err
	}
	return errors.Join(value.Close(), checkFlushed(db, 0))
}

func checkFlushRan(db *pebble.DB) error {
	if db.Metrics().Flush.Count == 0 {
		return errors.New("it had nothing to replay")
	}
	return nil
}

// checkFlushed fails unless Pebble's tables hold exactly so many records.
func checkFlushed(db *pebble.DB, want int) error {
	levels, err := db.SSTables(pebble.WithProperties())
	flushed := 0
	for _, tables := range levels {
		for _, t := range tables {
			flushed += int(t.Properties.NumEntries)
		}
	}
	if err == nil && flushed != want {
		return fmt.Errorf("it has flushed %d records, and not %d", flushed, want)
	}
	return err
}
