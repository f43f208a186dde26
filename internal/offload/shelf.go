// Package offload copies full data sets to archives, reads them back, and expires them. A [Shelf] is a log's
// archives, wherever they are; an [Offloader] keeps it up to date.
package offload

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sort"
	"sync"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// idleReadersMax bounds the archives kept open between reads.
const idleReadersMax = 4

// A Shelf reads a log's archives. It may be used concurrently.
type Shelf struct {
	fs    vfs.FS
	paths bsds.Paths
	open  archive.Opener

	mu           sync.Mutex
	destinations map[string]archive.Destination
	idle         []*reader
	listed       []bsds.Archive // uncatalogued ones, as last listed; their LRSNs are not known
	closed       bool
}

// NewShelf returns the shelf of the log in these directories. It contacts nothing until it is used.
func NewShelf(fsys vfs.FS, paths bsds.Paths, open archive.Opener) *Shelf {
	return &Shelf{fs: fsys, paths: paths, open: open, destinations: map[string]archive.Destination{}}
}

// Close closes the archives that are open.
func (sh *Shelf) Close() {
	sh.mu.Lock()
	sh.closed = true
	sh.mu.Unlock()
	sh.closeIdle()
}

func (sh *Shelf) closeIdle() {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	for _, rd := range sh.idle {
		rd.close()
	}
	sh.idle = nil
}

func (sh *Shelf) takeIdle(at rba.RBA) *reader {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	i := slices.IndexFunc(sh.idle, func(rd *reader) bool { return rd.index.Range.Contains(at) })
	if i < 0 {
		return nil
	}
	rd := sh.idle[i]
	sh.idle = slices.Delete(sh.idle, i, i+1)
	return rd
}

func (sh *Shelf) putIdle(rd *reader) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if sh.idle = append(sh.idle, rd); len(sh.idle) > idleReadersMax || sh.closed {
		sh.idle[0].close()
		sh.idle = slices.Delete(sh.idle, 0, 1)
	}
}

// Read fills the start of buf with sound blocks from at on, which s must keep, and returns how many bytes.
func (sh *Shelf) Read(ctx context.Context, s *bsds.State, buf []byte, at rba.RBA) (int, error) {
	if rd := sh.takeIdle(at); rd != nil {
		if n, err := sh.readFrom(ctx, s, rd, buf, at); err == nil {
			return n, nil
		}
	}
	a, err := sh.find(ctx, s, at)
	if err != nil {
		return 0, err
	}
	era := s.Era(at)
	places, err := sh.sources(ctx, s, era)
	var lost *fault.DamageError
	for _, p := range places {
		rd, failure := openReader(ctx, p, era.ID, a.Range)
		if failure == nil {
			var n int
			if n, failure = sh.readFrom(ctx, s, rd, buf, at); failure == nil {
				return n, nil
			}
		}
		// What is lost is what every place lacks; and nothing is, while one may only be out of reach.
		if d, ok := errors.AsType[*fault.DamageError](failure); !ok {
			err = cmp.Or(err, failure)
		} else if lost == nil || d.Range.End < lost.Range.End {
			lost = d
		}
	}
	return 0, cmp.Or[error](err, lost)
}

// readFrom takes rd over.
func (sh *Shelf) readFrom(ctx context.Context, s *bsds.State, rd *reader, buf []byte, at rba.RBA) (int, error) {
	blocks, err := rd.from(ctx, at)
	if err == nil {
		if n := copy(buf, blocks[:s.Sound(blocks[:min(len(blocks), len(buf))], at)]); n > 0 {
			sh.putIdle(rd)
			return n, nil
		}
		err = rd.unsound(s, blocks, at)
	}
	rd.close()
	return 0, err
}

// unsound describes the run of blocks at the start of blocks that were damaged before they were archived.
func (rd *reader) unsound(s *bsds.State, blocks []byte, at rba.RBA) error {
	r := rba.Range{Start: at, End: at}
	for rest := blocks; len(rest) > 0 && s.Check(format.BlockAt(rest, 0), r.End) != nil; rest = rest[format.BlockBytes:] {
		r.End += format.BlockBytes
	}
	return rd.damage(r, s.Check(format.BlockAt(blocks, 0), at).Error())
}

// find returns the archive that holds at.
func (sh *Shelf) find(ctx context.Context, s *bsds.State, at rba.RBA) (bsds.Archive, error) {
	archives := s.Archives
	if s.Uncatalogued().Contains(at) {
		var err error
		if archives, err = sh.uncatalogued(ctx, s, at); err != nil {
			return bsds.Archive{}, err
		}
	}
	i, ok := search(archives, at)
	if ok {
		return archives[i], nil
	}
	missing := s.Uncatalogued()
	if i > 0 {
		missing.Start = archives[i-1].Range.End
	}
	if i < len(archives) {
		missing.End = archives[i].Range.Start
	}
	era := s.Era(at)
	name := sh.resolve(era.To, s.Copies())[0].path(format.ArchivePrefix(era.ID) + missing.Start.String() + "-*")
	return bsds.Archive{}, &fault.DamageError{File: name, Range: missing, Cause: "the archive is missing", Lost: true}
}

func search(archives []bsds.Archive, at rba.RBA) (int, bool) {
	i := sort.Search(len(archives), func(i int) bool { return archives[i].Range.End > at })
	return i, i < len(archives) && archives[i].Range.Contains(at)
}

// uncatalogued returns the archives that are found only by name. It lists them again unless at is in one that
// it knows of.
func (sh *Shelf) uncatalogued(ctx context.Context, s *bsds.State, at rba.RBA) ([]bsds.Archive, error) {
	sh.mu.Lock()
	listed := sh.listed
	sh.mu.Unlock()
	if _, ok := search(listed, at); ok {
		return listed, nil
	}
	listed = nil
	var failure error
	for _, era := range eras(s) {
		places, err := sh.sources(ctx, s, era)
		if err != nil {
			return nil, err
		}
		for _, p := range places {
			found, err := list(ctx, p, era.ID)
			if !errors.Is(err, fs.ErrNotExist) {
				failure = cmp.Or(failure, err)
			}
			for _, a := range found {
				if s.Uncatalogued().Contains(a.Range.Start) && s.Era(a.Range.Start).ID == era.ID {
					listed = append(listed, a)
				}
			}
		}
	}
	slices.SortFunc(listed, func(a, b bsds.Archive) int { return cmp.Compare(a.Range.Start, b.Range.Start) })
	listed = slices.CompactFunc(listed, func(a, b bsds.Archive) bool { return a.Range == b.Range })
	if _, ok := search(listed, at); !ok && failure != nil {
		return nil, failure
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.listed = listed
	return listed, nil
}

func eras(s *bsds.State) []bsds.Era { return append(slices.Clone(s.Ancestors), s.CurrentEra()) }

// list returns a log's archives in one place, in order.
func list(ctx context.Context, p place, log format.LogID) (found []bsds.Archive, _ error) {
	objects, err := p.List(ctx, format.ArchivePrefix(log))
	if errors.Is(err, fs.ErrNotExist) && !p.outside { // made with the first archive
		return nil, nil
	}
	for _, o := range objects {
		if _, r, ok := format.ParseArchiveName(o.Name); ok {
			found = append(found, bsds.Archive{Range: r, Bytes: o.Size})
		}
	}
	return found, err
}

// Path returns where the archive that holds at should be.
func (sh *Shelf) Path(s *bsds.State, at rba.RBA) string {
	era := s.Era(at)
	name := format.ArchivePrefix(era.ID) + "*"
	if i, ok := search(s.Archives, at); ok {
		name = format.ArchiveName(era.ID, s.Archives[i].Range)
	}
	return sh.resolve(era.To, s.Copies())[0].path(name)
}
