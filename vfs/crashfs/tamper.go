package crashfs

import (
	"io/fs"
	"maps"
	"path"
	"syscall"
)

// The calls in this file reach the disk from outside any process, as decay or an operator would. Their
// changes are durable at once, and no hook, counter, capacity or crash applies to them.

// ReadFile returns a file's contents as a Direct read would find them.
func (d *Disk) ReadFile(name string) (data []byte, err error) {
	err = d.withFile("read", name, func(f *file) error {
		data = make([]byte, f.size)
		f.read(data, 0, true)
		return nil
	})
	return data, err
}

// Overwrite durably replaces the bytes at an offset in a file, which grows if need be.
func (d *Disk) Overwrite(name string, offset int64, data []byte) error {
	return d.withFile("overwrite", name, func(f *file) error { return f.overwrite(data, offset) })
}

// Flip durably inverts the lowest bit of one byte of a file.
func (d *Disk) Flip(name string, offset int64) error {
	return d.withFile("flip", name, func(f *file) error {
		var b [1]byte
		if offset < 0 || f.read(b[:], offset, true) == 0 {
			return syscall.EINVAL
		}
		b[0] ^= 1
		return f.overwrite(b[:], offset)
	})
}

// Truncate syncs a file and durably sets its size.
func (d *Disk) Truncate(name string, size int64) error {
	return d.withFile("truncate", name, func(f *file) error {
		if size < 0 {
			return syscall.EINVAL
		}
		f.sync(0, f.size)
		clear(f.dropped)
		f.truncate(size)
		return nil
	})
}

// Copy durably copies a file or a directory tree, replacing whatever has the new name. The parent of that
// name must exist.
func (d *Disk) Copy(from, to string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, err := d.find(clean(from))
	if err != nil {
		return pathError("copy", from, err)
	}
	n = n.clone(map[node]node{})
	syncTree(n)
	return pathError("copy", to, d.replace(clean(to), n))
}

// RemoveAll durably removes a file or a directory tree, if it is there. Open files go on working, as on Unix.
func (d *Disk) RemoveAll(name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return pathError(Remove, name, d.replace(clean(name), nil))
}

func (d *Disk) replace(name string, n node) error {
	if name == "/" {
		return fs.ErrInvalid
	}
	parent, err := d.findDir(path.Dir(name))
	if err != nil {
		return err
	}
	change := dirChange{name: path.Base(name), after: n}
	parent.entries.apply(change)
	parent.durable.apply(change)
	parent.forget(change.name)
	return nil
}

func (d *Disk) withFile(kind Kind, name string, use func(*file) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	f, err := d.findFile(clean(name))
	if err == nil {
		err = use(f)
	}
	return pathError(kind, name, err)
}

func (f *file) overwrite(data []byte, offset int64) error {
	if offset < 0 {
		return syscall.EINVAL
	}
	// Dropped pages are evicted first, or they would reach the disk along with the change.
	for _, s := range spans(offset, int64(len(data))) {
		delete(f.dropped, s.index)
	}
	f.write(data, offset)
	f.sync(offset, int64(len(data)))
	return nil
}

func syncTree(n node) {
	switch n := n.(type) {
	case *file:
		maps.Copy(n.durable, n.dropped) // a copy is made through the page cache
		clear(n.dropped)
		n.sync(0, n.size)
	case *dir:
		n.sync()
		for _, child := range n.entries {
			syncTree(child)
		}
	}
}
