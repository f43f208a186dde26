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
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/freeze"
	"example.com/reclog/internal/offload"
	"example.com/reclog/internal/restart"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
)

// A Log is a log that is open for writing. Its methods may be called concurrently.
type Log struct {
	fs        *freeze.FS
	files     restart.Log
	ring      *ring.Ring
	source    *scan.Source
	writer    *ring.Writer
	offloader *offload.Offloader

	compression scan.Tally
	cursors     sync.Pool // of *scan.Cursor
	batches     sync.Pool // of *batch
	closed      sync.Once
}

// Open restarts the log in dir, or creates one if dir is missing or empty. A directory has one writer at a time.
func Open(dir string, opts Options) (*Log, error) {
	cfg, err := opts.config(dir)
	if err != nil {
		return nil, err
	}
	l, err := open(cfg, opts)
	if err != nil {
		return nil, err
	}
	if l.files.NewCopy {
		if err = l.ring.Rebuild(context.Background()); err != nil {
			err = fmt.Errorf("logmgr: build the mirror: %w", err)
		}
	}
	for err == nil && len(l.state().DataSets) < opts.DataSets {
		err = l.ring.AddDataSet()
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func open(cfg restart.Config, opts Options) (*Log, error) {
	fsys := freeze.Wrap(cfg.FS)
	cfg.FS = fsys
	files, err := restart.Open(cfg)
	if err != nil {
		return nil, err
	}
	l := &Log{fs: fsys, files: files, ring: files.Ring, source: files.Source, writer: ring.NewWriter(files.Ring, opts.FailWhenFull)}
	l.source.Writer = l.writer
	l.cursors.New = func() any { return new(scan.Cursor) }
	l.batches.New = func() any { return new(batch) }
	l.offloader = offload.Start(l.source.Shelf, l.ring.Boot, l.writer, l.source, cfg.Events)
	l.writer.OnSwitch(l.offloader.Wake)
	if files.Crashed { // what is left of an unfinished record holds nothing back
		brief, cancel := context.WithTimeout(context.Background(), time.Second) // it may have to read an archive
		defer cancel()
		if err := l.Release(brief, 0); err != nil && brief.Err() == nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// Checkpoint forces all that has been appended, checks that the log's files are still in place, and records
// the place, so that restart reads only what comes later.
func (l *Log) Checkpoint(ctx context.Context) error {
	if err := l.settle(ctx, l.writer.Position().Next); err != nil {
		return err
	}
	return l.writer.Prove()
}

// Close forces all that has been appended, wakes waiting calls with [ErrClosed], and gives up the directory.
// It does not wait for offload, which goes on when the log is next opened. A second call returns ErrClosed.
func (l *Log) Close() error { return l.close(func() error { return nil }) }

// close calls last when nothing else runs, and the directory is still locked.
func (l *Log) close(last func() error) error {
	err := ErrClosed
	l.closed.Do(func() {
		l.fs.ThawForGood()
		l.offloader.Stop()
		if err = l.writer.Close(); err == nil {
			err = last()
		}
		l.files.Close()
	})
	return err
}

func (l *Log) state() *bsds.State { return l.ring.Boot.State() }

// settle comes before a change to the bootstrap data set that speaks of the log up to this RBA.
func (l *Log) settle(ctx context.Context, before rba.RBA) error {
	if err := l.writer.Admit(ctx); err != nil {
		return err
	}
	return l.writer.Force(ctx, before)
}

// update changes the bootstrap data set, once the log is durable up to this RBA.
func (l *Log) update(ctx context.Context, before rba.RBA, change func(*bsds.State) error) error {
	if err := l.settle(ctx, before); err != nil {
		return err
	}
	return l.writer.Update(change)
}
