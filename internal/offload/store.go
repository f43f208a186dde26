package offload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// storeAll puts an archive in each of its homes, and then in the catalogue.
func (o *Offloader) storeAll(ctx context.Context, r rba.Range) error {
	s := o.boot.State()
	homes, err := o.shelf.homes(ctx, s, s.CurrentEra())
	if err != nil {
		return err
	}
	a := bsds.Archive{Range: r}
	for _, p := range homes {
		index, err := o.store(ctx, s, p, r)
		if err == nil {
			last := index.Frames[len(index.Frames)-1]
			a.Bytes, a.LRSN = last.Offset+int64(last.Bytes)+format.IndexBytes(r), index.LRSN
			continue
		}
		// A copy whose disk fails must not stop the log, by its archives any more than by its data sets.
		if _, ioError := errors.AsType[*fs.PathError](err); !ioError || p.copy == bsds.NoCopy || slices.Equal(o.boot.State().Copies(), []bsds.Copy{p.copy}) ||
			vfs.IsFull(err) || vfs.IsShortage(err) || ctx.Err() != nil {
			return err
		}
		if err := o.boot.Retire(p.copy, err); err != nil {
			return err
		}
	}
	if err := o.retain(ctx, s.Archiving.HistoryBytes, a); err != nil {
		return err
	}
	o.Archives.Add(1)
	o.Blocks.Add(uint64(r.Bytes() / format.BlockBytes))
	o.Bytes.Add(uint64(a.Bytes))
	o.events.Say(event.Archived, slog.String("archive", format.ArchiveName(s.ID, r)), slog.Int64("bytes", a.Bytes))
	o.done(r)
	return nil
}

// store puts an archive in one place, and reads it back. One that is there already, from an attempt whose end we
// did not see, will do if it holds the same blocks.
func (o *Offloader) store(ctx context.Context, s *bsds.State, p place, r rba.Range) (*format.Index, error) {
	if err := o.claim(ctx, s, p); err != nil {
		return nil, err
	}
	name, began := format.ArchiveName(s.ID, r), o.log.Durable()
	e := &encoder{
		compressor: &o.compressors[0], second: &o.compressors[1], ctx: ctx, blocks: o.source.Salvage(r),
		hurried: func() bool { return o.pace.hurried(o.boot.State(), o.grace(s), o.log.Durable(), time.Now()) },
		idle:    func() bool { return o.log.Durable() == began },
		index:   format.Index{Log: s.ID, Range: r}, next: r.Start,
	}
	defer e.blocks.Close()
	err := p.Put(ctx, name, e)
	ours := err == nil
	if errors.Is(err, fs.ErrExist) {
		err = e.describe()
	}
	if err != nil {
		delete(o.claimed, p.name) // the folder may have gone
		return nil, err
	}
	index, err := verify(ctx, p, s.ID, r)
	damaged := errors.Is(err, fault.ErrCorrupt)
	switch {
	case ours && damaged:
		return nil, errors.Join(err, p.Delete(ctx, name))
	case damaged || err == nil && index.Digest != e.index.Digest && !e.blanks:
		return nil, errNotOurs(p, name)
	}
	return index, err
}

// claim comes before the first change to a place.
func (o *Offloader) claim(ctx context.Context, s *bsds.State, p place) (err error) {
	if o.claimed[p.name] {
		return nil
	}
	if err = o.shelf.provide(p); p.outside {
		if err = o.shelf.claim(ctx, s, p); err == nil {
			err = checkNotAhead(ctx, s, p)
		}
	}
	o.claimed[p.name] = err == nil
	return err
}

// checkNotAhead fails if a place has archives from a future that this log never had, as when it was restored
// from a snapshot. Writing beside them would mix two histories.
func checkNotAhead(ctx context.Context, s *bsds.State, p place) error {
	found, err := list(ctx, p, s.ID)
	for _, a := range found {
		if d, _ := s.Find(a.Range.Start); a.Range.End > s.Kept.End && d.Range != a.Range {
			return errNotOurs(p, format.ArchiveName(s.ID, a.Range))
		}
	}
	return err
}

func errNotOurs(p place, name string) error {
	return fmt.Errorf("%s exists, and holds something else; move it away or, if this log is an old copy of another, run reclog repair --fork", p.path(name))
}
