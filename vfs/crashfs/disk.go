// Package crashfs is a disk in memory that loses power, tears writes and fails on demand, for testing code
// that is written against [vfs.FS].
//
// It keeps what a process sees apart from what is durable. In a power cut:
//
//   - each 512-byte sector of a write that is unsynced, or still in flight, lands, stays old or is garbled
//     (all of it, even if the write covered only a part);
//   - a file that has grown since its last sync keeps any share of the growth;
//   - each unsynced change to a directory lands or does not.
//
// The seed decides, so the same calls in the same order leave the same disk. Files are sparse, and the
// package starts no goroutine and uses no channel or clock, so a disk may outlive a synctest bubble.
package crashfs

import (
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"sync"

	"example.com/reclog/vfs"
)

// ErrCrashed is what a process gets from every call once it has been killed or has lost power.
var ErrCrashed = errors.New("the process has crashed")

// A Disk is a machine's storage and page cache. It starts with only a root directory, which is also where
// relative paths start. Its methods may be called concurrently, and from a hook.
type Disk struct {
	mu       sync.Mutex
	rand     *rand.Rand
	root     *dir
	running  *process
	hook     func(Op) Fault
	capacity int64
	stats    Stats

	crashStep int64  // the value of stats.Steps at which to crash
	crash     func() // nil if no crash is due
}

// Stats counts the calls that reached a disk, failed ones included, over all its processes.
type Stats struct {
	Steps                   int64 // calls that change something: see [Kind.IsStep]
	Reads, Writes           int64
	Syncs                   int64 // of files and directories; a Durable write counts only as a write
	BytesRead, BytesWritten int64
	BytesUsed               int64 // what files have reserved or written, in whole pages of 4 KiB
	OpenFiles               int   // of the running process
}

// New returns an empty disk of unlimited capacity.
func New(seed uint64) *Disk {
	d := &Disk{rand: rand.New(rand.NewPCG(seed, 0)), root: newDir(), capacity: math.MaxInt64}
	d.startProcess()
	return d
}

// FS returns the file system as the running process sees it. After a crash that value and its files fail
// for good, so the dead process's goroutines can do no harm; call FS again for the next process's.
func (d *Disk) FS() vfs.FS {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.running
}

// PowerCut ends the running process, and loses any part of what was not durable.
func (d *Disk) PowerCut() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cutPower()
}

// Kill ends the running process and frees its locks. What it wrote stays in the page cache, unsynced.
func (d *Disk) Kill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.startProcess()
}

// PowerCutAt cuts the power in the middle of the nth step from now, where 1 is the next. It replaces any
// crash that was due, and 0 only does that. An earlier PowerCut or Kill also calls it off.
func (d *Disk) PowerCutAt(n int) { d.crashAt(n, d.cutPower) }

// KillAt is to [Disk.Kill] what [Disk.PowerCutAt] is to PowerCut.
func (d *Disk) KillAt(n int) { d.crashAt(n, d.startProcess) }

// EveryStep runs work again and again, each time on a new clone of d, with the power cut at its first step,
// then at its second, and so on, and at last just after it returns. It yields each step and the disk left.
func (d *Disk) EveryStep(work func(vfs.FS)) iter.Seq2[int, *Disk] {
	return func(yield func(int, *Disk) bool) {
		for step, finished := 1, false; !finished; step++ {
			clone := d.Clone()
			fsys := clone.FS()
			clone.PowerCutAt(step)
			work(fsys)
			if finished = clone.FS() == fsys; finished {
				clone.PowerCut()
			}
			if !yield(step, clone) {
				return
			}
		}
	}
}

// Clone returns an independent disk with the same contents, page cache, capacity and hook, as if d's process
// had been killed. It copies no file data. Each clone draws a seed of its own from d.
func (d *Disk) Clone() *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	clone := New(d.rand.Uint64())
	clone.root, clone.hook, clone.capacity = d.root.clone(map[node]node{}).(*dir), d.hook, d.capacity
	return clone
}

// SetCapacity limits [Stats.BytesUsed]; a negative capacity lifts the limit. A call that needs more space
// fails with ENOSPC and changes nothing, and so does making a file or directory while no byte is free.
// Overwriting what was written or reserved always works.
func (d *Disk) SetCapacity(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if bytes < 0 {
		bytes = math.MaxInt64
	}
	d.capacity = bytes
}

// Stats returns the counters.
func (d *Disk) Stats() Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := d.stats
	stats.BytesUsed, stats.OpenFiles = d.root.pagesUsed()*pageBytes, d.running.openFiles
	return stats
}

func (d *Disk) crashAt(n int, crash func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.crashStep, d.crash = d.stats.Steps+int64(n), crash
}

func (d *Disk) startProcess() {
	d.running, d.crash = &process{disk: d, locked: map[*dir]bool{}}, nil
}

func (d *Disk) cutPower() {
	for _, w := range d.running.inFlight {
		if d.fits(w.file.pagesNeeded(w.offset, int64(len(w.data)))) {
			w.file.write(w.data, w.offset)
		}
	}
	d.root.cutPower(d.rand)
	d.startProcess()
}

func (d *Disk) fits(pages int64) bool {
	return pages == 0 || d.capacity == math.MaxInt64 || (d.root.pagesUsed()+pages)*pageBytes <= d.capacity
}
