package main

import (
	"io/fs"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"example.com/reclog/vfs"
)

type fault int32

const (
	healthy fault = iota
	failingMirror
	fullDisk
	archiveOutage
)

func (f fault) String() string {
	return [...]string{"no fault", "a failing mirror", "a full disk", "an archive outage"}[f]
}

// A faultyDisk is the real file system, with one fault at a time.
type faultyDisk struct {
	vfs.OS
	mirror, archive string
	fault           atomic.Int32
	refused         atomic.Int64
}

func newFaultyDisk(dir string) *faultyDisk {
	return &faultyDisk{mirror: filepath.Join(dir, "mirror"), archive: filepath.Join(dir, "archive")}
}

// do runs an operation on a path, unless the fault refuses it.
func (d *faultyDisk) do(path string, needsRoom bool, op func() error) error {
	errno := syscall.EIO
	switch f := fault(d.fault.Load()); {
	case f == failingMirror && strings.HasPrefix(path, d.mirror):
	case f == archiveOutage && strings.HasPrefix(path, d.archive):
	case f == fullDisk && needsRoom:
		errno = syscall.ENOSPC
	default:
		return op()
	}
	d.refused.Add(1)
	return &fs.PathError{Op: "use", Path: path, Err: errno}
}

func (d *faultyDisk) Open(path string, mode vfs.Mode) (vfs.File, error) {
	f := &faultyFile{disk: d, path: path}
	if err := d.do(path, false, func() (err error) { f.File, err = d.OS.Open(path, mode); return err }); err != nil {
		return nil, err
	}
	return f, nil
}

func (d *faultyDisk) ReadDir(path string) (names []string, err error) {
	err = d.do(path, false, func() error { names, err = d.OS.ReadDir(path); return err })
	return names, err
}

func (d *faultyDisk) Remove(path string) error {
	return d.do(path, false, func() error { return d.OS.Remove(path) })
}

func (d *faultyDisk) Rename(from, to string) error {
	return d.do(to, false, func() error { return d.OS.Rename(from, to) })
}

func (d *faultyDisk) SyncDir(path string) error {
	return d.do(path, false, func() error { return d.OS.SyncDir(path) })
}

type faultyFile struct {
	vfs.File
	disk *faultyDisk
	path string
}

// outgrows reports whether reaching this length takes room that a full disk has not got.
func (f *faultyFile) outgrows(length int64) bool {
	size, err := f.Size()
	return err == nil && length > size
}

func (f *faultyFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.do(f.path, false, func() error { n, err = f.File.ReadAt(p, offset); return err })
	return n, err
}

func (f *faultyFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.do(f.path, f.outgrows(offset+int64(len(p))), func() error { n, err = f.File.WriteAt(p, offset); return err })
	return n, err
}

func (f *faultyFile) Allocate(size int64) error {
	return f.disk.do(f.path, f.outgrows(size), func() error { return f.File.Allocate(size) })
}

func (f *faultyFile) Sync() error { return f.disk.do(f.path, false, f.File.Sync) }
