package logmgr

import (
	"context"
	"errors"
	"iter"
	"log/slog"

	"example.com/reclog/archive"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/restart"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// InspectOptions configure [Inspect]. The fields are as in [Options].
type InspectOptions struct {
	Logger      *slog.Logger
	FS          vfs.FS
	OpenArchive archive.Opener // as Archive.Open
}

// An Inspector reads a log without opening it for writing. It takes no lock and changes no byte, so the log may
// be running, crashed or on read-only media. It sees the log up to where that ended when Inspect was called.
// If a writer overwrites what it has yet to read, it says so with [ErrReleased]. Its methods may be called
// concurrently.
type Inspector struct {
	view *restart.View
	end  restart.End
}

// Inspect returns an inspector of the log in dir.
func Inspect(dir string, opts InspectOptions) (*Inspector, error) {
	view, err := restart.Look(fileSystem(opts.FS), event.Log{Logger: opts.Logger}, dir, opts.OpenArchive)
	if err != nil {
		return nil, err
	}
	in := &Inspector{view: view}
	if in.end, err = view.End(); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

// Close closes the log's files.
func (in *Inspector) Close() error {
	in.view.Source.Files.Close()
	in.view.Source.Shelf.Close()
	return nil
}

// Records is [Log.Scan]: it yields the unreleased plain records, with Data valid until the loop goes round.
func (in *Inspector) Records(ctx context.Context, from rba.RBA) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		from, err := start(in.view.State(), from)
		if err == nil {
			var c scan.Cursor
			c.Reset(in.view.Source, from, in.end.RBA)
			_, err = walk(ctx, &c, reading{}, yield)
		}
		if err != nil {
			yield(Record{}, err)
		}
	}
}

// All yields every record at or after from that is still on disk, released or not, with Data valid until the
// loop goes round. After a [*DamageError] it goes on with the next record that can be read.
func (in *Inspector) All(ctx context.Context, from rba.RBA) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		var c scan.Cursor
		c.Reset(in.view.Source, max(from, in.view.Source.Extent().Start), in.end.RBA)
		for reported := (rba.Range{}); ; {
			_, err := walk(ctx, &c, reading{all: true}, yield)
			damage, ok := errors.AsType[*DamageError](err)
			if again := ok && damage.Range == reported; err == nil || !again && !yield(Record{}, err) || !ok {
				return
			}
			reported = damage.Range
			c.PassDamage(damage)
		}
	}
}

// Verify reads every block of every copy and archive and yields each piece of damage that it finds
// there or in the bootstrap data set, whether or not another copy is sound. An error ends the loop.
func (in *Inspector) Verify(ctx context.Context) iter.Seq2[*DamageError, error] {
	return func(yield func(*DamageError, error) bool) {
		for _, d := range in.view.Damage() {
			if !yield(d, nil) {
				return
			}
		}
		_, err := in.view.Source.ScrubAll(ctx, in.end.RBA, func(d *DamageError) bool {
			// The last write may be under way, or have been cut short, in one copy.
			return !d.Lost && d.Range.Start >= in.end.Proven || yield(d, nil)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// FindLRSN returns the RBA of the first record on disk whose LRSN is at least this one, or [ErrNoRecord].
func (in *Inspector) FindLRSN(ctx context.Context, lrsn rba.LRSN) (rba.RBA, error) {
	return in.view.Source.FindLRSN(ctx, rba.Range{Start: in.view.Source.Extent().Start, End: in.end.RBA}, lrsn)
}

// Map describes the log.
func (in *Inspector) Map() Map {
	return describe(in.view.Source, in.view.Paths, Bounds{First: in.view.State().First(), Durable: in.end.RBA, End: in.end.RBA})
}
