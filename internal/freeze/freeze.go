// Package freeze wraps a file system so that all changes to it can be held back, as a disk snapshot needs.
package freeze

import (
	"context"
	"sync"

	"example.com/reclog/vfs"
)

// An FS passes calls on, unless it is frozen and they would change something.
type FS struct {
	vfs.FS

	mu       sync.Mutex
	changed  sync.Cond
	frozen   bool
	ended    bool
	underWay int
}

// Wrap returns fsys, not frozen.
func Wrap(fsys vfs.FS) *FS {
	f := &FS{FS: fsys}
	f.changed.L = &f.mu
	return f
}

// Freeze waits for the changes under way, and makes later ones wait for Thaw. If ctx ends first, it thaws.
func (f *FS) Freeze(ctx context.Context) error {
	giveUp := context.AfterFunc(ctx, f.Thaw)
	f.mu.Lock()
	for f.frozen = !f.ended; f.frozen && f.underWay > 0 && ctx.Err() == nil; {
		f.changed.Wait()
	}
	f.mu.Unlock()
	if giveUp() {
		return nil
	}
	f.Thaw()
	return ctx.Err()
}

// ThawForGood is Thaw, after which Freeze does nothing.
func (f *FS) ThawForGood() {
	f.mu.Lock()
	f.ended = true
	f.mu.Unlock()
	f.Thaw()
}

// Thaw lets changes go on.
func (f *FS) Thaw() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.frozen = false
	f.changed.Broadcast()
}

func (f *FS) enter() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.frozen {
		f.changed.Wait()
	}
	f.underWay++
	return f
}

func (f *FS) leave() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.underWay--; f.frozen {
		f.changed.Broadcast()
	}
}

// Open implements [vfs.FS].
func (f *FS) Open(path string, mode vfs.Mode) (vfs.File, error) {
	if mode&vfs.Create != 0 {
		defer f.enter().leave()
	}
	opened, err := f.FS.Open(path, mode)
	if err != nil || mode&vfs.Write == 0 {
		return opened, err
	}
	return file{opened, f}, nil
}

// Mkdir implements [vfs.FS].
func (f *FS) Mkdir(path string) error {
	defer f.enter().leave()
	return f.FS.Mkdir(path)
}

// Remove implements [vfs.FS].
func (f *FS) Remove(path string) error {
	defer f.enter().leave()
	return f.FS.Remove(path)
}

// Rename implements [vfs.FS].
func (f *FS) Rename(from, to string) error {
	defer f.enter().leave()
	return f.FS.Rename(from, to)
}

type file struct {
	vfs.File
	fs *FS
}

func (f file) WriteAt(b []byte, offset int64) (int, error) {
	defer f.fs.enter().leave()
	return f.File.WriteAt(b, offset)
}

func (f file) Allocate(size int64) error {
	defer f.fs.enter().leave()
	return f.File.Allocate(size)
}
