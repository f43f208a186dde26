package offload

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// held reports whether anything needs an archive, or a data set that would become one.
func held(s *bsds.State, a bsds.Archive, now time.Time) bool {
	return a.Range.End > s.Mark || s.Archiving.KeepFor > 0 && now.Before(a.LRSN.Time().Add(s.Archiving.KeepFor))
}

// expiry returns the RBA before which the catalogue's archives may go: those that nothing holds, less as many of the
// newest as fit both the history and the catalogue.
func expiry(s *bsds.State, now time.Time, historyBytes int64) rba.RBA {
	if !s.Uncatalogued().Empty() {
		return 0
	}
	free := 0
	for free < len(s.Archives) && !held(s, s.Archives[free], now) {
		free++
	}
	for i := free - 1; i >= 0; i-- {
		if historyBytes -= s.Archives[i].Bytes; historyBytes < 0 || len(s.Archives)-i > s.Archiving.MaxArchives {
			return s.Archives[i].Range.End
		}
	}
	return 0
}

// uncataloguedExpiry is expiry for the archives beyond the catalogue's limit, which go as soon as nothing holds them.
func (o *Offloader) uncataloguedExpiry(ctx context.Context, s *bsds.State) (rba.RBA, error) {
	left := s.Uncatalogued()
	for !left.Empty() && left.Start < s.Mark {
		a, err := o.shelf.find(ctx, s, left.Start)
		if d, ok := errors.AsType[*fault.DamageError](err); ok {
			a, err = bsds.Archive{Range: d.Range}, nil // its disk may only be unmounted
		} else if err == nil && s.Archiving.KeepFor > 0 && a.Range.End <= s.Mark {
			a.LRSN, err = o.lastLRSN(ctx, a.Range)
		}
		if err != nil {
			return 0, err
		}
		if a.LRSN == 0 && len(s.Archives) > 0 { // of unknown age, but no younger than this
			a.LRSN = s.Archives[0].LRSN
		}
		if held(s, a, time.Now()) {
			o.dueAt(a.LRSN, s.Archiving.KeepFor)
			break
		}
		left.Start = a.Range.End
	}
	return left.Start, nil
}

// lastLRSN returns when a stretch of the log ended, or 0 if that is lost.
func (o *Offloader) lastLRSN(ctx context.Context, r rba.Range) (rba.LRSN, error) {
	h, err := o.source.BlockHeader(ctx, r.End-format.BlockBytes)
	if errors.Is(err, fault.ErrCorrupt) {
		return 0, nil
	}
	return h.LRSN, err
}

// retain expires what may go, brings the catalogue within its limit, and deletes what has expired.
func (o *Offloader) retain(ctx context.Context, historyBytes int64, add ...bsds.Archive) error {
	s := o.boot.State()
	before, err := o.uncataloguedExpiry(ctx, s)
	if err != nil && len(add) == 0 {
		return err
	}
	if len(add) > 0 || before > s.Kept.Start || expiry(s, time.Now(), historyBytes) > 0 || len(s.Archives) > s.Archiving.MaxArchives {
		var unlisted []bsds.Archive
		err := o.log.Update(func(s *bsds.State) error {
			for _, a := range add {
				s.Archives, s.Kept.End = append(s.Archives, a), a.Range.End
			}
			s.Expire(before)
			s.Expire(expiry(s, time.Now(), historyBytes))
			over := max(len(s.Archives)-s.Archiving.MaxArchives, 0)
			unlisted, s.Archives = s.Archives[:over], s.Archives[over:]
			return nil
		})
		if err != nil {
			return err
		}
		for _, a := range unlisted {
			o.events.Say(event.Uncatalogued, slog.String("archive", format.ArchiveName(s.Era(a.Range.Start).ID, a.Range)))
		}
	}
	s = o.boot.State()
	for _, a := range s.Archives {
		if held(s, a, time.Now()) {
			o.dueAt(a.LRSN, s.Archiving.KeepFor)
			break
		}
	}
	return nil
}

// sweep deletes the archives that have expired. The catalogue forgot them first, so a crash leaves only litter.
func (o *Offloader) sweep(ctx context.Context) error {
	s := o.boot.State()
	if !s.Litter {
		return nil
	}
	o.shelf.closeIdle() // an open file would keep its space
	var failures error
	for _, era := range eras(s) {
		homes, err := o.shelf.owned(ctx, s, era)
		failures = errors.Join(failures, err)
		for _, p := range homes {
			former := !slices.Contains(o.shelf.Names(s), p.name)
			if err := o.sweepPlace(ctx, s, p, era); !former || !errors.Is(err, fs.ErrNotExist) {
				failures = errors.Join(failures, err)
			}
		}
	}
	if failures != nil {
		return failures
	}
	return o.log.Update(func(now *bsds.State) error {
		now.Litter = now.Kept.Start != s.Kept.Start || !slices.Equal(now.Backups, s.Backups)
		return nil
	})
}

func (o *Offloader) sweepPlace(ctx context.Context, s *bsds.State, p place, era bsds.Era) error {
	if p.outside { // claiming any other would make its folder, which a full disk refuses
		if err := o.claim(ctx, s, p); err != nil {
			return err
		}
	}
	found, err := list(ctx, p, era.ID)
	for _, a := range found {
		if err == nil && a.Range.End <= s.Kept.Start {
			err = p.Delete(ctx, format.ArchiveName(era.ID, a.Range))
		}
	}
	if err == nil && len(s.Resources) > 0 {
		err = sweepBackups(ctx, p, era.ID, o.boot.State)
	}
	if folder, ok := p.Destination.(interface{ Tidy(prefix string) error }); ok && err == nil {
		return folder.Tidy(format.ArchivePrefix(era.ID))
	}
	return err
}
