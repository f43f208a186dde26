package offload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"syscall"

	"example.com/reclog/internal/backup"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
)

// PutBackup stores a backup in each home of new archives, reads it back, and returns its size. It reads both times
// through pace.
func (sh *Shelf) PutBackup(ctx context.Context, s *bsds.State, name string, content io.Reader, pace func(io.Reader) io.Reader) (bytes int64, _ error) {
	homes, err := sh.homes(ctx, s, s.CurrentEra())
	for i, p := range homes {
		if err = sh.provide(p); err == nil && i == 0 {
			err = p.Put(ctx, name, pace(content))
		} else if err == nil {
			err = CopyObject(ctx, homes[0], p, name)
		}
		if err == nil {
			bytes, err = readBackup(ctx, p, name, func(r *backup.Reader) error {
				r.Source = pace(r.Source)
				return r.Check()
			})
		}
		if err != nil {
			break
		}
	}
	return bytes, err
}

func readBackup(ctx context.Context, p place, name string, use func(*backup.Reader) error) (bytes int64, _ error) {
	object, err := p.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, &fault.DamageError{File: p.path(name), Cause: "the backup is missing", Lost: true}
	} else if err != nil {
		return 0, err
	}
	defer object.Close()
	content := newStream(ctx, object, 0)
	defer content.close()
	r, err := backup.NewReader(content)
	if err == nil && r.Name != name {
		err = fmt.Errorf("%w: it holds %q", backup.ErrDamaged, r.Name)
	} else if err == nil {
		err = use(r)
	}
	if errors.Is(err, backup.ErrDamaged) || errors.Is(err, syscall.EIO) {
		err = &fault.DamageError{File: p.path(name), Cause: err.Error(), Lost: true}
	}
	return object.Size(), err
}

// UseBackup calls use with a backup, from one place after another until it succeeds.
func (sh *Shelf) UseBackup(ctx context.Context, s *bsds.State, name string, use func(*backup.Reader) error) (first error) {
	_, at, _ := format.ParseBackupName(name)
	places, first := sh.sources(ctx, s, s.Era(at-1))
	for _, p := range places {
		_, err := readBackup(ctx, p, name, use)
		if err == nil || ctx.Err() != nil {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

// CheckBackup reads a backup through in each of its homes, and returns the damage. If mend is set, it replaces what it
// can from a place where the backup is sound, and returns how many it replaced instead.
func (sh *Shelf) CheckBackup(ctx context.Context, s *bsds.State, b bsds.Backup, mend bool) (found []*fault.DamageError, mended int, _ error) {
	era := s.Era(b.At - 1)
	homes, err := sh.homes(ctx, s, era)
	if err != nil {
		return nil, 0, err
	}
	for _, p := range homes {
		_, err := readBackup(ctx, p, b.Name, (*backup.Reader).Check)
		if d, damaged := errors.AsType[*fault.DamageError](err); damaged {
			var twin *place
			twin, err = sh.soundTwin(ctx, s, b, p)
			if d.Lost = twin == nil; d.Lost || !mend || p.isAnothers(era) {
				found = append(found, d)
			} else if err = sh.replaceBackup(ctx, *twin, p, b.Name); err == nil {
				mended++
			}
		}
		if err != nil {
			return nil, mended, err
		}
	}
	return found, mended, nil
}

// soundTwin returns another place in which a backup is sound, or nil.
func (sh *Shelf) soundTwin(ctx context.Context, s *bsds.State, b bsds.Backup, of place) (*place, error) {
	sources, err := sh.sources(ctx, s, s.Era(b.At-1))
	for _, p := range sources {
		if p.name == of.name {
			continue
		}
		if _, failure := readBackup(ctx, p, b.Name, (*backup.Reader).Check); failure == nil {
			return &p, nil
		} else if !errors.Is(failure, fault.ErrCorrupt) { // it may be readable next time
			err = failure
		}
	}
	return nil, err
}

func (sh *Shelf) replaceBackup(ctx context.Context, from, to place, name string) error {
	if err := cmp.Or(sh.provide(to), to.Delete(ctx, name)); err != nil {
		return err
	}
	// The offloader may be giving a rebuilt copy the same backup.
	if err := CopyObject(ctx, from, to, name); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	_, err := readBackup(ctx, to, name, (*backup.Reader).Check)
	return err
}

// Backups returns the backups among the archives of a log that they describe, and of its forebears, latest first.
// Each has only its Name and At.
func (sh *Shelf) Backups(ctx context.Context, s *bsds.State) (found []bsds.Backup, _ error) {
	homes, err := sh.homes(ctx, s, s.CurrentEra())
	if err != nil {
		return nil, err
	}
	objects, err := homes[0].List(ctx, "")
	for _, o := range objects {
		// A forebear's backup counts only if it was made before the two parted.
		if log, at, ok := format.ParseBackupName(o.Name); ok && (log == s.ID || log == s.IDAt(at-1)) {
			found = append(found, bsds.Backup{Name: o.Name, At: at})
		}
	}
	slices.SortFunc(found, func(a, b bsds.Backup) int { return cmp.Compare(b.At, a.At) })
	return found, err
}

// sweepBackups deletes an era's backups that the log no longer keeps.
func sweepBackups(ctx context.Context, p place, log format.LogID, state func() *bsds.State) error {
	objects, err := p.List(ctx, format.ArchivePrefix(log))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, o := range objects {
		// One is recorded before it is stored, so the state is read after the listing.
		if _, _, ok := format.ParseBackupName(o.Name); ok && !state().Keeps(o.Name) {
			err = cmp.Or(err, p.Delete(ctx, o.Name))
		}
	}
	return err
}
