package restart

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/offload"
	"example.com/reclog/vfs"
)

// HandOn puts the archives that Run copied in each of these destinations that is not the old log's, and reports whether
// there is one. The new log never deletes them there, for they bear the name of a log that may still be running.
func (r *Restore) HandOn(ctx context.Context, cfg Config, destinations []string) (fresh bool, _ error) {
	for _, name := range destinations {
		to, err := destination(ctx, cfg, name)
		if err != nil {
			return false, err
		}
		last, err := to.List(ctx, r.lastArchive)
		if err == nil && len(last) == 0 {
			fresh, err = true, r.putAll(ctx, archive.Folder(cfg.FS, filepath.Join(cfg.Dir, bsds.ArchiveFolder)), to)
		}
		if err != nil {
			return false, fmt.Errorf("logmgr: copy the archives to their new destination: %w", err)
		}
	}
	return fresh, nil
}

func destination(ctx context.Context, cfg Config, name string) (archive.Destination, error) {
	if format.IsURL(name) {
		return offload.OpenURL(ctx, cfg.OpenArchive, name)
	}
	return archive.Folder(cfg.FS, name), vfs.MkdirAll(cfg.FS, name) // one inside the log is not there yet
}

func (r *Restore) putAll(ctx context.Context, from, to archive.Destination) error {
	objects, err := from.List(ctx, "")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for i, o := range objects {
		r.Progress("filling the new destination", int64(i), int64(len(objects)))
		if err := offload.CopyObject(ctx, from, to, o.Name); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
