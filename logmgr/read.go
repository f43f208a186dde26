package logmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
)

// Read returns the record at this RBA, forcing it first if need be. The caller owns its Data.
func (l *Log) Read(ctx context.Context, at rba.RBA) (Record, error) {
	p := l.writer.Position()
	if at >= p.Forced && p.Err == nil {
		p.Err = l.Force(ctx, at)
		p.Durable = l.writer.Position().Durable
	}
	from, err := start(l.state(), max(at, 1))
	if err = cmp.Or(p.Err, ctx.Err(), err); err != nil {
		return Record{}, err
	}
	c := cursors.Get().(*scan.Cursor)
	defer recycleCursor(c)
	c.Reset(l.source, from, p.Durable)
	if ok, err := c.Find(ctx, at); err != nil {
		return Record{}, l.explain(err)
	} else if !ok {
		return Record{}, fmt.Errorf("%w starts at RBA %v", ErrNoRecord, at)
	}
	data, err := c.Take(ctx)
	if err != nil {
		return Record{}, l.explain(err)
	}
	return current(c, data), nil
}

// explain puts a read that Close cut short down to that, and not to the disk.
func (l *Log) explain(err error) error { return cmp.Or(l.writer.Position().Err, err) }

// Records yields the plain records that are durable when the loop starts, beginning with the first at or after
// from; 0 means the oldest. The caller owns their Data. An error ends the loop.
func (l *Log) Records(ctx context.Context, from rba.RBA) iter.Seq2[Record, error] {
	return l.records(ctx, from, reading{own: true})
}

// Scan is [Log.Records] without allocation: a record's Data is valid only until the loop goes round.
func (l *Log) Scan(ctx context.Context, from rba.RBA) iter.Seq2[Record, error] {
	return l.records(ctx, from, reading{})
}

// Follow is [Log.Records] without an end: it waits for more records to become durable, until ctx ends or the log
// is closed, which it yields as an error.
func (l *Log) Follow(ctx context.Context, from rba.RBA) iter.Seq2[Record, error] {
	return l.records(ctx, from, reading{own: true, follow: true})
}

// All is [Log.Scan] for records of every type, as far back as the log has them. Hold what you mean to read.
func (l *Log) All(ctx context.Context, from rba.RBA) iter.Seq2[Record, error] {
	return l.records(ctx, from, reading{all: true})
}

// FollowAll is [Log.All] without an end, as Follow is.
func (l *Log) FollowAll(ctx context.Context, from rba.RBA) iter.Seq2[Record, error] {
	return l.records(ctx, from, reading{all: true, follow: true})
}

// A reading says which records to yield, and how.
type reading struct{ all, own, follow, stored, headers bool }

func (l *Log) records(ctx context.Context, from rba.RBA, how reading) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		p, from := l.writer.Position(), from
		var err error
		if !how.all {
			from, err = start(l.state(), from)
		} else if from == 0 {
			from = l.source.Extent().Start
		}
		err = cmp.Or(p.Err, ctx.Err(), err)
		c := cursors.Get().(*scan.Cursor)
		defer recycleCursor(c)
		c.Reset(l.source, from, p.Durable)
		for err == nil {
			var more bool
			if more, err = walk(ctx, c, how, yield); errors.Is(err, scan.ErrOvertaken) && !how.all {
				// If nothing after the last record yielded is released, the ring took only what we would pass over.
				if from, err = start(l.state(), max(c.After, 1)); err == nil {
					c.Seek(from)
				}
			} else if err != nil {
				err = l.explain(err)
			} else if !more || !how.follow {
				return
			} else if err = l.writer.AwaitDurable(ctx, c.Limit); err == nil {
				c.Limit = l.writer.Position().Durable
			}
		}
		yield(Record{}, err)
	}
}

// start returns where to begin reading the plain records from this RBA.
func start(s *bsds.State, from rba.RBA) (rba.RBA, error) {
	first := s.First()
	if from != 0 && from < first {
		return 0, fmt.Errorf("%w: RBA %v is before the log's first, %v", ErrReleased, from, first)
	}
	return max(from, first, s.Mark), nil
}

// walk yields records up to the cursor's limit, and reports whether the loop wants more.
func walk(ctx context.Context, c *scan.Cursor, how reading, yield func(Record, error) bool) (bool, error) {
	for {
		ok, err := c.Next(ctx)
		if !ok {
			return !c.Ended(), err
		} else if !how.all && c.Type != format.Plain {
			continue
		}
		var data []byte
		switch {
		case how.headers:
		case how.own:
			data, err = c.Take(ctx)
		case how.stored:
			data, err = c.Stored(ctx)
		default:
			data, err = c.Borrow(ctx)
		}
		if err != nil {
			return true, err
		}
		c.After = c.RBA + 1
		if !yield(current(c, data), nil) {
			return false, nil
		}
	}
}

// FindLRSN returns the RBA of the first durable, unreleased record whose LRSN is at least this one, or
// [ErrNoRecord]. With [rba.LRSNAt] it finds a place by time.
func (l *Log) FindLRSN(ctx context.Context, lrsn rba.LRSN) (rba.RBA, error) {
	p := l.writer.Position()
	if p.Err != nil {
		return 0, p.Err
	}
	from, _ := start(l.state(), 0)
	at, err := l.source.FindLRSN(ctx, rba.Range{Start: from, End: p.Durable}, lrsn)
	if err != nil {
		return 0, l.explain(err)
	}
	return at, nil
}
