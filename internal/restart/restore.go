package restart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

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
	Start    rba.RBA  // the archives before the one that holds this are left out
	ToRBA    rba.RBA  // if not 0, no record after this is restored
	ToLRSN   rba.LRSN // likewise
	Progress func(phase string, done, total int64)

	// What Plan finds.
	Range   rba.Range // it ends just after the last record restored
	LRSN    rba.LRSN  // that record's
	Backup  string    // empty if none is needed
	Skipped []error   // the later backups that are damaged

	Resources []string

	firstPlain rba.RBA
	hasUnits   bool
	width      rba.Width
	origin     bsds.Checkpoint // at which the resources began, if the archives go back that far
	manifest   backup.Manifest

	lastArchive string // which Run puts in the ring, and does not copy
}

// Plan reads the archives through to the point, and chooses a backup. It changes nothing.
func (r *Restore) Plan(ctx context.Context) error {
	src, s := r.From.Source, r.From.State()
	if at := max(r.ToRBA, r.Start+1); at > s.Kept.End {
		return fmt.Errorf("%w in the archives as late as RBA %v; they hold %v", fault.ErrNoRecord, max(r.ToRBA, r.Start), s.Kept)
	}
	backups, err := src.Shelf.Backups(ctx, s)
	if err != nil {
		return err
	}
	r.Range.End = s.Kept.End
	if r.Range.Start, err = src.Shelf.Start(ctx, s, max(s.Kept.Start, r.Start)); err == nil {
		err = r.survey(ctx)
	}
	if d, ok := errors.AsType[*fault.DamageError](err); ok && r.ToRBA != 0 && r.ToRBA < d.Range.Start {
		r.Range.End, r.LRSN = format.Floor(d.Range.Start), 0
		err = r.survey(ctx)
	}
	// A backup is stored only after its log, so it shows archives to be missing from the end.
	if err == nil && r.ToRBA == 0 && r.Range.End == s.Kept.End && len(backups) > 0 && backups[0].At > s.Kept.End {
		err = &fault.DamageError{
			File: backups[0].Name, Range: rba.Range{Start: s.Kept.End, End: backups[0].At}, Cause: "the archives before this backup are missing", Lost: true,
		}
	}
	switch {
	case errors.Is(err, fault.ErrCorrupt):
		return fmt.Errorf("%w; restore to an RBA before that or, if what comes before is not needed, from one after", err)
	case err != nil:
		return err
	case r.LRSN == 0:
		first, err := src.BlockHeader(ctx, r.Range.Start)
		return cmp.Or(err, fmt.Errorf("%w in the archives at or before that point; they start at RBA %v, at %s",
			fault.ErrNoRecord, r.Range.Start, first.LRSN.Time().UTC().Format(time.RFC3339)))
	case len(r.Resources) == 0 && !r.hasUnits:
		return nil
	}
	return r.choose(ctx, backups)
}

// HasPlain reports whether any plain record is restored.
func (r *Restore) HasPlain() bool { return r.firstPlain != 0 && r.firstPlain < r.Range.End }

// choose settles on the latest backup that is sound and has its log, or else on the resources' origin.
func (r *Restore) choose(ctx context.Context, backups []bsds.Backup) error {
	src := r.From.Source
	for _, b := range backups {
		if b.At > r.Range.End {
			continue
		}
		fits := false
		err := src.Shelf.UseBackup(ctx, src.State(), b.Name, func(b *backup.Reader) error {
			if r.manifest = b.Manifest; b.Hold < r.Range.Start {
				return nil
			}
			// An earlier restore may have cut the block in which a forebear's backup ends.
			last, err := src.BlockHeader(ctx, format.Floor(b.At-1))
			if fits = last.LRSN >= b.LRSN; err != nil || !fits {
				return err
			}
			return b.Check()
		})
		if errors.Is(err, fault.ErrCorrupt) {
			r.Skipped = append(r.Skipped, err)
		} else if err != nil || fits {
			r.Backup = b.Name
			for _, known := range r.manifest.Resources[min(len(r.Resources), len(r.manifest.Resources)):] {
				r.Resources = append(r.Resources, known.Name)
			}
			return err
		}
	}
	if r.origin.Record == 0 {
		return errors.Join(fmt.Errorf("%w: no sound backup is at or before RBA %v with its log, and the archives start at %v, after the resources did",
			fault.ErrStateLost, r.Range.End, r.Range.Start), errors.Join(r.Skipped...))
	}
	r.manifest = backup.Manifest{Hold: r.origin.From, LRSN: r.origin.Time, Checkpoint: r.origin}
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
		if r.ToRBA != 0 && c.RBA > r.ToRBA || r.ToLRSN != 0 && c.LRSN > r.ToLRSN { // and so is the rest of its batch
			r.Range.End, r.LRSN = batch.start, batch.before
			return nil
		}
		if c.RBA-told > 1<<22 {
			told = c.RBA
			r.Progress("checking archives", int64(told-r.Range.Start), total)
		}
		if r.width, r.hasUnits = c.Width(), r.hasUnits || c.URID != 0; c.Type == format.Plain {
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

// Run carries the plan out, as the creation of the log that cfg describes, in a directory that [Claim] has given.
func (r *Restore) Run(ctx context.Context, cfg Config) error {
	src, total := r.From.Source, r.Range.Bytes()
	folder := filepath.Join(cfg.Dir, bsds.ArchiveFolder)
	copied, tail, err := src.Shelf.CopyArchives(ctx, src.State(), r.Range, folder, func(at rba.RBA) {
		r.Progress("copying archives", int64(at-r.Range.Start), total)
	})
	if err != nil {
		return err
	}
	r.lastArchive = format.ArchiveName(src.State().Era(tail.Start).ID, tail)
	cfg.New.Start, cfg.New.Width = tail.Start, max(r.width, cfg.New.Width)
	cfg.New.DataSetBytes = max(cfg.New.DataSetBytes, tail.Bytes())
	cfg.Archives = append(cfg.Archives, folder)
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
	if err == nil {
		l.Close()
	}
	return err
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
	s.Released, s.Mark, s.Unreleased, s.Pending = start, start, end, r.HasPlain()
	if s.Pending {
		s.Unreleased = r.firstPlain
	}
	if len(r.Resources) == 0 {
		return
	}
	s.Resources, s.Restart, s.Checkpoints = slices.Clone(r.manifest.Resources), r.manifest.Hold, []bsds.Checkpoint{r.manifest.Checkpoint}
	for _, name := range r.Resources[min(len(s.Resources), len(r.Resources)):] {
		s.Resources = append(s.Resources, bsds.Resource{Name: name, Born: r.manifest.LRSN})
	}
}
