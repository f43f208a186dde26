package restart

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A site is a log's directories, and what was concluded from them.
type site struct {
	fs    vfs.FS
	dirs  [bsds.Mirror + 1]*bsds.Directory // the mirror's is nil for single logging
	locks [bsds.Mirror + 1]io.Closer

	state      *bsds.State
	owner      string  // as it was recorded
	agreed     rba.RBA // every copy in service vouches for the log up to here
	relocated  bool    // the directory or its destinations are not where they were
	fork       bool    // it gets a new identity
	disown     bool    // and gives up what is outside it
	buildCopy  bool
	whyRetired string
}

// look reads copy c's directory, under its lock if lock is set.
func (st *site) look(c bsds.Copy, path string, lock bool) error {
	path, err := canonical(st.fs, path)
	if c == bsds.Mirror && path == st.dirs[bsds.Primary].Path {
		return fmt.Errorf("logmgr: option MirrorDir %s is the log's own directory; name another, best on another disk", path)
	}
	if err == nil && lock {
		st.locks[c], err = st.fs.Lock(path)
	}
	switch {
	case errors.Is(err, vfs.ErrLocked):
		return fmt.Errorf("logmgr: %w", err)
	case errors.Is(err, fs.ErrNotExist):
		st.dirs[c] = &bsds.Directory{Path: path}
	case err != nil:
		st.dirs[c] = &bsds.Directory{Path: path, Err: err}
	default:
		st.dirs[c] = bsds.ReadDirectory(st.fs, path)
	}
	if err := st.dirs[c].Err; errors.Is(err, format.ErrVersion) {
		return fmt.Errorf("%w: %s", err, path)
	}
	return nil
}

func (st *site) leave(copies ...bsds.Copy) {
	for _, c := range copies {
		if st.locks[c] != nil {
			_ = st.locks[c].Close()
		}
		st.dirs[c], st.locks[c] = nil, nil
	}
}

// canonical resolves as much of path as exists.
func canonical(fsys vfs.FS, path string) (string, error) {
	path = filepath.Clean(path)
	resolved, err := fsys.Resolve(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		resolved, err = canonical(fsys, parent)
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	return cmp.Or(resolved, path), err
}

// storedPath returns how path is recorded: relative if it is inside dir, so that it moves and is copied with it.
func storedPath(dir, path string) string {
	if rel, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

func fullPath(dir, stored string) string {
	if filepath.IsLocal(stored) {
		return filepath.Join(dir, stored)
	}
	return stored
}

// isCopy reports whether the primary directory shares an outside mirror or archives with an original that is
// still in place.
func (st *site) isCopy(s *bsds.State) bool {
	return s.ReachesOutside() && bsds.HoldsElsewhere(st.fs, s.Owner, st.dirs[bsds.Primary].Path, s)
}

// stored returns a destination, or the path of a folder, as the state keeps it.
func (st *site) stored(name string) (string, error) {
	if format.IsURL(name) {
		return name, nil
	}
	path, err := canonical(st.fs, name)
	return storedPath(st.dirs[bsds.Primary].Path, path), err
}

// newest returns the later of the states of two directories that hold the same log.
func (st *site) newest() *bsds.State {
	p, m := st.dirs[bsds.Primary].State, st.dirs[bsds.Mirror].State
	if m.Sequence > p.Sequence {
		return m
	}
	return p
}

func (st *site) missingDataSets(s *bsds.State) (missing [bsds.Mirror + 1][]bsds.DataSet) {
	for _, c := range s.Copies() {
		for _, d := range s.DataSets {
			if !st.dirs[c].Has(d.Name()) {
				missing[c] = append(missing[c], d)
			}
		}
	}
	return missing
}

// noLog says why the primary directory gives no log.
func (st *site) noLog() error {
	switch p := st.dirs[bsds.Primary]; {
	case p.Err != nil:
		return fmt.Errorf("logmgr: %w", p.Err)
	case p.Has(bsds.RestoreMarker):
		return fmt.Errorf("%w in %s: a restore into it was interrupted; run that again", fault.ErrNoLog, p.Path)
	case p.State == nil && p.HasDataSets():
		return &fault.DamageError{File: p.Path, Cause: "data sets are there, but no valid bootstrap data set; if the log has a mirror, run reclog repair with --mirror", Lost: true}
	default:
		return fmt.Errorf("%w in %s; check the path, or create one with reclog init", fault.ErrNoLog, p.Path)
	}
}

// errOnlyRetired refuses a dual log of which only the retired copy is left.
func errOnlyRetired(retired string, gone *bsds.Directory) error {
	return fmt.Errorf("%w: %s was retired and is out of date, and %s %s", fault.ErrNeedsRepair, retired, gone.Path, gone.Why())
}
