package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/record"

	"example.com/reclog/vfs"
)

var scanSuite = suite{
	name:  "scan",
	title: "reading every record and checking its checksum, " + scanCache,
	cells: []cell{{1, 128, 0}, {1, 4 * kib, 0}},
	takes: lone,
	contenders: []contender{
		{name: reclogName, life: oneCell, open: openReclogScan},
		{name: pebbleName, life: oneCell, open: openPebbleScan},
		bareScan(site.bulkRecords, vfs.ReadOnly, false),
	},
	judge: func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			if peer := c.bestPeer(); peer != nil && c.Bytes == 128 {
				verdicts = append(verdicts, against(c, peer).atLeast(2))
			}
		}
		return verdicts
	},
}

// scanning makes an engine of a function that reads all the records and returns the sum of their lengths.
func (s site) scanning(closer io.Closer, scan func(context.Context) (int, error)) engine {
	return newEngine(closer, func(ctx context.Context, c cell) (sample, error) {
		if err := dropCache(s.path); err != nil {
			return sample{}, err
		}
		n := s.bulkRecords(c)
		return measureBulk(n, func() error {
			bytes, err := scan(ctx)
			return checkLength(bytes, n*c.Bytes, err)
		})
	})
}

func openReclogScan(ctx context.Context, s site, c cell) (engine, error) {
	r, err := s.openRing(s.logOptions())
	if err != nil {
		return nil, err
	}
	// Reopening ends the background work that filling set off.
	if err := errors.Join(r.fill(ctx, s.bulkRecords(c), c.Bytes), r.Close()); err != nil {
		return nil, err
	}
	if err := r.reopen(); err != nil {
		return nil, err
	}
	return s.scanning(r, r.scan), nil
}

func openPebbleScan(_ context.Context, s site, c cell) (engine, error) {
	f, err := s.createRecordFile(c, writeRecords)
	if err != nil {
		return nil, err
	}
	buf := make([]byte, c.Bytes)
	return s.scanning(f, func(context.Context) (int, error) { return readRecords(f, buf) }), nil
}

// readRecords reads records as long as buf into it.
func readRecords(f *os.File, buf []byte) (bytes int, err error) {
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	for r := record.NewReader(f, 0); ; bytes += len(buf) {
		rec, err := r.Next()
		if err == io.EOF { //nolint:errorlint // documented as returned bare
			return bytes, nil
		}
		if err == nil {
			_, err = io.ReadFull(rec, buf)
		}
		if err != nil {
			return bytes, err
		}
	}
}
