package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

func openFile(path string, flag int, mode Mode) (*os.File, error) {
	f, err := os.OpenFile(path, flag, filePerm)
	if err == nil && mode&Direct != 0 {
		_, _ = unix.FcntlInt(f.Fd(), unix.F_NOCACHE, 1)
	}
	return f, err
}

func (f *osFile) Allocate(size int64) error {
	have, err := f.Size()
	if err != nil || have >= size {
		return err
	}
	store := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: size - have}
	if err := unix.FcntlFstore(f.Fd(), unix.F_PREALLOCATE, &store); IsFull(err) {
		return f.pathError("allocate", err)
	}
	return f.grow(size)
}
