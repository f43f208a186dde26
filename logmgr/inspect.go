package logmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"time"

	"example.com/reclog/archive"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/format"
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
	// LogID chooses a log, as [Map] names it, among the archives of several.
	LogID string
}

// An Inspector reads a log without opening it for writing. It takes no lock and changes no byte, so the log may
// be running, crashed or on read-only media. It sees the log up to where that ended when Inspect was called.
// If a writer overwrites what it has yet to read, it says so with [ErrReleased]. Its methods may be called
// concurrently.
type Inspector struct {
	view *restart.View
	end  restart.End
}

// Inspect returns an inspector of the log at path: either of its directories, the folder or URL of its archives, or a
// single data set or archive.
func Inspect(path string, opts InspectOptions) (*Inspector, error) {
	id, err := parseLogID(opts.LogID)
	if err != nil {
		return nil, err
	}
	view, err := restart.Look(context.Background(), fileSystem(opts.FS), event.Log{Logger: opts.Logger}, path, opts.OpenArchive, id)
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

// A Selection says which records [Inspector.Select] yields, and how.
type Selection struct {
	From rba.RBA // the first record at or after this
	To   rba.RBA // if not 0, the records before this
	// Strict fails with [ErrReleased] if From is no longer on disk, instead of starting at the oldest record that is.
	Strict bool
	// Stored leaves compressed data as it is. Headers leaves Data out, which is quicker.
	Stored, Headers bool
	// Follow waits for a running log to grow, until the context ends. Idle, if not nil, is called before each wait.
	Follow bool
	Idle   func()
}

// followInterval is how often a follower looks for more. The writer is another process, which tells it nothing.
const followInterval = 50 * time.Millisecond

// All is [Inspector.Select] for every record from an RBA on.
func (in *Inspector) All(ctx context.Context, from rba.RBA) iter.Seq2[Record, error] {
	return in.Select(ctx, Selection{From: from})
}

// Select yields records that are still on disk, released or not, with Data valid until the loop goes round. After a
// [*DamageError] it goes on with the next record that can be read.
func (in *Inspector) Select(ctx context.Context, sel Selection) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		c := cursors.Get().(*scan.Cursor)
		defer recycleCursor(c)
		if c.Reset(in.view.Source, sel.From, in.end.RBA); !sel.Strict {
			c.Seek(max(sel.From, in.view.Source.Extent().Start))
		}
		c.Until = sel.To
		how := reading{all: true, stored: sel.Stored, headers: sel.Headers}
		for reported := (rba.Range{}); ; {
			more, err := walk(ctx, c, how, yield)
			if err == nil && more && sel.Follow && !in.view.Fixed {
				if err = in.awaitGrowth(ctx, c, sel.Idle); err == nil {
					continue
				}
			}
			damage, ok := errors.AsType[*DamageError](err)
			if again := ok && damage.Range == reported; err == nil || !again && !yield(Record{}, err) || !ok {
				return
			}
			reported = damage.Range
			c.PassDamage(damage)
		}
	}
}

func (in *Inspector) awaitGrowth(ctx context.Context, c *scan.Cursor, idle func()) error {
	for {
		end, err := in.view.Grown(c.Limit)
		if err != nil || end.RBA > c.Limit {
			c.Limit = max(c.Limit, end.RBA)
			return err
		}
		if idle != nil {
			idle()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followInterval):
		}
	}
}

func parseLogID(text string) (format.LogID, error) {
	id, err := rba.Parse(cmp.Or(text, "0"))
	if err != nil {
		return 0, fmt.Errorf("logmgr: %q is not a log's identity: want 16 hexadecimal digits", text)
	}
	return format.LogID(id), nil
}

// FindLRSN returns the RBA of the first record on disk whose LRSN is at least this one, or [ErrNoRecord].
func (in *Inspector) FindLRSN(ctx context.Context, lrsn rba.LRSN) (rba.RBA, error) {
	return in.view.Source.FindLRSN(ctx, rba.Range{Start: in.view.Source.Extent().Start, End: in.end.RBA}, lrsn)
}

// Map describes the log.
func (in *Inspector) Map() Map {
	m := describe(in.view.Source, in.view.Paths, Bounds{First: in.view.State().First(), Durable: in.end.RBA, End: in.end.RBA})
	if in.view.Fixed { // only the bootstrap data set knows the rest
		return Map{ID: m.ID, State: "detached", Bounds: m.Bounds, Oldest: m.Oldest, Destinations: m.Destinations}
	}
	return m
}
