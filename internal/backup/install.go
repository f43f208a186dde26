package backup

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"example.com/reclog/vfs"
)

// AsideSuffix ends the name of a file that has been replaced.
const AsideSuffix = ".damaged"

const stagedSuffix = ".restoring"

// Install writes the files of a backup into dir, durably. If only is not nil it writes just those named there, and
// sets aside any that exist. The file whose name sorts first is the first to go and the last to come, so a crash never
// leaves it beside a mixture.
func Install(fsys vfs.FS, dir string, extents iter.Seq2[Extent, error], only []string) (err error) {
	files := map[string]vfs.File{}
	defer func() {
		for name, f := range files {
			if _ = f.Close(); err != nil {
				_ = fsys.Remove(filepath.Join(dir, name+stagedSuffix))
			}
		}
	}()
	for e, err := range extents {
		if err == nil && files[e.File] == nil && only != nil && !slices.Contains(only, e.File) {
			continue
		}
		if staged := filepath.Join(dir, e.File+stagedSuffix); err == nil && files[e.File] == nil {
			_ = fsys.Remove(staged)
			var f vfs.File
			if f, err = fsys.Open(staged, vfs.Write|vfs.Create); err == nil {
				files[e.File] = f
			}
		}
		if err == nil && len(e.Data) == 0 {
			err = files[e.File].Allocate(e.Offset)
		} else if err == nil {
			_, err = files[e.File].WriteAt(e.Data, e.Offset)
		}
		if err != nil {
			return err
		}
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		err = cmp.Or(err, files[name].Sync())
	}
	for _, name := range names {
		err = cmp.Or(err, files[name].Close()) // Windows renames no file that is open
	}
	if err != nil {
		return err
	}
	rename := func(from, to string) error {
		err := fsys.Rename(filepath.Join(dir, from), filepath.Join(dir, to))
		if err != nil {
			return err
		}
		return fsys.SyncDir(dir)
	}
	for _, name := range slices.Sorted(slices.Values(only)) {
		if err := rename(name, name+AsideSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, name := range slices.Backward(names) {
		if err := rename(name+stagedSuffix, name); err != nil {
			return err
		}
	}
	return nil
}
