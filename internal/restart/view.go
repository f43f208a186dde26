package restart

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"syscall"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/offload"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A View is a log as seen from outside: it takes no lock and changes nothing, and a writer may be running.
type View struct {
	Source *scan.Source
	Paths  bsds.Paths
	Fixed  bool // it is of archives, or of one file, and has no bootstrap data set

	fs            vfs.FS
	amongArchives bool               // it is of a whole destination
	unusable      *fault.DamageError // a copy that should be in service and is not
	without       bsds.Copy
	state         atomic.Pointer[bsds.State]
}

// Look returns a view of a log: by either of its directories, by the folder or URL of its archives, or by one of its
// files. In a destination that several logs share, log names one.
func Look(ctx context.Context, fsys vfs.FS, events event.Log, dir string, open archive.Opener, log format.LogID) (*View, error) {
	if format.IsURL(dir) {
		return LookAtArchives(ctx, fsys, dir, open, log)
	}
	st := &site{fs: fsys}
	if err := st.look(bsds.Primary, dir, false); err != nil {
		return nil, err
	}
	given := st.dirs[bsds.Primary]
	switch {
	case given.Has(bsds.RestoreMarker):
		return nil, st.noLog()
	case given.HasLog():
	case errors.Is(given.Err, syscall.ENOTDIR):
		return lookAtFile(ctx, fsys, given.Path)
	case slices.ContainsFunc(given.Names, func(name string) bool { _, _, ok := format.ParseArchiveName(name); return ok }):
		return LookAtArchives(ctx, fsys, dir, open, log)
	default:
		return nil, st.noLog()
	}
	v, s, c := &View{fs: fsys}, given.State, given.Copy
	v.Paths[c], v.Paths[c.Other()] = given.Path, s.Owner
	if c == bsds.Primary {
		v.Paths[bsds.Mirror] = fullPath(given.Path, s.Mirror)
	}
	if s.Mirror != "" {
		other := bsds.ReadDirectory(fsys, v.Paths[c.Other()])
		switch same := other.Holds(s, c.Other()); {
		case c == bsds.Primary && !bsds.IsInside(s.Mirror) && (st.isCopy(s) || same && st.isCopy(other.State)):
			v.without = bsds.Mirror
		case !same && s.Retired == c:
			return nil, errOnlyRetired(dir, other)
		case !same:
			v.without, v.unusable = c.Other(), &fault.DamageError{File: other.Path, Cause: "the directory " + other.Why()}
			events.Say(event.CopyUnread, slog.String("dir", other.Path), slog.String("cause", "it "+other.Why()))
		}
	}
	v.state.Store(s)
	v.Refresh()
	v.Source = &scan.Source{Catalog: v, Files: ring.NewFiles(fsys, v.Paths), Shelf: offload.NewShelf(fsys, v.Paths, open)}
	return v, nil
}

// State implements [scan.Catalog].
func (v *View) State() *bsds.State { return v.state.Load() }

// Refresh implements [scan.Catalog].
func (v *View) Refresh() {
	s := v.State()
	for _, d := range v.directories() {
		if d.State != nil && d.State.SameLog(s) && d.State.Sequence > s.Sequence {
			s = d.State
		}
	}
	if v.without != bsds.NoCopy {
		s = s.Clone()
		s.Retired = v.without
	}
	v.state.Store(s)
}

func (v *View) directories() (dirs []*bsds.Directory) {
	for _, c := range []bsds.Copy{bsds.Primary, bsds.Mirror} {
		if !v.Fixed && c != v.without && (c == bsds.Primary || v.State().Mirror != "") {
			dirs = append(dirs, bsds.ReadDirectory(v.fs, v.Paths[c]))
		}
	}
	return dirs
}

// End returns where the log ends now. All before it is durable, so that no crash takes back what was shown.
func (v *View) End() (End, error) { return v.endFrom(v.State().Durable, proofReachBytes) }

// Grown is End for a follower, which has seen the log end here before.
func (v *View) Grown(from rba.RBA) (End, error) {
	v.Refresh()
	return v.endFrom(max(from, v.State().Durable), format.BlockBytes*16)
}

func (v *View) endFrom(from, reach rba.RBA) (End, error) {
	s := v.State()
	end, err := findEnd(v.Source, from, reach)
	for _, c := range s.Copies() {
		_ = flush(v.Source.Files, s, c, vfs.ReadOnly) // read-only media refuse, and have nothing to lose
	}
	if errors.Is(err, fault.ErrCorrupt) { // let the reader meet it, after all that can be read
		end.RBA, err = end.RBA+format.BlockBytes, nil
	}
	return end, err
}

// Backups returns the backups that there should be. Archives by themselves have no list, so theirs are those that lie
// among them.
func (v *View) Backups(ctx context.Context) ([]bsds.Backup, error) {
	if !v.amongArchives {
		return v.State().StoredBackups(), nil
	}
	return v.Source.Shelf.Backups(ctx, v.State())
}

// Damage returns what is wrong with the log's directories and files, blocks aside.
func (v *View) Damage() []*fault.DamageError {
	if v.Fixed {
		return nil
	}
	found := v.fileDamage()
	// A slot that a writer is in the middle of looks damaged, but not again and again.
	for range 3 {
		if len(found) == 0 {
			break
		}
		again := v.fileDamage()
		found = slices.DeleteFunc(found, func(d *fault.DamageError) bool {
			return !slices.ContainsFunc(again, func(o *fault.DamageError) bool { return *o == *d })
		})
	}
	s := v.State()
	if v.unusable != nil {
		found = append(found, v.unusable)
	} else if s.Retired != v.without {
		found = append(found, &fault.DamageError{File: v.Paths[s.Retired], Cause: "the copy is retired"})
	}
	return found
}

func (v *View) fileDamage() (found []*fault.DamageError) {
	s := v.State()
	for _, c := range s.Copies() {
		dir := bsds.ReadDirectory(v.fs, v.Paths[c])
		found = append(found, dir.SlotDamage()...)
		if dir.State != nil && dir.State.Sequence+1 < s.Sequence {
			found = append(found, &fault.DamageError{File: dir.Path, Cause: "the copy is out of date"})
		}
		for _, d := range s.DataSets {
			if !dir.Has(d.Name()) && (d.Range.Empty() || d.Range.Start >= s.Durable) { // else its blocks tell
				found = append(found, &fault.DamageError{File: v.Source.Files.Path(c, d), Cause: "the file is missing"})
			}
		}
	}
	return found
}
