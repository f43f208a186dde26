//go:build !linux

package vfs

import "os"

// WriteAt syncs through package os, which uses F_FULLFSYNC on macOS and FlushFileBuffers on Windows.
// O_DSYNC would leave the data in a Mac's drive cache.
func (f *osFile) WriteAt(p []byte, off int64) (int, error) {
	n, err := f.File.WriteAt(p, off)
	if err == nil && f.mode&Durable != 0 {
		err = f.Sync()
	}
	return n, err
}

func adviseHugePages([]byte) {}

func removeFile(path string) error { return os.Remove(path) }

// Only Linux can write part of the page cache, and so keeps a backlog.
type backlog struct{}
