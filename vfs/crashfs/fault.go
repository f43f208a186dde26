package crashfs

import (
	"io/fs"
	"syscall"

	"example.com/reclog/vfs"
)

// A Kind is a kind of call.
type Kind string

// The kinds of call that a hook sees.
const (
	Open     Kind = "open"
	Read     Kind = "read"
	ReadDir  Kind = "readdir"
	Create   Kind = "create" // an Open with vfs.Create, whether or not the file exists
	Write    Kind = "write"
	Sync     Kind = "sync"
	Allocate Kind = "allocate"
	Mkdir    Kind = "mkdir"
	Remove   Kind = "remove"
	Rename   Kind = "rename"
	SyncDir  Kind = "syncdir"
)

// IsStep reports whether calls of this kind can change the disk. Crashes are timed in steps, as one during
// a read leaves nothing that one at the next step could not.
func (k Kind) IsStep() bool { return k != Open && k != Read && k != ReadDir }

// An Op is a call that is about to reach the disk.
type Op struct {
	Kind   Kind
	Path   string   // clean, absolute, with forward slashes; for Rename, the old name
	Mode   vfs.Mode // how the file is opened
	Offset int64    // of a Read or Write
	Bytes  int64    // of a Read, Write or Allocate
}

// A Fault is what goes wrong with a call. With the zero value, nothing does.
type Fault struct {
	// Err fails the call. A failed Write is torn as by a power cut. A failed Sync drops the unsynced data,
	// as Linux does: reads through the page cache still show it, Direct reads do not, and no later Sync
	// saves it. Other calls change nothing.
	Err error
	// Lost makes a Write change nothing. It reports success, unless Err is set too.
	Lost bool
	// Shift makes a Write land this many bytes from its place.
	Shift int64
	// IgnoreSync makes a Sync, a SyncDir or a Durable Write succeed with nothing made durable.
	IgnoreSync bool
}

// ErrIO is the error of a failing disk, for use in a [Fault].
var ErrIO error = syscall.EIO

// SetHook has hook decide the fate of each call, in this process and later ones; nil removes it. The hook
// runs on the caller's goroutine with no lock held, so it may be entered concurrently, and may block to
// hang the disk. A write is in flight while its hook runs.
func (d *Disk) SetHook(hook func(Op) Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hook = hook
}

// do makes a call: it asks the hook, counts, and runs effect under the disk's lock. If a crash is due, the
// effect gets no further than the page cache.
func (p *process) do(op Op, effect func(Fault) error) error {
	d := p.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	fault := p.askHook(op)
	if p != d.running {
		return pathError(op.Kind, op.Path, ErrCrashed)
	}
	d.stats.count(op)
	crashing := d.crash != nil && op.Kind.IsStep() && d.stats.Steps == d.crashStep
	fault.IgnoreSync = fault.IgnoreSync || crashing

	err := fault.Err
	if err == nil || op.Kind == Write || op.Kind == Sync {
		err = effect(fault)
	}
	if crashing {
		d.crash()
		err = ErrCrashed
	}
	return pathError(op.Kind, op.Path, err)
}

func (p *process) askHook(op Op) Fault {
	d := p.disk
	hook := d.hook
	if hook == nil || p != d.running {
		return Fault{}
	}
	d.mu.Unlock()
	defer d.mu.Lock()
	return hook(op)
}

func (s *Stats) count(op Op) {
	if op.Kind.IsStep() {
		s.Steps++
	}
	switch op.Kind {
	case Read:
		s.Reads++
		s.BytesRead += op.Bytes
	case Write:
		s.Writes++
		s.BytesWritten += op.Bytes
	case Sync, SyncDir:
		s.Syncs++
	}
}

func pathError(kind Kind, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: string(kind), Path: path, Err: err}
}
