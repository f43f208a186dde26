package vfs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/windows"
)

func openFile(path string, flag int, _ Mode) (*os.File, error) {
	return os.OpenFile(path, flag, filePerm)
}

// Allocate sets the length, for which NTFS reserves the space.
func (f *osFile) Allocate(size int64) error { return f.grow(size) }

// SyncDir implements [FS].
func (OS) SyncDir(path string) error {
	dir, err := os.OpenFile(path, os.O_RDWR|windows.O_FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// Lock implements [FS]. Windows cannot lock a directory, so it opens the hidden file .lock unshared, to be
// deleted when its handle closes.
func (OS) Lock(dir string) (io.Closer, error) {
	path := filepath.Join(dir, ".lock")
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	h, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS,
		windows.FILE_ATTRIBUTE_HIDDEN|windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		err = ErrLocked
	}
	if err != nil {
		return nil, &os.PathError{Op: "lock", Path: dir, Err: err}
	}
	return os.NewFile(uintptr(h), path), nil
}

// IsFull reports whether err says that the disk is full.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) ||
		errors.Is(err, syscall.ENOSPC)
}
