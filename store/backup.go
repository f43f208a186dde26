package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/store/internal/pager"
	"example.com/reclog/vfs"
)

// Image implements [logmgr.Imager].
func (r resource) Image() (iter.Seq2[logmgr.Extent, error], func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pages.Pin(&r.mu)
}

// ImageBytes implements [logmgr.Imager].
func (r resource) ImageBytes() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pages.ImageBytes()
}

// Backup writes the page sets to the log's archive destinations, while commits go on. When it returns, [Restore] needs
// nothing but what is there. The log lists and verifies backups, and its options say how many are kept.
func (s *Store) Backup(ctx context.Context) (logmgr.BackupStatus, error) { return s.log.Backup(ctx) }

// Restore is [logmgr.Restore], and then, if the log is a store's, redoes it to the point and rolls back the
// transactions that were open there. Prepared ones stay in doubt. Give any resources of your own in opts.Log.
func Restore(ctx context.Context, from, dir string, opts logmgr.RestoreOptions) (logmgr.RestoreReport, error) {
	report, err := logmgr.Restore(ctx, from, dir, opts)
	if err != nil || !slices.Contains(report.Resources, ResourceName) {
		return report, err
	}
	o := opts.Log
	return report, rebuild(dir, logmgr.Options{
		Resources: o.Resources, Archive: archive.Options{Open: o.Archive.Open}, Logger: o.Logger, FS: o.FS,
		Progress: func(p logmgr.Progress) {
			if opts.Progress != nil && !p.Undoing {
				opts.Progress("applying the log", p.Done, p.Total)
			}
		},
	})
}

// rebuild restarts a store and closes it. One that needs a resource which is not given is left to its own program.
func rebuild(dir string, opts logmgr.Options) error {
	opts.MustExist = true
	s, err := Open(dir, Options{Log: opts})
	if errors.Is(err, logmgr.ErrNeedsResource) {
		return nil
	} else if err != nil {
		return err
	}
	return s.Close()
}

// Repair is [logmgr.Repair], and then, if the log is a store's, reads every page in use. If any is lost or damaged it
// rebuilds the page sets from the latest sound backup and the log since, to the last commit.
func Repair(ctx context.Context, dir string, opts logmgr.RepairOptions) (logmgr.RepairReport, error) {
	report, err := logmgr.Repair(ctx, dir, opts)
	if err != nil || !slices.Contains(report.Resources, ResourceName) {
		return report, err
	}
	dir = report.Dir
	o := logmgr.Options{Archive: archive.Options{Open: opts.OpenArchive}, Logger: opts.Logger, FS: cmp.Or[vfs.FS](opts.FS, vfs.OS{})}
	mend := func() error {
		if err := checkPages(o.FS, dir); err != nil {
			return err
		}
		return rebuild(dir, o)
	}
	var files []string
	for id := range pager.SetsMax {
		files = append(files, pager.FileName(id))
	}
	damage := mend()
	if _, damaged := errors.AsType[*DamageError](damage); damaged || errors.Is(damage, logmgr.ErrStateLost) {
		name, err := logmgr.Revert(ctx, dir, o, files)
		if err == nil {
			err = mend()
		}
		if err != nil {
			return report, fmt.Errorf("%w: %w", err, damage)
		}
		report.Actions = append(report.Actions, "rebuilt the page sets from "+cmp.Or(name, "the start of the log"))
	} else if damage != nil {
		return report, damage
	}
	names, err := o.FS.ReadDir(dir)
	for _, name := range names {
		if stem, ok := strings.CutSuffix(name, logmgr.SetAside); ok && slices.Contains(files, stem) {
			err = cmp.Or(err, o.FS.Remove(filepath.Join(dir, name)))
		}
	}
	return report, err
}

// checkPages reads the saved image of a stopped store through, if there is one.
func checkPages(fsys vfs.FS, dir string) error {
	lock, err := fsys.Lock(dir)
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	defer lock.Close()
	pages := pager.New(fsys, dir)
	defer pages.Close()
	if _, _, err := pages.Load(); errors.Is(err, pager.ErrNoImage) {
		return nil
	} else if err != nil {
		return err
	}
	return pages.Check()
}
