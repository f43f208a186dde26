// Package vfs is the seam between reclog and the file system. [OS] is the real one; package crashfs has
// one in memory whose power can be cut.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"syscall"
	"unsafe"
)

// An FS is a file system. Its methods, and those of its files, may be called concurrently. Errors wrap
// [fs.ErrNotExist] and [fs.ErrExist] where package os would.
//
// A change to a directory (a file or directory made, renamed or removed) is durable once SyncDir returns.
type FS interface {
	// Open opens a file. One that it creates is private to its owner.
	Open(path string, mode Mode) (File, error)
	// Mkdir makes one directory, private to its owner.
	Mkdir(path string) error
	// ReadDir returns the names in a directory, sorted.
	ReadDir(path string) ([]string, error)
	// Remove deletes a file or an empty directory.
	Remove(path string) error
	// Rename moves a file within its directory, atomically, replacing any file of the new name.
	Rename(from, to string) error
	// SyncDir makes the names in a directory durable.
	SyncDir(path string) error
	// Lock takes a directory's writer lock, or fails at once with ErrLocked. The lock ends with the process.
	Lock(dir string) (io.Closer, error)
	// Resolve returns the absolute path, free of symbolic links, of something that exists.
	Resolve(path string) (string, error)
}

// A File is an open file. Its contents and size are durable once Sync returns.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Sync makes all that was written to the file durable. After it has failed, that data may be gone even
	// though reads still return it, and a later Sync proves nothing about it.
	Sync() error
	// Allocate reserves disk space for the first size bytes, growing the file with zeros if it is shorter.
	Allocate(size int64) error
	// Size returns the file's length.
	Size() (int64, error)
	// CheckInPlace returns an error if the path that the file was opened by no longer leads to it.
	CheckInPlace() error
}

// A Mode says how to open a file. Modes combine with |.
type Mode uint8

// ReadOnly opens a file that exists for reading, through the page cache.
const ReadOnly Mode = 0

const (
	// Write allows writing too.
	Write Mode = 1 << iota
	// Create makes the file if it is missing. It needs Write.
	Create
	// Direct goes past the page cache, as far as the system allows. Offsets, lengths and buffers must be
	// multiples of Alignment.
	Direct
	// Durable makes each WriteAt durable before it returns.
	Durable
)

// Alignment is what Direct I/O needs of offsets, lengths and buffer addresses.
const Alignment = 4096

// ErrLocked means that another writer, in this process or another, has the directory.
var ErrLocked = errors.New("in use by another writer")

// ErrReplaced means that a file's name has been given to another file.
var ErrReplaced = errors.New("the file was replaced while it was open")

// IsShortage reports whether err says that the process or the system is short of descriptors or memory. That
// is no fault of the disk's, and may pass.
func IsShortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM)
}

// Buffer returns size zero bytes that suit Direct I/O. Where the system has huge pages, a large buffer is
// put on them: the device then gets one segment instead of hundreds, and a 1 MiB write can take half the time.
func Buffer(size int) []byte {
	const hugePage = 2 << 20
	if size < hugePage {
		return aligned(size, Alignment)
	}
	alignment := hugePage
	if size%hugePage != 0 { // its ends could not both be on one, so it is not worth the memory that aligning takes
		alignment = Alignment
	}
	b := aligned(size, alignment)
	adviseHugePages(b)
	return b
}

// IsAligned reports whether Direct I/O can take this buffer and offset.
func IsAligned(b []byte, offset int64) bool {
	return (uintptr(unsafe.Pointer(unsafe.SliceData(b)))|uintptr(len(b))|uintptr(offset))%Alignment == 0
}

func aligned(size, alignment int) []byte {
	b := make([]byte, size+alignment)
	skip := int(-uintptr(unsafe.Pointer(&b[0])) & uintptr(alignment-1))
	return b[skip : skip+size : skip+size]
}

// MkdirAll makes a directory and any missing parents, durably.
func MkdirAll(fsys FS, path string) error {
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	if _, err := fsys.Resolve(path); err != nil {
		if parent != path {
			if err := MkdirAll(fsys, parent); err != nil {
				return err
			}
		}
		if err := fsys.Mkdir(path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	// A process that was killed may have made the directory and not synced its parent. One that we may not
	// read is not of our making.
	if err := fsys.SyncDir(parent); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}
