package sim

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/reclog/internal/format"
	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

// inspect looks at a clone of the disk, since an inspector syncs what it shows, and that would spare the
// next restart its hardest cases.
func (l *life) inspect(check func(*logmgr.Inspector, vfs.FS) error) error {
	disk := l.disk.Clone()
	disk.SetHook(nil)
	in, err := logmgr.Inspect(logDir, logmgr.InspectOptions{FS: disk.FS()})
	if err == nil {
		err = errors.Join(check(in, disk.FS()), in.Close())
	}
	if err == nil || !errors.Is(err, errBroken) && l.saboteur.reported(err) {
		return nil
	}
	return fmt.Errorf("inspector: %w", err)
}

// compare holds an inspector to what a restart would be held to.
func (l *life) compare(in *logmgr.Inspector, _ vfs.FS) error {
	model := l.plain.clone()
	if err := model.restartedWith(retentionOf(in.Map())); err != nil {
		return err
	}
	got, err := collect(in.Records(l.ctx, 0))
	if err != nil {
		return err
	}
	return model.restarted(got)
}

// audit checks a log that has had the time, and the disk, to finish all its work.
func (l *life) audit(in *logmgr.Inspector, fsys vfs.FS) error {
	m := in.Map()
	if err := cmp.Or(l.compare(in, fsys), l.checkCatalogue(m), l.checkNoLitter(fsys, m)); err != nil {
		return err
	}
	if l.damaged && !l.trouble.oneCopy {
		return nil
	}
	for damage, err := range in.Verify(l.ctx) {
		return cmp.Or(err, fmt.Errorf("%w: Verify found that %w", errBroken, damage))
	}
	history, err := collect(in.All(l.ctx, 0))
	history = slices.DeleteFunc(history, func(r logmgr.Record) bool { return r.Type != logmgr.TypePlain })
	end, wrong := l.plain.shown(m.Oldest, history)
	return cmp.Or(err, wrong, l.plain.endsAt(end))
}

func (l *life) checkCatalogue(m logmgr.Map) error {
	want, history := l.options.Archive, int64(0)
	for _, a := range m.Archives {
		if a.Range.End <= m.Bounds.First {
			history += a.Bytes
		}
	}
	switch {
	case len(m.Archives) > want.MaxArchives || history > max(want.HistoryBytes, 0):
		return broken("%d archives remain, with %d bytes of history", len(m.Archives), history)
	case want.On && want.Every > 0 && m.Archived <= l.plain.last():
		return broken("a quiet log is archived only to %v", m.Archived)
	}
	return nil
}

var archiveFolders = []string{logDir + "/archive", mirrorDir + "/archive", firstVault, secondVault}

// checkNoLitter checks that every file in a destination is in the catalogue, or still needed.
func (l *life) checkNoLitter(fsys vfs.FS, m logmgr.Map) error {
	for _, dir := range archiveFolders {
		names, err := fsys.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, name := range names {
			_, r, isArchive := format.ParseArchiveName(name)
			switch {
			case strings.Contains(name, ".owner"): // perhaps of an Open that crashed before it could store the destination
			case !isArchive:
				return broken("the partial file %s remains", path.Join(dir, name))
			case r.End <= min(m.Bounds.First, l.atRest.Archived) && !slices.ContainsFunc(slices.Concat(m.Archives, l.atRest.Archives), func(a logmgr.ArchiveStatus) bool { return a.Name == name }):
				return broken("the expired archive %s remains", path.Join(dir, name))
			}
		}
	}
	return nil
}
