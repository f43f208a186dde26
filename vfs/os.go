package vfs

import (
	"os"
	"path/filepath"
	"slices"
)

// OS is the operating system's file system.
type OS struct{}

// Open implements [FS].
func (OS) Open(path string, mode Mode) (File, error) {
	flag := os.O_RDONLY
	if mode&Write != 0 {
		flag = os.O_RDWR
	}
	if mode&Create != 0 {
		flag |= os.O_CREATE
	}
	f, err := openFile(path, flag, mode)
	if err != nil {
		return nil, err
	}
	return &osFile{File: f, mode: mode}, nil
}

// Mkdir implements [FS].
func (OS) Mkdir(path string) error { return os.Mkdir(path, 0o700) }

// ReadDir implements [FS].
func (OS) ReadDir(path string) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// Remove implements [FS].
func (OS) Remove(path string) error { return removeFile(path) }

// Rename implements [FS].
func (OS) Rename(from, to string) error { return os.Rename(from, to) }

// Resolve implements [FS].
func (OS) Resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

const filePerm = 0o600

type osFile struct {
	*os.File
	mode Mode
	backlog
}

func (f *osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f *osFile) CheckInPlace() error {
	open, err := f.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(f.Name())
	if err == nil && !os.SameFile(open, named) {
		return f.pathError("stat", ErrReplaced)
	}
	return err
}

// grow extends the file to size, and never shortens it.
func (f *osFile) grow(size int64) error {
	if have, err := f.Size(); err != nil || have >= size {
		return err
	}
	return f.Truncate(size)
}

func (f *osFile) pathError(op string, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: op, Path: f.Name(), Err: err}
}
