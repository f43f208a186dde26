package crashfs

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"syscall"

	"example.com/reclog/vfs"
)

var errMisaligned = errors.New("direct I/O needs an offset, a length and a buffer that are multiples of vfs.Alignment")

// A handle is an open file.
type handle struct {
	process *process
	file    *file
	path    string
	mode    vfs.Mode
	closed  bool
}

// A write is one that has been asked for and has not reached the page cache.
type write struct {
	file   *file
	data   []byte
	offset int64
}

func (h *handle) ReadAt(b []byte, offset int64) (n int, err error) {
	err = h.do(Op{Kind: Read, Offset: offset, Bytes: int64(len(b))}, func(Fault) error {
		if err := h.checkPlace(b, offset); err != nil {
			return err
		}
		n = h.file.read(b, offset, h.mode&vfs.Direct != 0)
		return nil
	})
	if err == nil && n < len(b) {
		err = io.EOF
	}
	return n, err
}

func (h *handle) WriteAt(b []byte, offset int64) (int, error) {
	p, w := h.process, &write{h.file, b, offset}
	err := p.inMemory(Write, h.path, func() error {
		if err := errors.Join(h.checkUse(Write), h.checkPlace(b, offset)); err != nil {
			return err
		}
		p.inFlight = append(p.inFlight, w)
		return nil
	})
	if err != nil {
		return 0, err
	}
	op := Op{Kind: Write, Path: h.path, Mode: h.mode, Offset: offset, Bytes: int64(len(b))}
	err = p.do(op, func(fault Fault) error {
		p.inFlight = slices.DeleteFunc(p.inFlight, func(other *write) bool { return other == w })
		return h.write(b, max(offset+fault.Shift, 0), fault)
	})
	if err != nil {
		return 0, err
	}
	return len(b), nil
}

func (h *handle) write(b []byte, offset int64, fault Fault) error {
	d, f, n := h.process.disk, h.file, int64(len(b))
	if fault.Lost || n == 0 {
		return fault.Err
	}
	if !d.fits(f.pagesNeeded(offset, n)) {
		return syscall.ENOSPC
	}
	f.write(b, offset)
	switch {
	case fault.Err != nil:
		f.tear(f.drop(offset, n), d.rand)
	case h.mode&vfs.Durable != 0 && !fault.IgnoreSync:
		f.sync(offset, n)
	}
	return fault.Err
}

func (h *handle) Sync() error {
	return h.do(Op{Kind: Sync}, func(fault Fault) error {
		switch {
		case fault.Err != nil:
			h.file.drop(0, h.file.size)
		case !fault.IgnoreSync:
			h.file.sync(0, h.file.size)
		}
		return fault.Err
	})
}

func (h *handle) Allocate(size int64) error {
	return h.do(Op{Kind: Allocate, Bytes: size}, func(Fault) error {
		f := h.file
		if size < 0 {
			return syscall.EINVAL
		}
		if !h.process.disk.fits(f.pagesNeeded(0, size)) {
			return syscall.ENOSPC
		}
		f.size, f.reservedPages = max(f.size, size), max(f.reservedPages, pagesIn(size))
		return nil
	})
}

func (h *handle) Size() (size int64, err error) {
	err = h.process.inMemory("stat", h.path, func() error {
		size = h.file.size
		return h.checkUse(Read)
	})
	return size, err
}

func (h *handle) CheckInPlace() error {
	return h.process.inMemory("stat", h.path, func() error {
		named, err := h.process.disk.findFile(h.path)
		if err == nil && named != h.file {
			return vfs.ErrReplaced
		}
		return err
	})
}

func (h *handle) Close() error {
	return h.process.inMemory("close", h.path, func() error {
		if h.closed {
			return fs.ErrClosed
		}
		h.closed = true
		h.process.openFiles--
		return nil
	})
}

func (h *handle) do(op Op, effect func(Fault) error) error {
	op.Path, op.Mode = h.path, h.mode
	return h.process.do(op, func(fault Fault) error {
		if err := h.checkUse(op.Kind); err != nil {
			return err
		}
		return effect(fault)
	})
}

func (h *handle) checkUse(kind Kind) error {
	switch {
	case h.closed:
		return fs.ErrClosed
	case (kind == Write || kind == Allocate) && h.mode&vfs.Write == 0:
		return syscall.EBADF
	}
	return nil
}

func (h *handle) checkPlace(b []byte, offset int64) error {
	switch {
	case offset < 0:
		return syscall.EINVAL
	case h.mode&vfs.Direct != 0 && len(b) > 0 && !vfs.IsAligned(b, offset):
		return errMisaligned
	}
	return nil
}
