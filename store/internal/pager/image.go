package pager

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/bits"
	"slices"

	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// The first two pages of each page set are set aside, and those of page set 0 each start with the root.
const (
	rootPages = 2
	rootBytes = vfs.Alignment
	version   = 1
)

var rootMagic = [8]byte([]byte("reclogPS"))

// A root is stored as it stands here, followed by its checksum.
type root struct {
	Magic      [8]byte
	Version    uint32
	Generation uint32
	ID         uint64
	AsOf       rba.LRSN
	Directory  Ref
	Length     uint64
}

func (r *root) encode() []byte {
	b := vfs.Buffer(rootBytes)
	n, _ := binary.Encode(b, le, r)
	le.PutUint32(b[n:], checksum(b[:n]))
	return b
}

func decodeRoot(b []byte) (r root, ok bool) {
	n, err := binary.Decode(b, le, &r)
	return r, err == nil && r.Magic == rootMagic && le.Uint32(b[n:]) == checksum(b[:n])
}

// writeRoot writes both slots, one at a time, starting with this one.
func (p *Pager) writeRoot(r *root, first int) error {
	f, err := p.fs.Open(p.Sets[0].path, vfs.Write|vfs.Direct|vfs.Durable)
	if err != nil {
		return err
	}
	for _, slot := range []int{first, 1 - first} {
		if err == nil {
			_, err = f.WriteAt(r.encode(), int64(slot)*PageBytes)
		}
	}
	return cmp.Or(err, f.Close())
}

// readRoot returns the newer of the sound roots, if there is one, having made both slots hold it durably.
func (p *Pager) readRoot() (*root, error) {
	f, err := p.fs.Open(p.Sets[0].path, vfs.Write|vfs.Direct)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if err := f.Sync(); err != nil {
		return nil, err
	}
	var newest *root
	slots, worse := [2][]byte{vfs.Buffer(rootBytes), vfs.Buffer(rootBytes)}, 0
	for i, b := range slots {
		if _, err := f.ReadAt(b, int64(i)*PageBytes); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if r, ok := decodeRoot(b); ok && (newest == nil || r.Generation > newest.Generation) {
			newest, worse = &r, 1-i
		}
	}
	switch {
	case newest == nil:
		return nil, p.Sets[0].damage(0, "neither root is sound")
	case newest.Version != version:
		return nil, fmt.Errorf("store: %s has format version %d, and this reclog reads version %d", p.Sets[0].path, newest.Version, version)
	case !bytes.Equal(slots[0], slots[1]):
		return newest, p.writeRoot(newest, worse)
	}
	return newest, nil
}

// ErrNoImage means that page set 0 is missing or has no root. Only the log can tell whether it ever had one.
var ErrNoImage = errors.New("no image of the store")

// Load takes up the saved image, and returns what was given to the Snapshot that made it.
func (p *Pager) Load() (asOf rba.LRSN, catalog []byte, _ error) {
	r, err := p.readRoot()
	if _, damaged := errors.AsType[*DamageError](err); damaged || errors.Is(err, fs.ErrNotExist) {
		return 0, nil, fmt.Errorf("%w: %w", ErrNoImage, err)
	} else if err != nil {
		return 0, nil, err
	}
	// A crash may have left pages of the two generations after the image's.
	p.id, p.generation = r.ID, r.Generation+3
	zero := p.Sets[0]
	if err := zero.open(); err != nil {
		return 0, nil, err
	}
	if size, err := zero.file.Size(); err != nil {
		return 0, nil, err
	} else if r.Length > uint64(size) {
		return 0, nil, zero.damage(r.Directory.number(), "the file is too short")
	}
	var directory []byte
	_, err = zero.walkChain(r.Directory, BlobPages(int(r.Length)), nil, func(r Ref, data []byte) {
		p.directory, directory = append(p.directory, r), append(directory, data...)
	})
	if err == nil {
		catalog, err = p.decodeDirectory(directory[:r.Length])
	}
	p.saved = p.describe(r)
	return r.AsOf, catalog, err
}

func (s *Set) open() (err error) {
	if s.file == nil {
		if s.file, err = s.pager.fs.Open(s.path, vfs.Write); errors.Is(err, fs.ErrNotExist) {
			return s.damage(0, "the file is missing")
		}
	}
	return err
}

// The directory lists the pools' sizes and then the page sets, each with its unused pages; the catalog follows.
type setHeader struct {
	Defined bool
	Pool    uint8
	Pages   uint32
	Sum     uint64 // of the generations of the pages in use
}

type directoryHeader struct {
	PoolPages [SetsMax]uint32
	Sets      [SetsMax]setHeader
}

func bitmapWords(pages int) int { return (pages + 63) / 64 }

func (p *Pager) appendDirectory(b, catalog []byte) []byte {
	var h directoryHeader
	for id, pool := range p.Pools {
		if pool != nil {
			h.PoolPages[id] = uint32(pool.limit)
		}
	}
	for s := range p.eachSet {
		h.Sets[s.ID] = setHeader{true, uint8(slices.Index(p.Pools[:], s.Pool)), uint32(s.Pages()), s.generations}
	}
	b, _ = binary.Append(b, le, &h)
	for s := range p.eachSet {
		b, _ = binary.Append(b, le, s.unused(s.Pages()).words)
	}
	return append(b, catalog...)
}

func (p *Pager) decodeDirectory(b []byte) (catalog []byte, _ error) {
	var h directoryHeader
	n, err := binary.Decode(b, le, &h)
	for id, pages := range h.PoolPages {
		if pages > 0 {
			p.Pool(id).limit = int(pages)
		}
	}
	for id, sh := range h.Sets {
		b = b[n:]
		if n = 8 * bitmapWords(int(sh.Pages)); err != nil || sh.Pool >= SetsMax || n > len(b) || !withinSet(b[:n], sh.Pages) {
			return nil, p.Sets[0].damage(0, "the directory is malformed")
		}
		if !sh.Defined {
			continue
		}
		s := p.Define(id, int(sh.Pool))
		s.frames, s.free.words, s.generations = make([]*frame, sh.Pages), make([]uint64, n/8), sh.Sum
		for i := range s.free.words {
			s.free.words[i] = le.Uint64(b[8*i:])
			s.free.count += bits.OnesCount64(s.free.words[i])
		}
		if sh.Pages > 0 {
			if err := s.open(); err != nil {
				return nil, err
			}
		}
	}
	return b[n:], nil
}

// withinSet reports whether a stored bitmap has no page that is a root's, or beyond the end.
func withinSet(bitmap []byte, pages uint32) bool {
	return len(bitmap) == 0 || bitmap[0]&(1<<rootPages-1) == 0 && le.Uint64(bitmap[len(bitmap)-8:])>>((pages-1)%64+1) == 0
}

// DirectoryPages bounds the pages of page set 0 that the next snapshot needs, unless the catalog grows a lot.
func (p *Pager) DirectoryPages() int { return len(p.directory) + len(p.directory)/4 + 2 }
