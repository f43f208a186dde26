package offload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/vfs"
)

// A place is an open destination.
type place struct {
	archive.Destination
	name    string    // a full path, or a URL
	copy    bsds.Copy // whose default folder it is, if any's
	outside bool
}

// isAnothers reports whether what the place holds of an era is another log's, to be read and no more.
func (p place) isAnothers(era bsds.Era) bool { return p.outside && era.Shared }

func (p place) path(object string) string {
	if _, lone := p.Destination.(loneFile); lone {
		return p.name
	} else if !format.IsURL(p.name) {
		return filepath.Join(p.name, object)
	}
	base, _, _ := strings.Cut(p.name, "?")
	return strings.TrimSuffix(base, "/") + "/" + object
}

// resolve returns the places that destinations stand for, unopened.
func (sh *Shelf) resolve(to bsds.Destinations, copies []bsds.Copy) (places []place) {
	if to[0] == "" {
		for _, c := range copies {
			places = append(places, place{name: filepath.Join(sh.paths[c], bsds.ArchiveFolder), copy: c})
		}
	}
	for _, name := range to {
		if !bsds.IsInside(name) {
			places = append(places, place{name: name, outside: true})
		} else if name != "" {
			places = append(places, place{name: filepath.Join(sh.paths[bsds.Primary], name)})
		}
	}
	return places
}

// Names returns where new archives go.
func (sh *Shelf) Names(s *bsds.State) (names []string) {
	for _, p := range sh.resolve(s.Archiving.To, s.Copies()) {
		names = append(names, p.name)
	}
	return names
}

func (sh *Shelf) openAll(ctx context.Context, places []place) ([]place, error) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for i, p := range places {
		d, ok := sh.destinations[p.name]
		switch {
		case ok:
		case !format.IsURL(p.name):
			d = archive.Folder(sh.fs, p.name)
		default:
			var err error
			if d, err = OpenURL(ctx, sh.open, p.name); err != nil {
				return nil, err
			}
		}
		sh.destinations[p.name], places[i].Destination = d, d
	}
	return places, nil
}

// OpenURL opens a destination that is not a folder. Its errors do not quote the URL, which might hold a secret.
func OpenURL(ctx context.Context, open archive.Opener, url string) (archive.Destination, error) {
	if open == nil {
		scheme, _, _ := strings.Cut(url, ":")
		return nil, fmt.Errorf("logmgr: archives go to a %s: URL, and option Archive.Open is nil; for S3, set it to s3.Open", scheme)
	}
	return open(ctx, url)
}

// homes returns where an era's archives belong.
func (sh *Shelf) homes(ctx context.Context, s *bsds.State, era bsds.Era) ([]place, error) {
	return sh.openAll(ctx, sh.resolve(era.To, s.Copies()))
}

// owned returns those of an era's homes that this log may change.
func (sh *Shelf) owned(ctx context.Context, s *bsds.State, era bsds.Era) ([]place, error) {
	places := slices.DeleteFunc(sh.resolve(era.To, s.Copies()), func(p place) bool { return p.isAnothers(era) })
	return sh.openAll(ctx, places)
}

// sources returns where an era's archives may be found: their homes, those of a retired copy, and the current
// destinations, to which a folder may have been moved.
func (sh *Shelf) sources(ctx context.Context, s *bsds.State, era bsds.Era) ([]place, error) {
	copies := s.Copies()
	if s.Retired != bsds.NoCopy && !era.Shared {
		copies = []bsds.Copy{s.Retired.Other(), s.Retired}
	}
	places := sh.resolve(era.To, copies)
	for _, p := range sh.resolve(s.Archiving.To, copies) {
		if !slices.Contains(places, p) {
			places = append(places, p)
		}
	}
	return sh.openAll(ctx, places)
}

// ErrCopy means that a destination belongs to another directory that holds the same log.
var ErrCopy = fmt.Errorf("%w: it is a copy", fault.ErrNeedsRepair)

// Prepare checks that the destinations can be opened. If claim is set, it also makes any outside folder, and marks
// each outside destination as this directory's.
func (sh *Shelf) Prepare(ctx context.Context, s *bsds.State, claim bool) error {
	places, err := sh.homes(ctx, s, s.CurrentEra())
	for _, p := range places {
		if err != nil || !claim || !p.outside {
			continue
		}
		if !format.IsURL(p.name) { // even if it is there: an earlier attempt may not have made it durable
			err = vfs.MkdirAll(sh.fs, p.name)
		}
		if err == nil {
			err = sh.claim(ctx, s, p)
		}
		if err != nil && !errors.Is(err, ErrCopy) {
			err = fmt.Errorf("logmgr: archive destination: %w", err)
		}
	}
	return err
}

// claim follows a log that has moved, and refuses one that is a copy of a log still in place.
func (sh *Shelf) claim(ctx context.Context, s *bsds.State, p place) error {
	name := s.ID.String() + ".owner"
	marker, err := p.Open(ctx, name)
	if err == nil {
		defer marker.Close()
		owner := make([]byte, min(marker.Size(), 1<<15))
		if err := marker.ReadAt(ctx, owner, 0); err != nil || string(owner) == s.Owner {
			return err
		}
		if bsds.HoldsElsewhere(sh.fs, string(owner), s.Owner, s) {
			return fmt.Errorf("%w of the log in %s, which archives to %s; to make it a log of its own, run reclog repair", ErrCopy, owner, p.name)
		}
		err = p.Delete(ctx, name)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.Put(ctx, name, bytes.NewReader([]byte(s.Owner)))
}

// provide makes a folder inside the log. One outside is made only when it is named, since it may be on a disk
// that is not mounted.
func (sh *Shelf) provide(p place) error {
	if p.outside {
		return nil
	}
	return vfs.MkdirAll(sh.fs, p.name)
}
