package ring

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/vfs"
)

// Files opens the data sets of both copies as they are needed, and keeps them open.
type Files struct {
	fs    vfs.FS
	paths bsds.Paths

	mu   sync.RWMutex
	open map[fileKey]vfs.File // nil once closed
}

type fileKey struct {
	number uint16
	copy   bsds.Copy
	mode   vfs.Mode
}

// NewFiles returns the data sets in these directories.
func NewFiles(fsys vfs.FS, paths bsds.Paths) *Files {
	return &Files{fs: fsys, paths: paths, open: map[fileKey]vfs.File{}}
}

// Path returns where copy c of a data set is.
func (f *Files) Path(c bsds.Copy, d bsds.DataSet) string { return filepath.Join(f.paths[c], d.Name()) }

// Get returns copy c of a data set. The caller does not close it.
func (f *Files) Get(c bsds.Copy, d bsds.DataSet, mode vfs.Mode) (vfs.File, error) {
	key := fileKey{d.Number, c, mode}
	f.mu.RLock()
	file := f.open[key]
	f.mu.RUnlock()
	if file != nil {
		return file, nil
	}
	file, err := f.fs.Open(f.Path(c, d), mode)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open == nil {
		file.Close()
		return nil, fs.ErrClosed
	}
	if other := f.open[key]; other != nil {
		file.Close()
		return other, nil
	}
	f.open[key] = file
	return file, nil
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
	file, err := f.Get(c, d, writing)
	var have int64
	if err == nil {
		have, err = file.Size()
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && have < size {
		return f.Provide(c, size, d)
	}
	return err
}

// forget closes a copy's files, which may have been replaced.
func (f *Files) forget(c bsds.Copy) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for key, file := range f.open {
		if key.copy == c {
			file.Close()
			delete(f.open, key)
		}
	}
}

// Close closes every file. All that was written to them is durable already, so there is no error to report.
func (f *Files) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, file := range f.open {
		file.Close()
	}
	f.open = nil
}
