package logmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/reclog/internal/backup"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// SetAside ends the name of a file that [Revert] has replaced.
const SetAside = backup.AsideSuffix

// Revert puts the named files, as the latest sound backup has them, in the directory of a stopped log, so that the next
// Open rebuilds their resource from there, to the last commit. Those that exist are first renamed, to end in [SetAside].
// It returns the backup's name, which is empty if it has none to use but the log goes back to the resource's start.
func Revert(ctx context.Context, dir string, opts Options, resource string, files []string) (name string, err error) {
	if len(files) == 0 {
		return "", errors.New("logmgr: no files are named to revert")
	}
	opts.MustExist, opts.Resources = true, nil
	cfg, err := opts.config(dir)
	if err != nil {
		return "", err
	}
	l, err := open(cfg, opts)
	if err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, l.Close()) }()
	s := l.state()
	rm, known := s.RM(resource)
	if !known {
		return "", fmt.Errorf("logmgr: the log in %s has had no resource %q", dir, resource)
	}
	born := s.Resources[rm-format.FirstResource].Born
	failures := fmt.Errorf("%w: there is no sound backup to rebuild from, and the log does not go back to the start", ErrStateLost)
	for _, b := range slices.Backward(s.StoredBackups()) {
		if _, err = l.checkLog(ctx, format.Floor(b.Hold)); err == nil {
			err = l.source.Shelf.UseBackup(ctx, s, b.Name, func(r *backup.Reader) error { return backup.Install(l.fs, dir, r.Extents(), files) })
		}
		if !errors.Is(err, ErrCorrupt) {
			return b.Name, err
		}
		failures = errors.Join(failures, err)
	}
	if first, err := l.checkLog(ctx, 0); err != nil || born != 0 && (first == 0 || first > born) {
		return "", errors.Join(failures, err)
	}
	return "", backup.Install(l.fs, dir, func(func(Extent, error) bool) {}, files)
}

// checkLog reads the log through from an RBA, so that nothing is set aside for a rebuild that could not finish. It
// returns the LRSN of the first record, if there is one.
func (l *Log) checkLog(ctx context.Context, from rba.RBA) (first rba.LRSN, _ error) {
	for r, err := range l.records(ctx, max(from, l.source.Extent().Start), reading{all: true, headers: true}) {
		if err != nil {
			return 0, err
		}
		first = cmp.Or(first, r.LRSN)
	}
	return first, nil
}
