package logmgr

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/restart"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// RestoreOptions configure [Restore].
type RestoreOptions struct {
	// Log configures the new log. The archives do not say what the old one's settings were. Archive.Open also opens
	// the source, and Resources are only passed to Apply. A mirror is added later, by Open.
	Log Options
	// LogID chooses a log, as [Map] names it, if the source has the archives of several.
	LogID string
	// ToRBA and ToTime, if not zero, end the log with the last record at or before them. An RBA beyond the
	// archives is an error.
	ToRBA  rba.RBA
	ToTime time.Time
	// FromRBA, if not zero, leaves out the archives before the one that holds it, as a gap there calls for.
	FromRBA rba.RBA
	// Progress, if not nil, is called now and then.
	Progress func(phase string, done, total int64)
	// Apply, if not nil, is the last step in restoring a log that has had resources: it opens the log with these
	// options, and closes it. Until it has succeeded the restore is unfinished. Package store sets it.
	Apply func(resources []string, opts Options) error
}

// A RestoreReport says how far a restore got.
type RestoreReport struct {
	Range   rba.Range // of the log restored
	Time    time.Time // of its last record
	Backup  string    // the one that was used, if any
	Skipped []error   // the later ones, which are damaged

	Resources []string // that the log has had
}

// Restore makes a new log in dir from the archives in a folder or at a URL, which it only reads, and needs no more
// afterwards. A gap or damage before the point is an error that names the RBAs. It never overwrites a log. If it is
// interrupted, dir cannot be opened, and Restore may be run again.
//
// Every plain record in the archives is unreleased in the new log. If the old one had resources, the files of its latest
// backup before the point are put in dir, and the first Open redoes the rest and rolls back the units that were open.
//
// A new archive destination is given all that a second restore would need, unless the log's own first backup will see to that.
func Restore(ctx context.Context, from, dir string, opts RestoreOptions) (report RestoreReport, _ error) {
	o := opts.Log
	o.MustCreate, o.MustExist, o.Resources = true, false, nil
	cfg, err := o.config(dir)
	id, idErr := parseLogID(opts.LogID)
	if err = cmp.Or(err, idErr); err != nil {
		return report, err
	} else if o.Archive.Off {
		return report, errors.New("logmgr: option Archive.Off is true; a log is restored with archiving on")
	} else if o.MirrorDir != "" {
		return report, badOption("MirrorDir", o.MirrorDir, "none; name the mirror when the restored log is opened")
	}
	view, err := restart.LookAtArchives(ctx, cfg.FS, from, o.Archive.Open, id)
	if err != nil {
		return report, err
	}
	defer view.Source.Shelf.Close()
	if o.RBABytes == 0 {
		cfg.New.Width = 0 // as it was
	}
	r := restart.Restore{From: view, Start: opts.FromRBA, ToRBA: opts.ToRBA, Progress: opts.Progress}
	if !opts.ToTime.IsZero() {
		r.ToLRSN = max(rba.LRSNAt(opts.ToTime), 1)
	}
	if r.Progress == nil {
		r.Progress = func(string, int64, int64) {}
	}
	if err = restart.CheckRestorable(cfg.FS, from, dir); err == nil {
		err = r.Plan(ctx)
	}
	if err == nil {
		err = restart.Claim(cfg.FS, from, dir, func(fsys vfs.FS) error {
			cfg.FS = fsys
			made := Options{restoring: true, MustExist: true, Archive: archive.Options{Open: o.Archive.Open}, Logger: o.Logger, FS: fsys}
			err := r.Run(ctx, cfg)
			if err == nil && opts.Apply != nil && len(r.Resources) > 0 {
				applying := made
				applying.Resources, applying.Progress = opts.Log.Resources, func(p Progress) {
					if !p.Undoing {
						r.Progress("applying the log", p.Done, p.Total)
					}
				}
				err = opts.Apply(r.Resources, applying)
			}
			if err != nil || o.Archive.To == "" && o.Archive.Mirror == "" {
				return err
			}
			return handOn(ctx, dir, made, &r)
		})
	}
	return RestoreReport{r.Range, r.LRSN.Time(), r.Backup, r.Skipped, r.Resources}, err
}

// handOn gives the restored log to those of its destinations that the old log did not archive to. Otherwise they would
// have only what comes later, and a restore from one of them could not tell that the rest had not simply expired.
func handOn(ctx context.Context, dir string, opts Options, r *restart.Restore) (err error) {
	cfg, err := opts.config(dir)
	if err != nil {
		return err
	}
	l, err := open(cfg, opts)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, l.Close()) }()
	s := l.state()
	inNoBackup := func(r bsds.Resource) bool { return !r.Imaged && r.Name != SharedResource }
	if !r.HasPlain() && !slices.ContainsFunc(s.Resources, inNoBackup) {
		return nil
	}
	fresh, err := r.HandOn(ctx, cfg, l.source.Shelf.Names(s))
	if err != nil || !fresh {
		return err
	}
	return l.Offload(ctx)
}
