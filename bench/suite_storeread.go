package main

import "context"

var storeReadCells = []cell{{1, rowBytes, 0}, {8, rowBytes, 0}}

func readsRows(c cell) bool { return c.Bytes == rowBytes && c.Pause == 0 }

var storeReadSuite = suite{
	name:       "store-read",
	title:      "reads of random rows in cache, each in its own transaction",
	cells:      storeReadCells,
	takes:      readsRows,
	contenders: workload(readRows).contenders(0),
	judge:      eachAgainst(map[string]float64{pebbleName: 2, boltName: 1}),
}

var storeScanSuite = suite{
	name:       "store-scan",
	title:      "scans of 1000 rows in cache, from random keys",
	cells:      storeReadCells,
	takes:      readsRows,
	contenders: workload(scanRows).contenders(0),
	judge:      eachAgainst(map[string]float64{pebbleName: 2}),
}

func readRows(ctx context.Context, s site, c cell, db database, rows int) (sample, error) {
	const group = 64 // one read is too brief to time
	return s.measureGroups(ctx, c, group, func() (err error) {
		for i := 0; i < group && err == nil; i++ {
			var length int
			length, err = db.get(randomKey(rows))
			err = checkLength(length, c.Bytes, err)
		}
		return err
	})
}

func scanRows(ctx context.Context, s site, c cell, db database, rows int) (sample, error) {
	const span = 1000
	return s.measureGroups(ctx, c, span, func() error { return checkScan(db, randomKey(rows-span), span) })
}

// measureGroups times calls that each read n records, which therefore have no latency of their own.
func (s site) measureGroups(ctx context.Context, c cell, n float64, read func() error) (sample, error) {
	got, err := s.measureCommits(ctx, c, func(int, []byte) error { return read() })
	got.P50, got.P99 = 0, 0
	return got.times(n), err
}
