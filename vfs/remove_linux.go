package vfs

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// removeFile frees a large file's space a piece at a time. A disk that is told to discard it all at once serves no commit
// meanwhile.
func removeFile(path string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.Remove(path)
	}
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	if err := os.Remove(path); err != nil {
		return err
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Size <= pieceBytes || stat.Nlink > 0 || !onlyOpener(fd) {
		return nil //nolint:nilerr // closing frees it
	}
	// Sync first: a power cut must not bring back the name of half a file. The caller's own sync would not see this one's failure.
	if err := (OS{}).SyncDir(filepath.Dir(path)); err != nil {
		return err
	}
	for size := stat.Size - pieceBytes; size > 0 && unix.Ftruncate(fd, size) == nil; {
		size -= pieceBytes
	}
	return nil
}

// onlyOpener reports whether nobody else, such as a program that is copying the file, has it open.
func onlyOpener(fd int) bool {
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		return false
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	return err == nil
}
