package restart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"example.com/reclog/checkpoint"
	"example.com/reclog/internal/backup"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A Restore makes a new log from archives. It copies them, so that it depends on them no longer.
type Restore struct {
	From     *View
	Start    rba.RBA                      // the archives before the one that holds this are left out
	Beyond   func(rba.RBA, rba.LRSN) bool // whether a record is after the point to restore to
	Progress func(phase string, done, total int64)

	// What Plan finds.
	Range   rba.Range // it ends just after the last record restored
	LRSN    rba.LRSN  // that record's
	Backup  string    // empty if none is needed
	Skipped []error   // the later backups that are damaged

	Resources []string

	firstPlain rba.RBA
	width      rba.Width
	origin     bsds.Checkpoint // at which the resources began, if the archives go back that far
	manifest   backup.Manifest
}

// Plan reads the archives through to the point, and chooses a backup. It changes nothing.
func (r *Restore) Plan(ctx context.Context) error {
	src := r.From.Source
	s := src.State()
	r.Range = rba.Range{Start: max(s.Kept.Start, format.Floor(r.Start)), End: s.Kept.End}
	if r.Range.Start < s.Kept.End {
		var err error
		if r.Range.Start, err = src.Shelf.Start(ctx, s, r.Range.Start); err != nil {
			return err
		}
	}
	if err := r.survey(ctx); errors.Is(err, fault.ErrCorrupt) {
		return fmt.Errorf("%w; restore to a point before that or, if what comes before is not needed, from one after", err)
	} else if err != nil {
		return err
	} else if r.LRSN == 0 {
		return fmt.Errorf("%w in the archives at or before that point; they start at RBA %v", fault.ErrNoRecord, r.Range.Start)
	}
	if len(r.Resources) == 0 {
		return nil
	}
	names, err := src.Shelf.Backups(ctx, s, r.Range.End)
	for _, name := range names {
		err = src.Shelf.UseBackup(ctx, s, name, func(b *backup.Reader) error {
			r.manifest = b.Manifest
			return b.Check()
		})
		if errors.Is(err, fault.ErrCorrupt) {
			r.Skipped, err = append(r.Skipped, err), nil
		} else if err != nil || r.manifest.Hold >= r.Range.Start {
			r.Backup = name
			return err
		}
	}
	if r.manifest = (backup.Manifest{Hold: r.origin.From, Checkpoint: r.origin}); err == nil && r.origin.Record == 0 {
		err = fmt.Errorf("%w: no sound backup is at or before RBA %v with its log, and the archives start at %v, after the resources did",
			fault.ErrStateLost, r.Range.End, r.Range.Start)
	}
	if err != nil {
		return errors.Join(err, errors.Join(r.Skipped...))
	}
	return nil
}

// survey finds the point, the first plain record, and what the checkpoints say of the resources.
func (r *Restore) survey(ctx context.Context) error {
	var c scan.Cursor
	c.Reset(r.From.Source, r.Range.Start, r.Range.End)
	var batch struct {
		end, start rba.RBA
		before     rba.LRSN
	}
	for total, told := r.Range.Bytes(), r.Range.Start; ; r.LRSN = c.LRSN {
		if ok, err := c.Next(ctx); !ok {
			return err
		}
		if end := format.Floor(c.RBA) + rba.RBA(c.BatchBlocks)*format.BlockBytes; c.BatchBlocks == 0 || end != batch.end {
			batch.end, batch.start, batch.before = end, c.RBA, r.LRSN
		}
		if r.Beyond(c.RBA, c.LRSN) { // and so is the rest of its batch
			r.Range.End, r.LRSN = batch.start, batch.before
			return nil
		}
		if c.RBA-told > 1<<22 {
			told = c.RBA
			r.Progress("checking archives", int64(told-r.Range.Start), total)
		}
		if r.width = c.Width(); c.Type == format.Plain {
			r.firstPlain = cmp.Or(r.firstPlain, c.RBA)
		} else if c.Type == format.Checkpoint {
			data, err := c.Borrow(ctx)
			if err != nil {
				return err
			}
			record, err := checkpoint.Decode(data)
			if err != nil {
				return c.Malformed()
			}
			if r.Resources = record.Resources; record.Origin {
				r.origin = bsds.Checkpoint{From: record.From, Record: c.RBA, Time: c.LRSN}
			}
		}
	}
}

// Run carries the plan out, as the creation of the log that cfg describes. Until it has finished the directory is
// marked, and holds no log.
func (r *Restore) Run(ctx context.Context, cfg Config) error {
	marker := filepath.Join(cfg.Dir, bsds.RestoreMarker)
	if err := mark(cfg.FS, cfg.Dir); err != nil {
		return err
	}
	src, total := r.From.Source, r.Range.Bytes()
	folder := filepath.Join(cfg.Dir, bsds.ArchiveFolder)
	copied, tail, err := src.Shelf.CopyArchives(ctx, src.State(), r.Range, folder, func(at rba.RBA) {
		r.Progress("copying archives", int64(at-r.Range.Start), total)
	})
	if err != nil {
		return err
	}
	cfg.New.Start, cfg.New.Width = tail.Start, max(r.width, cfg.New.Width)
	cfg.New.DataSetBytes = max(cfg.New.DataSetBytes, tail.Bytes())
	cfg.Archives = append(cfg.Archives, folder, marker)
	cfg.Populate = func(to *ring.Ring) (func(*bsds.State), error) {
		err := r.writeTail(ctx, to, tail.Start)
		if err == nil && r.Backup != "" {
			r.Progress("installing the backup", 0, 1)
			err = src.Shelf.UseBackup(ctx, src.State(), r.Backup, func(b *backup.Reader) error {
				return backup.Install(cfg.FS, cfg.Dir, b.Extents(), nil)
			})
		}
		return func(s *bsds.State) { r.describe(s, copied, tail.Start) }, err
	}
	l, err := Open(cfg)
	if err != nil {
		return err
	}
	defer l.Close()
	return cmp.Or(cfg.FS.Remove(marker), cfg.FS.SyncDir(cfg.Dir))
}

// CheckRestorable returns an error unless dir is missing, vacant, or left by an interrupted restore.
func CheckRestorable(fsys vfs.FS, dir string) error {
	switch d := bsds.ReadDirectory(fsys, dir); {
	case d.HasLog() || d.HasDataSets() && !d.Has(bsds.RestoreMarker):
		return fmt.Errorf("%w in %s; name an empty or new directory", fault.ErrExists, dir)
	case d.Has(bsds.RestoreMarker):
		return d.Err
	default:
		return d.CheckVacant()
	}
}

// mark marks a directory as being restored into, and removes what an interrupted restore left there.
func mark(fsys vfs.FS, dir string) error {
	if err := vfs.MkdirAll(fsys, dir); err != nil {
		return err
	}
	lock, err := fsys.Lock(dir)
	if err != nil {
		return fmt.Errorf("logmgr: %w", err)
	}
	defer lock.Close()
	if err := CheckRestorable(fsys, dir); err != nil {
		return err
	}
	for _, folder := range []string{filepath.Join(dir, bsds.ArchiveFolder), dir} {
		names, err := fsys.ReadDir(folder)
		for _, name := range names {
			if name != bsds.RestoreMarker && !bsds.IsClutter(name) {
				err = cmp.Or(err, fsys.Remove(filepath.Join(folder, name)))
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return bsds.Provide(fsys, dir, 1, bsds.RestoreMarker)
}

// writeTail puts the last archive's blocks in the first data set, and cuts the last of them at the point.
func (r *Restore) writeTail(ctx context.Context, to *ring.Ring, start rba.RBA) error {
	buf, end := vfs.Buffer(format.FrameBytes), format.Ceil(r.Range.End)
	for at := start; at < end; {
		n, err := r.From.Source.Read(ctx, buf[:min(rba.RBA(len(buf)), end-at)], at)
		if err != nil {
			return err
		}
		if last := format.BlockAt(buf, n-format.BlockBytes); at+rba.RBA(n) == end && r.Range.End < end {
			h := last.Header()
			if h.Used, h.LRSN = int(r.Range.End-h.RBA), r.LRSN; h.First >= h.Used {
				h.First = 0
			}
			last.Seal(&h)
		}
		if err := to.Seed(buf[:n], at); err != nil {
			return err
		}
		at += rba.RBA(n)
	}
	return nil
}

// describe makes the state of a new, empty log that of the restored one.
func (r *Restore) describe(s *bsds.State, copied []bsds.Archive, tail rba.RBA) {
	from, start, end := r.From.State(), r.Range.Start, format.Ceil(r.Range.End)
	s.Ancestors = nil
	for _, era := range append(slices.Clone(from.Ancestors), bsds.Era{ID: from.ID, End: end, Archived: tail}) {
		s.Ancestors = append(s.Ancestors, bsds.Era{ID: era.ID, End: min(era.End, end), Archived: min(era.Archived, tail)})
	}
	s.Catalog = bsds.Catalog{Kept: rba.Range{Start: start, End: tail}, Archives: copied[max(len(copied)-s.Archiving.MaxArchives, 0):]}
	s.Phase, s.Durable, s.EpochStart, s.LRSN = bsds.Closed, end, end, r.LRSN
	s.Released, s.Mark, s.Unreleased, s.Pending = start, start, end, r.firstPlain != 0 && r.firstPlain < r.Range.End
	if s.Pending {
		s.Unreleased = r.firstPlain
	}
	if len(r.Resources) == 0 {
		return
	}
	s.Resources, s.Restart, s.Checkpoints = slices.Clone(r.manifest.Resources), r.manifest.Hold, []bsds.Checkpoint{r.manifest.Checkpoint}
	for _, name := range r.Resources[min(len(s.Resources), len(r.Resources)):] {
		s.Resources = append(s.Resources, bsds.Resource{Name: name, Born: cmp.Or(r.manifest.Time, r.origin.Time)})
	}
}
