package restart

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/vfs"
)

// CheckRestorable returns an error unless dir is missing, vacant, or left by an interrupted restore, and the archives
// to restore from are outside it.
func CheckRestorable(fsys vfs.FS, from, dir string) error {
	d := bsds.ReadDirectory(fsys, dir)
	from, _ = canonical(fsys, from)
	dir, _ = canonical(fsys, dir)
	switch marked := d.Has(bsds.RestoreMarker); {
	case !marked && (d.HasLog() || d.HasDataSets()):
		return fmt.Errorf("%w in %s; name an empty or new directory", fault.ErrExists, d.Path)
	case !marked:
		return d.CheckVacant()
	case filepath.IsLocal(storedPath(dir, from)):
		return fmt.Errorf("logmgr: %s is part of an interrupted restore; restore from the original archives", from)
	}
	return d.Err
}

// Claim empties a directory for a restore, and runs work, to which alone it seems unlocked and unmarked. Unless work
// succeeds the mark stays, and nothing else opens the directory.
func Claim(fsys vfs.FS, from, dir string, work func(vfs.FS) error) error {
	if err := vfs.MkdirAll(fsys, dir); err != nil {
		return fmt.Errorf("logmgr: %w", err)
	}
	lock, err := fsys.Lock(dir)
	if err != nil {
		return fmt.Errorf("logmgr: %w", err)
	}
	defer lock.Close()
	if err := CheckRestorable(fsys, from, dir); err != nil {
		return err
	} else if err := bsds.Provide(fsys, dir, 1, bsds.RestoreMarker); err != nil {
		return fmt.Errorf("logmgr: %w", err)
	} else if err := empty(fsys, dir); err != nil {
		return fmt.Errorf("logmgr: %w", err)
	} else if err := work(claimed{fsys}); err != nil {
		return err
	}
	return cmp.Or(fsys.Remove(filepath.Join(dir, bsds.RestoreMarker)), fsys.SyncDir(dir))
}

// empty removes what an interrupted restore left.
func empty(fsys vfs.FS, dir string) error {
	for _, folder := range []string{filepath.Join(dir, bsds.ArchiveFolder), dir} {
		names, err := fsys.ReadDir(folder)
		for _, name := range names {
			if folder != dir || name != bsds.RestoreMarker && !bsds.IsClutter(name) {
				err = cmp.Or(err, fsys.Remove(filepath.Join(folder, name)))
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return fsys.SyncDir(dir)
}

// claimed is the file system as a restore sees it. The log that it makes has one directory, whose lock it holds.
type claimed struct{ vfs.FS }

func (claimed) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (c claimed) ReadDir(path string) ([]string, error) {
	names, err := c.FS.ReadDir(path)
	return slices.DeleteFunc(names, func(name string) bool { return name == bsds.RestoreMarker }), err
}
