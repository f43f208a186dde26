// Package logmgr is a recovery log: an append-only sequence of records that survives crashes and power cuts.
//
// [Open] a log, [Log.Write] records to it from as many goroutines as you like, read them back with
// [Log.Records], and [Log.Release] those that you no longer need. [Inspect] reads a log from another process.
package logmgr

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/restart"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A Log is a log that is open for writing. Its methods may be called concurrently.
type Log struct {
	fs      vfs.FS
	ring    *ring.Ring
	writer  *ring.Writer
	source  *scan.Source
	cursors sync.Pool // of *scan.Cursor
	batches sync.Pool // of *[]ring.Entry
	closed  sync.Once
}

// Open restarts the log in dir, or creates one if dir is missing or empty. A directory has one writer at a time.
func Open(dir string, opts Options) (*Log, error) {
	cfg, err := opts.config(dir)
	if err != nil {
		return nil, err
	}
	l, buildCopy, err := open(cfg, opts)
	if buildCopy {
		if err := l.ring.Rebuild(context.Background()); err != nil {
			return nil, errors.Join(fmt.Errorf("logmgr: build the mirror: %w", err), l.Close())
		}
	}
	return l, err
}

func open(cfg restart.Config, opts Options) (l *Log, buildCopy bool, err error) {
	r, buildCopy, err := restart.Open(cfg)
	if err != nil {
		return nil, false, err
	}
	l = &Log{fs: cfg.FS, ring: r, writer: ring.NewWriter(r, opts.FailWhenFull), source: scan.Own(r)}
	l.source.Writer = l.writer
	l.cursors.New = func() any { return new(scan.Cursor) }
	l.batches.New = func() any { return new([]ring.Entry) }
	// What a crash left of an unfinished record holds nothing back.
	if err := l.Release(context.Background(), 0); err != nil {
		return nil, false, errors.Join(err, l.Close())
	}
	return l, buildCopy, nil
}

// Append adds a record to the log's buffer, and returns its RBA. It is durable only after [Log.Force], or a
// later record's. Append copies data. While the ring is full it waits.
func (l *Log) Append(ctx context.Context, data []byte) (rba.RBA, error) {
	if len(data) > RecordBytesMax {
		return 0, tooLarge(data)
	}
	entries := [...]ring.Entry{plain(data)}
	err := l.writer.Append(ctx, entries[:])
	return entries[0].RBA, err
}

// Force returns once the record at this RBA, and every one before it, is durable. Concurrent calls share writes.
func (l *Log) Force(ctx context.Context, at rba.RBA) error {
	return l.writer.Force(ctx, max(at, at+1))
}

// Write appends a record and forces it. If ctx ends or the log fails after the append, the error is
// [ErrUnknownOutcome], and the RBA says where to look.
func (l *Log) Write(ctx context.Context, data []byte) (rba.RBA, error) {
	if len(data) > RecordBytesMax {
		return 0, tooLarge(data)
	}
	entries := [...]ring.Entry{plain(data)}
	err := l.writer.Write(ctx, entries[:])
	return entries[0].RBA, err
}

// AppendBatch appends records one after another, such that a crash keeps all of them or none, and appends their
// RBAs to dst. Forcing any of them forces all.
func (l *Log) AppendBatch(ctx context.Context, dst []rba.RBA, records ...[]byte) ([]rba.RBA, error) {
	entries := l.batches.Get().(*[]ring.Entry)
	defer func() {
		clear(*entries)
		*entries = (*entries)[:0]
		l.batches.Put(entries)
	}()
	for _, data := range records {
		if len(data) > RecordBytesMax {
			return dst, tooLarge(data)
		}
		*entries = append(*entries, plain(data))
	}
	if err := l.writer.Append(ctx, *entries); err != nil {
		return dst, err
	}
	for i := range *entries {
		dst = append(dst, (*entries)[i].RBA)
	}
	return dst, nil
}

func plain(data []byte) ring.Entry {
	return ring.Entry{Header: format.Header{Type: format.Plain, RM: format.Application}, Data: data}
}

func tooLarge(data []byte) error {
	return fmt.Errorf("%w: a record of %d bytes is over the limit of 128 MiB", ErrTooLarge, len(data))
}

// Checkpoint forces all that has been appended, checks that the log's files are still in place, and records
// the place, so that restart reads only what comes later.
func (l *Log) Checkpoint(ctx context.Context) error {
	if err := l.writer.Force(ctx, l.writer.Position().Next); err != nil {
		return err
	}
	return l.writer.Prove()
}

// Close forces all that has been appended, wakes waiting calls with [ErrClosed], and gives up the directory.
// A second call returns ErrClosed.
func (l *Log) Close() error {
	err := ErrClosed
	l.closed.Do(func() {
		err = l.writer.Close()
		l.ring.Close()
	})
	return err
}

func (l *Log) state() *bsds.State { return l.ring.Boot.State() }
