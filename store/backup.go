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
	"syscall"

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
	opts.Apply = func(resources []string, o logmgr.Options) error {
		if !slices.Contains(resources, ResourceName) {
			return nil
		}
		return rebuild(dir, o)
	}
	return logmgr.Restore(ctx, from, dir, opts)
}

// rebuild restarts a store and closes it. One that needs a resource which is not given is left to its own program.
func rebuild(dir string, opts logmgr.Options) error {
	return visit(dir, opts, func(*Store) error { return nil })
}

// visit is rebuild, with a call of use while the store is open.
func visit(dir string, opts logmgr.Options, use func(*Store) error) error {
	opts.MustExist = true
	s, err := Open(dir, Options{Log: opts})
	if errors.Is(err, logmgr.ErrNeedsResource) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(use(s), s.Close())
}

// Repair is [logmgr.Repair], and then, if the log is a store's, reads every page in use. If any is lost or damaged it
// rebuilds the page sets from the latest sound backup and the log since, to the last commit. Last, it takes a new backup in
// place of any that no copy has sound.
func Repair(ctx context.Context, dir string, opts logmgr.RepairOptions) (logmgr.RepairReport, error) {
	report, err := logmgr.Repair(ctx, dir, opts)
	if err != nil || !slices.Contains(report.Resources, ResourceName) {
		return report, err
	}
	dir = report.Dir
	o := logmgr.Options{Archive: archive.Options{Open: opts.OpenArchive}, Logger: opts.Logger, FS: cmp.Or[vfs.FS](opts.FS, vfs.OS{})}
	var files []string
	for id := range pager.SetsMax {
		files = append(files, pager.FileName(id))
	}
	damage := checkPages(o.FS, dir)
	if damage == nil {
		damage = rebuild(dir, o)
	}
	if slices.ContainsFunc([]error{pager.ErrNoImage, ErrCorrupt, logmgr.ErrStateLost, syscall.EIO}, func(e error) bool { return errors.Is(damage, e) }) {
		name, err := logmgr.Revert(ctx, dir, o, ResourceName, files)
		if err == nil {
			err = rebuild(dir, o)
		}
		if err != nil {
			return report, fmt.Errorf("%w: %w", err, damage)
		}
		// A store that has never been changed has no image, and has lost none.
		if !errors.Is(damage, pager.ErrNoImage) || !errors.Is(checkPages(o.FS, dir), pager.ErrNoImage) {
			report.Actions = append(report.Actions, "rebuilt the page sets from "+cmp.Or(name, "the start of the log"))
		}
	} else if damage != nil {
		return report, damage
	}
	names, err := o.FS.ReadDir(dir)
	for _, name := range names {
		if stem, ok := strings.CutSuffix(name, logmgr.SetAside); ok && slices.Contains(files, stem) {
			err = cmp.Or(err, o.FS.Remove(filepath.Join(dir, name)))
		}
	}
	if err == nil && len(report.LostBackups) > 0 && len(report.Lost) == 0 {
		err = visit(dir, o, func(s *Store) error {
			again, err := s.log.Repair(ctx)
			if report.Actions = append(report.Actions, again.Actions...); err == nil {
				report.LostBackups = again.LostBackups
			}
			return err
		})
	}
	return report, err
}

// checkPages reads the saved image of a stopped store through.
func checkPages(fsys vfs.FS, dir string) error {
	lock, err := fsys.Lock(dir)
	if err != nil {
		return fmt.Errorf("store: %w", err)
	}
	defer lock.Close()
	pages := pager.New(fsys, dir)
	defer pages.Close()
	if _, _, err := pages.Load(); err != nil {
		return err
	}
	return pages.Check()
}
