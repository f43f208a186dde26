package offload

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"example.com/reclog/internal/bsds"
)

func (o *Offloader) even(ctx context.Context) error {
	s := o.boot.State()
	if !s.Uneven || s.Retired != bsds.NoCopy {
		return nil
	}
	if err := cmp.Or(o.shelf.even(ctx, s), o.shelf.evenBackups(ctx, s)); err != nil {
		return err
	}
	// While this goroutine was copying it made no archive, so none was missed unless a copy is retired now.
	return o.log.Update(func(s *bsds.State) error {
		s.Uneven, s.Litter = s.Retired != bsds.NoCopy, true
		return nil
	})
}

// even gives each home the archives that it lacks, as that of a rebuilt copy does.
func (sh *Shelf) even(ctx context.Context, s *bsds.State) error {
	for _, era := range eras(s) {
		homes, err := sh.owned(ctx, s, era)
		if err != nil {
			return err
		}
		have := make([][]bsds.Archive, len(homes))
		for i, p := range homes {
			// The name of one may be listed and yet not durable, if failing to make it so is what retired the copy.
			if have[i], err = list(ctx, p, era.ID); err == nil && len(have[i]) > 0 && p.copy != bsds.NoCopy {
				err = sh.fs.SyncDir(p.name)
			}
			if err != nil {
				return err
			}
		}
		for _, a := range slices.Concat(have...) {
			for i, p := range homes {
				if _, ok := search(have[i], a.Range.Start); ok || !s.Kept.Contains(a.Range.Start) {
					continue
				}
				if _, err := sh.replace(ctx, s, p, a.Range); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// evenBackups gives each home the backups that it lacks.
func (sh *Shelf) evenBackups(ctx context.Context, s *bsds.State) error {
	for _, b := range s.StoredBackups() {
		homes, err := sh.owned(ctx, s, s.Era(b.At-1))
		if err != nil {
			return err
		}
		for i, to := range homes {
			// There are at most two, so this is the other.
			if from := homes[len(homes)-1-i]; from.name != to.name {
				err := cmp.Or(sh.provide(to), CopyObject(ctx, from, to, b.Name))
				if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
	}
	return nil
}
