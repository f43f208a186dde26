package crashfs

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"syscall"

	"example.com/reclog/vfs"
)

// A process is the [vfs.FS] of one life, from a crash to the next. The disk's lock guards its fields.
type process struct {
	disk      *Disk
	locked    map[*dir]bool
	inFlight  []*write
	openFiles int
}

func (p *process) Open(name string, mode vfs.Mode) (vfs.File, error) {
	h := &handle{process: p, path: clean(name), mode: mode}
	op := Op{Kind: Open, Path: h.path, Mode: mode}
	if mode&vfs.Create != 0 {
		op.Kind = Create
	}
	err := p.do(op, func(Fault) (err error) {
		h.file, err = p.disk.findFile(h.path)
		if op.Kind == Create && errors.Is(err, fs.ErrNotExist) {
			h.file = newFile()
			err = p.disk.add(h.path, h.file)
		}
		if err == nil {
			p.openFiles++
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (p *process) Mkdir(name string) error {
	name = clean(name)
	return p.do(Op{Kind: Mkdir, Path: name}, func(Fault) error { return p.disk.add(name, newDir()) })
}

func (d *Disk) add(name string, n node) error {
	parent, err := d.findDir(path.Dir(name))
	switch {
	case err != nil:
		return err
	case name == "/" || parent.entries[path.Base(name)] != nil:
		return fs.ErrExist
	case !d.fits(1):
		return syscall.ENOSPC
	}
	parent.set(path.Base(name), n)
	return nil
}

func (p *process) ReadDir(name string) (names []string, err error) {
	name = clean(name)
	err = p.do(Op{Kind: ReadDir, Path: name}, func(Fault) error {
		found, err := p.disk.findDir(name)
		if err == nil {
			names = found.names()
		}
		return err
	})
	return names, err
}

func (p *process) Remove(name string) error {
	name = clean(name)
	return p.do(Op{Kind: Remove, Path: name}, func(Fault) error {
		parent, n, err := p.disk.findEntry(name)
		if err != nil {
			return err
		}
		if sub, ok := n.(*dir); ok && len(sub.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		parent.set(path.Base(name), nil)
		return nil
	})
}

func (p *process) Rename(from, to string) error {
	from, to = clean(from), clean(to)
	return p.do(Op{Kind: Rename, Path: from}, func(Fault) error {
		parent, n, err := p.disk.findEntry(from)
		if err != nil {
			return err
		}
		if path.Dir(from) != path.Dir(to) {
			return syscall.EXDEV
		}
		if _, ok := parent.entries[path.Base(to)].(*dir); ok || to == "/" {
			return fs.ErrExist
		}
		parent.set(path.Base(to), n)
		return nil
	})
}

// findEntry returns a node and the directory that names it.
func (d *Disk) findEntry(name string) (*dir, node, error) {
	if name == "/" {
		return nil, nil, syscall.EBUSY
	}
	n, err := d.find(name)
	if err != nil {
		return nil, nil, err
	}
	parent, err := d.findDir(path.Dir(name))
	return parent, n, err
}

func (p *process) SyncDir(name string) error {
	name = clean(name)
	return p.do(Op{Kind: SyncDir, Path: name}, func(fault Fault) error {
		found, err := p.disk.findDir(name)
		if err == nil && !fault.IgnoreSync {
			found.sync()
		}
		return err
	})
}

func (p *process) Lock(name string) (io.Closer, error) {
	l := &lock{process: p, path: clean(name)}
	err := p.inMemory("lock", l.path, func() (err error) {
		if l.dir, err = p.disk.findDir(l.path); err != nil {
			return err
		}
		if p.locked[l.dir] {
			return vfs.ErrLocked
		}
		p.locked[l.dir] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

type lock struct {
	process *process
	path    string
	dir     *dir // nil once closed
}

func (l *lock) Close() error {
	return l.process.inMemory("unlock", l.path, func() error {
		if l.dir == nil {
			return fs.ErrClosed
		}
		delete(l.process.locked, l.dir)
		l.dir = nil
		return nil
	})
}

func (p *process) Resolve(name string) (string, error) {
	name = clean(name)
	err := p.inMemory("resolve", name, func() error {
		_, err := p.disk.find(name)
		return err
	})
	if err != nil {
		return "", err
	}
	return filepath.FromSlash(name), nil
}

// inMemory makes a call that does not reach the disk, and so is neither hooked nor counted.
func (p *process) inMemory(kind Kind, name string, effect func() error) error {
	p.disk.mu.Lock()
	defer p.disk.mu.Unlock()
	if p != p.disk.running {
		return pathError(kind, name, ErrCrashed)
	}
	return pathError(kind, name, effect())
}
