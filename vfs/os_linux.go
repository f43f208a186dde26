package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func openFile(path string, flag int, mode Mode) (*os.File, error) {
	if mode&Durable != 0 {
		flag |= unix.O_DSYNC
	}
	if mode&Direct == 0 {
		return os.OpenFile(path, flag, filePerm)
	}
	f, err := os.OpenFile(path, flag|unix.O_DIRECT, filePerm)
	if !errors.Is(err, unix.EINVAL) {
		return f, err
	}
	if f, err = os.OpenFile(path, flag, filePerm); err == nil {
		dropCache(f)
	}
	return f, err
}

// dropCache is the nearest thing to direct I/O where that is refused: the next reads come from the disk.
func dropCache(f *os.File) { _ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }

func (f *osFile) ReadAt(p []byte, off int64) (int, error) {
	n, err := f.File.ReadAt(p, off)
	if err != nil && f.leaveDirect(err) {
		return f.File.ReadAt(p, off)
	}
	return n, err
}

func (f *osFile) WriteAt(p []byte, off int64) (int, error) {
	n, err := f.File.WriteAt(p, off)
	if err != nil && f.leaveDirect(err) {
		return f.File.WriteAt(p, off)
	}
	if f.mode&(Direct|Durable) == 0 {
		f.wrote(off, int64(n))
	}
	return n, err
}

// leaveDirect turns direct I/O off if err says that the file system, having accepted it at open, refuses
// it now. O_DSYNC stays, so writes are as durable as before.
func (f *osFile) leaveDirect(err error) bool {
	if f.mode&Direct == 0 || !errors.Is(err, unix.EINVAL) {
		return false
	}
	flag, err := unix.FcntlInt(f.Fd(), unix.F_GETFL, 0)
	if err == nil {
		_, err = unix.FcntlInt(f.Fd(), unix.F_SETFL, flag&^unix.O_DIRECT)
	}
	dropCache(f.File)
	return err == nil
}

func (f *osFile) Allocate(size int64) error {
	for {
		switch err := unix.Fallocate(int(f.Fd()), 0, 0, size); {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.EOPNOTSUPP):
			return f.grow(size)
		default:
			return f.pathError("allocate", err)
		}
	}
}

// adviseHugePages covers memory that is yet to be touched, and also what the Go heap has used before, in small pages.
func adviseHugePages(b []byte) {
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE)
	_ = unix.Madvise(b, unix.MADV_COLLAPSE)
}
