package main

import (
	"context"
	"errors"
	"path/filepath"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

const (
	ringDataSets = 6

	blockBytes        = 4096
	blockHeaderBytes  = 40
	recordHeaderBytes = 14
)

// paddedBytes is how much reclog writes to force n records of a size.
func paddedBytes(n, size int) int {
	const room = blockBytes - blockHeaderBytes
	return (n*(recordHeaderBytes+size) + room - 1) / room * blockBytes
}

func (c config) ringBytes() int { return ringDataSets * c.dataSetBytes }

// defaultOptions are reclog's defaults, archiving included, at the scale of the run.
func (c config) defaultOptions() logmgr.Options {
	return logmgr.Options{DataSets: ringDataSets, DataSetSize: int64(c.dataSetBytes)}
}

// logOptions are for the suites that measure the ring alone.
func (c config) logOptions() logmgr.Options {
	opts := c.defaultOptions()
	opts.Archive = archive.Options{Off: true}
	return opts
}

// A ring is a reclog log whose old records are released as it fills.
type ring struct {
	*logmgr.Log
	site     site
	opts     logmgr.Options
	bytes    int64
	released rba.RBA
}

func (s site) openRing(opts logmgr.Options) (*ring, error) {
	log, err := logmgr.Open(filepath.Join(s.path, "log"), opts)
	if err != nil {
		return nil, err
	}
	return &ring{log, s, opts, int64(opts.DataSets) * opts.DataSetSize, log.Bounds().First}, nil
}

// reopen opens the log again, once it has been closed.
func (r *ring) reopen() error {
	again, err := r.site.openRing(r.opts)
	if err == nil {
		r.Log = again.Log
	}
	return err
}

// openLappedRing returns a log in its steady state: all its space has been written once.
func (s site) openLappedRing(ctx context.Context, opts logmgr.Options) (*ring, error) {
	r, err := s.openRing(opts)
	if err != nil {
		return nil, err
	}
	const size = 32 * kib
	_, err = r.stream(ctx, int(r.bytes/size), size)
	return r, r.closeOn(err)
}

// trim releases all that is durable, once that is a quarter of the ring.
func (r *ring) trim(ctx context.Context) error {
	durable := r.Bounds().Durable
	if (rba.Range{Start: r.released, End: durable}).Bytes() < r.bytes/4 {
		return nil
	}
	r.released = durable
	return r.Release(ctx, durable)
}

// working runs work with the ring being trimmed. The checkpoint then does what the log would otherwise do in
// the background, in another contender's turn.
func (r *ring) working(ctx context.Context, work func(context.Context) (sample, error)) (sample, error) {
	got, err := tending(ctx, r.trim, work)
	if err != nil {
		return got, err
	}
	return got, r.Checkpoint(ctx)
}

// commits is a turn of durable commits.
func (r *ring) commits(ctx context.Context, c cell) (sample, error) {
	return r.working(ctx, func(ctx context.Context) (sample, error) {
		return r.site.measureCommits(ctx, c, func(_ int, data []byte) error {
			_, err := r.Write(ctx, data)
			return err
		})
	})
}

// stream times fill, with the ring being trimmed.
func (r *ring) stream(ctx context.Context, n, size int) (sample, error) {
	return r.working(ctx, func(ctx context.Context) (sample, error) {
		return measureBulk(n, func() error { return r.fill(ctx, n, size) })
	})
}

// fill appends n records and forces the last.
func (r *ring) fill(ctx context.Context, n, size int) error {
	var last rba.RBA
	err := r.site.feed(n, size, func(data []byte) (err error) {
		last, err = r.Append(ctx, data)
		return err
	})
	if err != nil {
		return err
	}
	return r.Force(ctx, last)
}

// scan reads every record, and returns the sum of their lengths.
func (r *ring) scan(ctx context.Context) (bytes int, err error) {
	for rec, err := range r.Scan(ctx, 0) {
		if err != nil {
			return bytes, err
		}
		bytes += len(rec.Data)
	}
	return bytes, nil
}

// committing makes an engine of a ring that has just been opened.
func committing(r *ring, err error) (engine, error) {
	if err != nil {
		return nil, err
	}
	return newEngine(r, r.commits), nil
}

var reclogCommits = contender{name: reclogName, open: func(ctx context.Context, s site, _ cell) (engine, error) {
	return committing(s.openLappedRing(ctx, s.logOptions()))
}}

// closeOn closes the ring if preparing it failed.
func (r *ring) closeOn(err error) error {
	if err != nil {
		return errors.Join(err, r.Close())
	}
	return nil
}
