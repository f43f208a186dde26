package ring

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/vfs"
)

// readersMax bounds the descriptors kept open for reading, whatever the size of the ring.
const readersMax = 32

// Files gives access to the data sets of both copies.
type Files struct {
	Only string // if not empty, the path of the one data set that there is

	fs    vfs.FS
	paths bsds.Paths

	mu      sync.RWMutex
	readers map[fileKey]vfs.File // nil once closed
}

type fileKey struct {
	number uint16
	copy   bsds.Copy
}

// NewFiles returns the data sets in these directories.
func NewFiles(fsys vfs.FS, paths bsds.Paths) *Files {
	return &Files{fs: fsys, paths: paths, readers: map[fileKey]vfs.File{}}
}

// Path returns where copy c of a data set is.
func (f *Files) Path(c bsds.Copy, d bsds.DataSet) string {
	return cmp.Or(f.Only, filepath.Join(f.paths[c], d.Name()))
}

// open opens copy c of a data set. For writing it sits out a shortage of descriptors, for up to half a minute,
// since failing would retire a copy that has nothing wrong with it.
func (f *Files) open(c bsds.Copy, d bsds.DataSet, mode vfs.Mode) (vfs.File, error) {
	for tries := 3000; ; tries-- {
		file, err := f.fs.Open(f.Path(c, d), mode)
		if !vfs.IsShortage(err) || mode&vfs.Write == 0 || tries == 0 {
			return file, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Use calls use with copy c of a data set open.
func (f *Files) Use(c bsds.Copy, d bsds.DataSet, mode vfs.Mode, use func(vfs.File) error) error {
	file, err := f.open(c, d, mode)
	if err != nil {
		return err
	}
	return cmp.Or(use(file), file.Close())
}

// ReadCached reads through the page cache, and returns how much it got. It is only a first try: it may come
// up short for no fault of the file's, or return stale bytes.
func (f *Files) ReadCached(c bsds.Copy, d bsds.DataSet, buf []byte, offset int64) int {
	key := fileKey{d.Number, c}
	f.mu.RLock()
	file := f.readers[key]
	f.mu.RUnlock()
	if file == nil {
		if file = f.addReader(key, d); file == nil {
			return 0
		}
	}
	n, _ := file.ReadAt(buf, offset)
	return n
}

func (f *Files) addReader(key fileKey, d bsds.DataSet) vfs.File {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.readers == nil || f.readers[key] != nil {
		return f.readers[key]
	}
	f.trimReaders(readersMax - 1)
	file, err := f.open(key.copy, d, vfs.ReadOnly)
	if err != nil {
		return nil
	}
	f.readers[key] = file
	return file
}

// Provide makes sure, durably, that copy c of each data set exists and has its full size.
func (f *Files) Provide(c bsds.Copy, size int64, dataSets ...bsds.DataSet) error {
	names := make([]string, len(dataSets))
	for i, d := range dataSets {
		names[i] = d.Name()
	}
	return bsds.Provide(f.fs, f.paths[c], size, names...)
}

// ensure is Provide for a data set that is most likely whole already.
func (f *Files) ensure(c bsds.Copy, size int64, d bsds.DataSet) error {
	var have int64
	err := f.Use(c, d, vfs.Write, func(file vfs.File) (err error) {
		have, err = file.Size()
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || err == nil && have < size {
		return f.Provide(c, size, d)
	}
	return err
}

// closeReaders closes the files kept for reading, which may have been replaced.
func (f *Files) closeReaders() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trimReaders(0)
}

// Close closes every file.
func (f *Files) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trimReaders(0)
	f.readers = nil
}

// trimReaders closes all but so many of the files kept for reading.
func (f *Files) trimReaders(keep int) {
	for key, file := range f.readers {
		if len(f.readers) <= keep {
			return
		}
		_ = file.Close()
		delete(f.readers, key)
	}
}
