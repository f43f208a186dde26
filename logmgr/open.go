package logmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"example.com/reclog/checkpoint"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/freeze"
	"example.com/reclog/internal/offload"
	"example.com/reclog/internal/recovery"
	"example.com/reclog/internal/restart"
	"example.com/reclog/internal/ring"
	"example.com/reclog/rba"
)

// Open restarts the log in dir, or creates one if dir is missing or empty. A directory has one writer at a time.
// When it returns, each resource holds the changes of the committed and prepared units, and no others.
func Open(dir string, opts Options) (*Log, error) {
	cfg, err := opts.config(dir)
	if err != nil {
		return nil, err
	}
	l, err := open(cfg, opts)
	if err != nil {
		return nil, err
	}
	defer func() {
		if !l.recovered { // also if a resource panics
			_ = l.Close()
		}
	}()
	if err := l.grow(opts.DataSets); err != nil {
		return nil, err
	}
	if err := l.units.Restart(opts.report); err != nil {
		return nil, err
	}
	if l.recovered = true; opts.Group != nil {
		opts.Group.group.Join(l.units)
	}
	hooks := ring.Hooks{
		Waiting: l.offloader.Want,
		Loaded:  func() { l.units.Request(checkpoint.Loaded) },
		Switched: func() {
			l.offloader.Wake()
			l.units.Request(checkpoint.Switched)
		},
	}
	if len(l.state().Resources) > 0 {
		hooks.Relieve = func(ctx context.Context) error { return l.units.Checkpoint(ctx, checkpoint.Crowded) }
		// A full disk is cured by letting go of a data set, which the last checkpoint may be all that holds.
		hooks.Stalled = func() { l.units.Request(checkpoint.Crowded) }
	}
	l.writer.SetHooks(hooks)
	if !opts.restoring {
		l.backups.Start()
	}
	cfg.Events.Say(event.RestartEnded, slog.String("end", l.Bounds().End.String()))
	return l, nil
}

// open restarts the log itself, and leaves its units and resources alone.
func open(cfg restart.Config, opts Options) (*Log, error) {
	fsys := freeze.Wrap(cfg.FS)
	cfg.FS = fsys
	files, err := restart.Open(cfg)
	if err != nil {
		return nil, err
	}
	l := &Log{fs: fsys, files: files, ring: files.Ring, source: files.Source, writer: ring.NewWriter(files.Ring, opts.FailWhenFull)}
	l.source.Writer = l.writer
	l.units = recovery.New(recovery.Config{
		FS: fsys, Writer: l.writer, Source: l.source, Events: cfg.Events, Resources: opts.recoverable(), Compress: l.compressParts,
	})
	l.backups = recovery.NewBackups(l.units, l.Offload)
	l.offloader = offload.Start(l.source.Shelf, l.ring.Boot, l.writer, l.source, cfg.Events, opts.Archive.Lazy, func(r rba.Range) {
		l.units.Offloaded(r)
		l.backups.Wake()
	})
	l.writer.SetHooks(ring.Hooks{Switched: l.offloader.Wake, Waiting: l.offloader.Want})
	if files.Crashed { // find out whether any plain record is unreleased; an unfinished one holds nothing back
		brief, cancel := context.WithCancel(context.Background())
		defer cancel()
		if s := l.state(); s.Unreleased < s.Assigned().Start { // in an archive, which may be out of reach
			defer time.AfterFunc(time.Second, cancel).Stop()
		}
		if err := l.Release(brief, 0); err != nil && brief.Err() == nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// grow builds a mirror that was just named, and adds data sets up to this number.
func (l *Log) grow(dataSets int) (err error) {
	if l.files.NewCopy {
		if err := l.ring.Rebuild(context.Background()); err != nil {
			return fmt.Errorf("logmgr: build the mirror: %w", err)
		}
	}
	for err == nil && len(l.state().DataSets) < dataSets {
		err = l.ring.AddDataSet()
	}
	return err
}

// Close wakes waiting calls with [ErrClosed], rolls back the units that are in flight, takes a checkpoint, forces all
// that has been appended, and gives up the directory. Prepared units stay in doubt. It does not wait for offload,
// which goes on when the log is next opened. A second call returns ErrClosed.
func (l *Log) Close() error { return l.close(func() error { return nil }) }

// close calls last when nothing else runs, and the directory is still locked.
func (l *Log) close(last func() error) error {
	err := ErrClosed
	l.closed.Do(func() {
		l.fs.ThawForGood()
		l.writer.BeginClose()
		l.backups.Stop()
		l.offloader.Stop()
		if err = nil; l.recovered {
			err = l.units.Close()
		} else {
			l.units.Abandon()
		}
		if err = cmp.Or(l.writer.Close(), err); err == nil {
			err = last()
		}
		l.files.Close()
	})
	return err
}

// AddDataSet grows the ring by one data set, durably, while the log runs.
func (l *Log) AddDataSet(ctx context.Context) error {
	if err := l.writer.Admit(ctx); err != nil {
		return err
	}
	return l.ring.AddDataSet()
}
