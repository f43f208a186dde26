package main

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

const pebbleName = "pebble"

// A pebbleLog uses a Pebble database as a log: LogData writes to its write-ahead log and to nothing else.
type pebbleLog struct {
	*pebble.DB
	site     site
	recycled atomic.Bool // the log file in use is an old one, being overwritten
}

var pebbleCommits = contender{name: pebbleName, open: func(ctx context.Context, s site, _ cell) (engine, error) {
	p, err := s.openPebble()
	if err != nil {
		return nil, err
	}
	if err := p.warm(ctx); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}}

func (s site) openPebble() (*pebbleLog, error) { return s.openPebbleWith(new(pebble.Options)) }

func (s site) openPebbleWith(opts *pebble.Options) (_ *pebbleLog, err error) {
	p := &pebbleLog{site: s}
	opts.Logger = quietLogger{pebble.DefaultLogger}
	opts.EventListener = &pebble.EventListener{
		WALCreated: func(info pebble.WALCreateInfo) { p.recycled.Store(info.RecycledFileNum != 0) },
	}
	p.DB, err = pebble.Open(s.path, opts)
	return p, err
}

// growMemTable brings the memtable to its full size. It starts small, and doubles with each flush.
func growMemTable(db *pebble.DB) (err error) {
	const doublings = 12
	for range doublings {
		err = errors.Join(err, db.Flush())
	}
	return err
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func (p *pebbleLog) fileBytes() int { return 2 * p.site.dataSetBytes }

// warm fills log files until Pebble recycles them. It syncs about twice as fast over written space.
func (p *pebbleLog) warm(ctx context.Context) error {
	const size, filesMax = 32 * kib, 10
	for range filesMax {
		err := p.site.feed(p.fileBytes()/size, size, func(data []byte) error { return p.LogData(data, pebble.NoSync) })
		if err = errors.Join(err, p.Flush(), ctx.Err()); err != nil || p.recycled.Load() {
			return err
		}
	}
	return errors.New("its log files are not being recycled, so it would not be at its best")
}

// rotate moves to the next log file if more than a share of this one is used. Pebble does so when a memtable
// fills, which LogData never brings about.
func (p *pebbleLog) rotate(share float64) error {
	if float64(p.Metrics().WAL.Size) < share*float64(p.fileBytes()) {
		return nil
	}
	return p.Flush()
}

func (p *pebbleLog) turn(ctx context.Context, c cell) (sample, error) {
	// Rotating before the clock starts spares most turns that cost.
	if err := p.rotate(0.25); err != nil {
		return sample{}, err
	}
	return tending(ctx, func(context.Context) error { return p.rotate(0.8) }, func(ctx context.Context) (sample, error) {
		return p.site.measureCommits(ctx, c, func(_ int, data []byte) error { return p.LogData(data, pebble.Sync) })
	})
}
