package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"example.com/reclog/vfs"
)

// Folder returns the destination that keeps each object as a file in dir, which must exist.
func Folder(fsys vfs.FS, dir string) Destination { return &folder{fs: fsys, dir: dir} }

type folder struct {
	fs  vfs.FS
	dir string

	mu   sync.Mutex // makes looking for a name and taking it one step
	live sync.Map   // the parts being written
}

const (
	partSuffix = ".part"
	// pieceBytes is the size of a write. A commit may have to queue behind one.
	pieceBytes = 1 << 20
)

var piecePairs = sync.Pool{New: func() any { return (*[2 * pieceBytes]byte)(vfs.Buffer(2 * pieceBytes)) }}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) Put(ctx context.Context, name string, content io.Reader) (err error) {
	if err := f.removeParts(name); err != nil { // first, since a power cut in a rename may leave both names
		return err
	}
	if err := f.checkAbsent(name); err != nil {
		return err
	}
	part := f.path(name + "." + rand.Text()[:8] + partSuffix)
	f.live.Store(part, nil)
	defer func() {
		if f.live.Delete(part); err != nil {
			_ = f.fs.Remove(part)
		}
	}()
	if err := f.write(ctx, part, content); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := cmp.Or(ctx.Err(), f.checkAbsent(name)); err != nil {
		return err
	}
	if err := f.fs.Rename(part, f.path(name)); err != nil {
		return err
	}
	return f.fs.SyncDir(f.dir)
}

func (f *folder) checkAbsent(name string) error {
	switch _, err := f.fs.Resolve(f.path(name)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	// Whoever is told that it exists will rely on it, and a killed process may not have synced its name.
	return cmp.Or[error](f.fs.SyncDir(f.dir), &fs.PathError{Op: "put", Path: f.path(name), Err: fs.ErrExist})
}

// isAbandoned reports whether a name has this prefix, and is that of a part which nobody is writing.
func (f *folder) isAbandoned(name, prefix string) bool {
	_, live := f.live.Load(f.path(name))
	return !live && strings.HasPrefix(name, prefix) && strings.HasSuffix(name, partSuffix)
}

// removeParts removes what crashes left of attempts to put this name.
func (f *folder) removeParts(name string) error {
	names, err := f.fs.ReadDir(f.dir)
	for _, other := range names {
		if f.isAbandoned(other, name+".") {
			_ = f.fs.Remove(f.path(other))
		}
	}
	return err
}

// write goes past the page cache, which nobody would read the archive from, for all but the last few bytes. It fills
// one piece while the disk takes the other.
func (f *folder) write(ctx context.Context, path string, content io.Reader) error {
	direct, err := f.fs.Open(path, vfs.Write|vfs.Create|vfs.Direct)
	if err != nil {
		return err
	}
	defer direct.Close()
	pair := piecePairs.Get().(*[2 * pieceBytes]byte)
	defer piecePairs.Put(pair)
	out, written := &flushed{File: direct}, make(chan error, 1)
	written <- nil
	for offset := int64(0); ; offset += pieceBytes {
		piece := pair[offset%(2*pieceBytes):][:pieceBytes]
		n, err := fill(ctx, piece, content)
		if err = cmp.Or(<-written, err); err != nil {
			return err
		}
		aligned := n &^ (vfs.Alignment - 1)
		go func() { written <- out.write(piece[:aligned], offset) }()
		if n < pieceBytes {
			if err := <-written; err != nil {
				return err
			}
			return f.finish(path, piece[aligned:n], offset+int64(aligned))
		}
	}
}

// A flushed is a file that leaves little in the disk's cache, since the next commit's flush would have to write all that.
type flushed struct {
	vfs.File
	skip int // pieces to write before the next flush
}

// quickFlush is as long as a flush after every piece may take. A slower disk gets fewer, or they would set its pace.
const quickFlush = 4 * time.Millisecond

func (f *flushed) write(piece []byte, offset int64) error {
	err := writeAt(f, piece, offset)
	if f.skip--; err != nil || f.skip >= 0 || len(piece) < pieceBytes {
		return err
	}
	began := time.Now()
	err = f.Sync()
	f.skip = int(time.Since(began) / quickFlush)
	return err
}

func writeAt(file vfs.File, b []byte, offset int64) (err error) {
	if len(b) > 0 {
		_, err = file.WriteAt(b, offset)
	}
	return err
}

// fill is io.ReadFull, but that only content's own end is no error.
func fill(ctx context.Context, buf []byte, content io.Reader) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = content.Read(buf[n:])
		n += more
	}
	if err == io.EOF {
		err = nil
	}
	return n, cmp.Or(err, ctx.Err())
}

func (f *folder) finish(path string, rest []byte, offset int64) error {
	file, err := f.fs.Open(path, vfs.Write)
	if err != nil {
		return err
	}
	if err = writeAt(file, rest, offset); err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

func (f *folder) Open(ctx context.Context, name string) (Object, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	cached, err := f.fs.Open(f.path(name), vfs.ReadOnly)
	if err != nil {
		return nil, err
	}
	o := &file{cached: cached}
	if o.size, err = cached.Size(); err == nil {
		o.direct, err = f.fs.Open(f.path(name), vfs.Direct)
	}
	if err != nil {
		return nil, errors.Join(err, cached.Close())
	}
	return o, nil
}

func (f *folder) Delete(ctx context.Context, name string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := f.fs.Remove(f.path(name))
	if err == nil { // or a power cut could undo an earlier deletion and not a later one, which a restore would take for a gap
		err = f.fs.SyncDir(f.dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Tidy removes the partial files whose names start with prefix, and makes all deletions durable.
func (f *folder) Tidy(prefix string) error {
	names, err := f.fs.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		if f.isAbandoned(name, prefix) {
			err = cmp.Or(err, f.fs.Remove(f.path(name)))
		}
	}
	return cmp.Or(err, f.fs.SyncDir(f.dir))
}

func (f *folder) List(ctx context.Context, prefix string) (objects []Info, _ error) {
	names, err := f.fs.ReadDir(f.dir)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) || strings.HasSuffix(name, partSuffix) {
			continue
		}
		o, err := f.Open(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		objects = append(objects, Info{Name: name, Size: o.Size()})
		_ = o.Close()
	}
	return objects, nil
}

type file struct {
	cached, direct vfs.File
	size           int64
}

// ReadAt goes past the page cache when the request allows it, as the check of a new archive's does.
func (o *file) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := ctx.Err(); err != nil || len(p) == 0 {
		return err
	}
	from := o.cached
	if vfs.IsAligned(p, offset) {
		from = o.direct
	}
	_, err := from.ReadAt(p, offset)
	return err
}

func (o *file) Size() int64 { return o.size }

func (o *file) Close() error { return errors.Join(o.cached.Close(), o.direct.Close()) }
