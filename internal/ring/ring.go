// Package ring writes the active log. A [Writer] turns records into blocks and groups commits; a [Ring] puts
// blocks into the data sets of both copies.
package ring

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

const writing = vfs.Write | vfs.Direct | vfs.Durable

// A Ring is the data sets of a log that is open for writing.
//
//  1. Blocks are written only into a data set that the bootstrap data set has assigned their RBAs.
//  2. A write succeeds only once it is durable in every copy that the bootstrap data set has in service.
type Ring struct {
	Boot   *bsds.Store
	Files  *Files
	Events event.Log

	// layout is held to change which RBAs a data set stands for, and shared to write behind the end of the log.
	layout sync.RWMutex

	io      sync.Mutex // held for each write at the end of the log
	end     rba.RBA
	tails   [bsds.Mirror + 1]tail
	joining joiner
	second  secondWriter

	rebuilding sync.Mutex
	suspended  atomic.Bool
	closing    atomic.Bool
	filler     filler
	mended     atomic.Uint64
}

// New returns the ring that boot describes.
func New(fsys vfs.FS, boot *bsds.Store, events event.Log) *Ring {
	return &Ring{Boot: boot, Files: NewFiles(fsys, boot.Paths()), Events: events}
}

// Close closes the files and gives up the directories.
func (r *Ring) Close() {
	r.closing.Store(true)
	for _, held := range []sync.Locker{&r.rebuilding, &r.io, &r.layout} { // by a repair that is under way
		held.Lock()
		defer held.Unlock()
	}
	r.second.stop()
	r.tails[bsds.Primary].close()
	r.tails[bsds.Mirror].close()
	r.Files.Close()
	r.Boot.Close()
}

// An extent is whole blocks that lie in one data set.
type extent struct {
	dataSet bsds.DataSet
	at      rba.RBA
	blocks  []byte
}

func (e extent) span() rba.Range { return rba.Range{Start: e.at, End: e.at + rba.RBA(len(e.blocks))} }

// locate returns as much of blocks as lies in the data set that is assigned at.
func locate(s *bsds.State, blocks []byte, at rba.RBA) (extent, bool) {
	d, ok := s.Find(at)
	if !ok {
		return extent{}, false
	}
	return extent{d, at, blocks[:min(rba.RBA(len(blocks)), d.Range.End-at)]}, true
}

func (e extent) writeTo(f vfs.File) error {
	_, err := f.WriteAt(e.blocks, e.offset())
	return err
}

func (e extent) offset() int64 { return int64(e.at - e.dataSet.Range.Start) }

// put writes anywhere but at the end of the log.
func (r *Ring) put(c bsds.Copy, e extent) error { return r.Files.Use(c, e.dataSet, writing, e.writeTo) }

// Seed writes blocks into the first data set of a log that is being created.
func (r *Ring) Seed(blocks []byte, at rba.RBA) error {
	e, _ := locate(r.Boot.State(), blocks, at)
	return r.put(bsds.Primary, e)
}

// A tail is the data set that one copy of the log ends in, kept open.
type tail struct {
	number uint16
	file   vfs.File
}

// check fails if the file was deleted or replaced. Writes to it would still succeed.
func (t *tail) check() error {
	if t.file == nil {
		return nil
	}
	return t.file.CheckInPlace()
}

func (t *tail) close() {
	if t.file != nil {
		_ = t.file.Close()
	}
	*t = tail{}
}

func (r *Ring) extend(c bsds.Copy, e extent) (err error) {
	t := &r.tails[c]
	if t.number != e.dataSet.Number {
		if err := t.check(); err != nil {
			return err
		}
		t.close()
		if t.file, err = r.Files.open(c, e.dataSet, writing); err != nil {
			return err
		}
		t.number = e.dataSet.Number
	}
	return e.writeTo(t.file)
}

// write makes blocks, which follow the end of the log, durable.
func (r *Ring) write(blocks []byte) error {
	r.io.Lock()
	defer r.io.Unlock()
	for len(blocks) > 0 {
		s := r.Boot.State()
		e, ok := locate(s, blocks, r.end)
		if !ok { // the keeper has not kept ahead
			if err := r.assign(r.end); err != nil {
				return err
			}
			if r.Boot.State().Assigned().End <= r.end {
				return fmt.Errorf("%w: no data set is free for RBA %v", fault.ErrFailed, r.end)
			}
			continue
		}
		r.filler.advance(e)
		if err := r.writeCopies(s, e); err != nil {
			return err
		}
		r.end, blocks = e.span().End, blocks[len(e.blocks):]
	}
	return nil
}

func (r *Ring) writeCopies(s *bsds.State, e extent) error {
	copies := s.Copies()
	if len(copies) == 1 && r.joining.copy == bsds.NoCopy {
		return r.Settle(copies[0], r.extend(copies[0], e))
	}
	r.second.start(r, e)
	errs := [...]error{bsds.Primary: r.extend(bsds.Primary, e), bsds.Mirror: r.second.wait()}
	r.joining.note(errs[r.joining.copy])
	for _, c := range copies {
		if err := r.Settle(c, errs[c]); err != nil {
			return err
		}
	}
	return nil
}

// Settle retires a copy whose I/O failed: what a failed write left cannot be known, so it is never retried.
func (r *Ring) Settle(c bsds.Copy, err error) error {
	if err != nil {
		return r.Boot.Retire(c, err)
	}
	return nil
}

// A secondWriter is the goroutine that writes the mirror while its caller writes the primary.
type secondWriter struct {
	work chan extent
	done chan error
}

func (w *secondWriter) start(r *Ring, e extent) {
	if w.work == nil {
		w.work, w.done = make(chan extent, 1), make(chan error, 1)
		go func() {
			defer close(w.done)
			for e := range w.work {
				w.done <- r.extend(bsds.Mirror, e)
			}
		}()
	}
	w.work <- e
}

func (w *secondWriter) wait() error { return <-w.done }

func (w *secondWriter) stop() {
	if w.work != nil {
		close(w.work)
		<-w.done
	}
}

// assign has a data set stand for the RBA want, if one is free.
func (r *Ring) assign(want rba.RBA) error {
	needed := func(s *bsds.State) bool { return s.Assigned().End <= want && s.Reusable(s.DataSets[0]) }
	if !needed(r.Boot.State()) {
		return nil
	}
	r.layout.Lock()
	defer r.layout.Unlock()
	s := r.Boot.State()
	if !needed(s) {
		return nil
	}
	for _, c := range s.Copies() {
		if err := r.Settle(c, r.Files.ensure(c, s.DataSetBytes, s.DataSets[0])); err != nil {
			return err
		}
	}
	return r.Boot.Update(func(s *bsds.State) error {
		s.AssignNext()
		return nil
	})
}

// Mend rewrites blocks that are damaged in copy c, unless the ring has since come round to their place, or
// the log is suspended and the reader would have to wait.
func (r *Ring) Mend(c bsds.Copy, blocks []byte, at rba.RBA, cause error) error {
	if r.suspended.Load() { // whoever has the lock may be frozen
		return r.Boot.Err()
	}
	r.layout.RLock()
	defer r.layout.RUnlock()
	s := r.Boot.State()
	e, ok := locate(s, blocks, at)
	if !ok || s.Retired == c || r.suspended.Load() || r.Boot.Err() != nil {
		return r.Boot.Err()
	}
	err := r.Files.ensure(c, s.DataSetBytes, e.dataSet)
	if err == nil {
		err = r.put(c, e)
	}
	if err == nil {
		r.mended.Add(uint64(len(e.blocks) / format.BlockBytes))
		r.Events.Say(event.Repaired, slog.String("file", r.Files.Path(c, e.dataSet)), slog.String("range", e.span().String()), event.Cause(cause))
	}
	return r.Settle(c, err)
}

// BlocksMended returns how many blocks Mend has rewritten.
func (r *Ring) BlocksMended() uint64 { return r.mended.Load() }

// CheckFiles retires a copy that has lost a data set.
func (r *Ring) CheckFiles() error {
	s := r.Boot.State()
	for _, c := range s.Copies() {
		r.io.Lock()
		err := r.tails[c].check()
		r.io.Unlock()
		if err := r.Settle(c, cmp.Or(err, r.checkNames(s, c))); err != nil {
			return err
		}
	}
	return r.Boot.Err()
}

func (r *Ring) checkNames(s *bsds.State, c bsds.Copy) error {
	names, err := r.Files.fs.ReadDir(r.Files.paths[c])
	if vfs.IsShortage(err) {
		return nil
	}
	for _, d := range s.DataSets {
		if _, ok := slices.BinarySearch(names, d.Name()); !ok && err == nil {
			err = fmt.Errorf("%s was deleted", r.Files.Path(c, d))
		}
	}
	return err
}
