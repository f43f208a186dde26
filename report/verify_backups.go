package report

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"example.com/reclog/archive"
	"example.com/reclog/internal/backup"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/offload"
	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

// verifyBackups reads each backup through, in each of the log's destinations.
func (p *printer) verifyBackups(ctx context.Context, m logmgr.Map, open archive.Opener) error {
	sound, damage := map[string]bool{}, map[string][]*logmgr.DamageError{}
	for _, place := range m.Destinations {
		dest, names, err := findBackups(ctx, m, place, open)
		if err != nil {
			return err
		}
		for _, name := range names {
			switch err := checkBackup(ctx, dest, name); {
			case errors.Is(err, backup.ErrDamaged), errors.Is(err, fs.ErrNotExist):
				damage[name] = append(damage[name], &logmgr.DamageError{File: place + "/" + name, Cause: "the backup is damaged or missing, so take another"})
			case err != nil:
				return err
			default:
				sound[name] = true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(damage)) {
		for _, d := range damage[name] {
			d.Lost = !sound[name]
			if err := p.damage(d); err != nil {
				return err
			}
		}
	}
	return nil
}

// findBackups returns the backups that a destination should have. A log's lie beside the archives that they end in, which
// may be in an earlier destination. Archives by themselves have no list, so theirs are those that are there.
func findBackups(ctx context.Context, m logmgr.Map, place string, open archive.Opener) (dest archive.Destination, names []string, err error) {
	if !format.IsURL(place) {
		dest = archive.Folder(vfs.OS{}, place)
	} else if dest, err = offload.OpenURL(ctx, open, place); err != nil {
		return nil, nil, err
	}
	objects, err := dest.List(ctx, "")
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // the archives that a lost folder held are reported
		return nil, nil, err
	}
	for _, o := range objects {
		if id, _, ok := format.ParseBackupName(o.Name); ok && m.State == detached && id.String() == m.ID {
			names = append(names, o.Name)
		} else if id, r, ok := format.ParseArchiveName(o.Name); ok {
			for _, b := range m.Backups {
				if r.Contains(b.RBA-1) && b.Name == format.BackupName(id, b.RBA) {
					names = append(names, b.Name)
				}
			}
		}
	}
	return dest, names, nil
}

func checkBackup(ctx context.Context, dest archive.Destination, name string) error {
	object, err := dest.Open(ctx, name)
	if err != nil {
		return err
	}
	defer object.Close()
	r, err := backup.NewReader(bufio.NewReaderSize(io.NewSectionReader(objectReader{ctx, object}, 0, object.Size()), 4<<20))
	if err != nil {
		return err
	} else if r.Name != name {
		return backup.ErrDamaged
	}
	return r.Check()
}

type objectReader struct {
	ctx    context.Context
	object archive.Object
}

func (o objectReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := o.object.ReadAt(o.ctx, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}
