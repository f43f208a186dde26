package bsds

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/vfs"
)

// Paths gives each copy's directory.
type Paths [Mirror + 1]string

// A Store holds a log's directories for its one writer, and updates the bootstrap data set in them.
//
//  1. An update counts, and is published, only once every slot of every copy in service has it.
//  2. A copy that fails is retired by an update that the other copy alone takes.
//  3. The last copy is never retired: the store fails instead, for good.
type Store struct {
	fs     vfs.FS
	events event.Log
	paths  Paths

	state   atomic.Pointer[State]
	failure atomic.Pointer[error]
	updates atomic.Uint64

	mu       sync.Mutex
	dirs     [Mirror + 1]*Directory
	locks    [Mirror + 1]io.Closer
	watchers []func()
}

// NewStore takes over the directories and their locks. It writes nothing until the first update.
func NewStore(fsys vfs.FS, events event.Log, s *State, dirs [Mirror + 1]*Directory, locks [Mirror + 1]io.Closer) *Store {
	st := &Store{fs: fsys, events: events, dirs: dirs, locks: locks}
	for c, d := range dirs {
		if d != nil {
			st.paths[c] = d.Path
		}
	}
	st.state.Store(s)
	return st
}

// Paths returns where the copies are.
func (st *Store) Paths() Paths { return st.paths }

// State returns the current state, which the caller must not change.
func (st *Store) State() *State { return st.state.Load() }

// Updates returns how many updates have been made.
func (st *Store) Updates() uint64 { return st.updates.Load() }

// Err returns the error that ended the store, if one has.
func (st *Store) Err() error {
	if err := st.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Watch has f called after each update, and on failure. It must not block or update the store.
func (st *Store) Watch(f func()) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.watchers = append(st.watchers, f)
}

// ErrUnchanged is for an update's change to return. It ends the update with success and no I/O.
var ErrUnchanged = errors.New("unchanged")

// Update applies change to a clone of the state, and makes the result durable.
func (st *Store) Update(change func(*State) error) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if err := st.Err(); err != nil {
		return err
	}
	next := st.State().Clone()
	if err := change(next); errors.Is(err, ErrUnchanged) {
		return nil
	} else if err != nil {
		return err
	}
	next.settle()
	if n := len(encodeSlot(next, Primary)); n > slotBytes-slotSlackBytes {
		return fmt.Errorf("%w: the bootstrap data set would take %d bytes; drop some holds", fault.ErrTooLarge, n)
	}
	return st.commit(next)
}

// slotSlackBytes leaves room for the sequence number to grow while a copy is retired.
const slotSlackBytes = 16

func (st *Store) commit(next *State) error {
	next.Sequence++
	copies := next.Copies()
	if len(copies) == 2 && st.mirrorGoesFirst() {
		copies = []Copy{Mirror, Primary}
	}
	// Each copy is made ready before any is written: the state that was read may be only in a page cache.
	for _, step := range []func(*State, Copy) error{st.ready, st.write} {
		for _, c := range copies {
			if err := step(next, c); err != nil {
				return st.retire(next.Clone(), c, err)
			}
		}
	}
	st.state.Store(next)
	st.updates.Add(1)
	st.notify()
	return nil
}

// mirrorGoesFirst orders an update's two halves. The survivor is first to hear that a copy is back. Otherwise
// a copy that missed the last update is, so that two sound copies are never more than one update apart.
func (st *Store) mirrorGoesFirst() bool {
	if retired := st.State().Retired; retired != NoCopy {
		return retired == Primary
	}
	p, m := st.dirs[Primary].State, st.dirs[Mirror].State
	return p != nil && m != nil && m.Sequence < p.Sequence
}

func (st *Store) ready(_ *State, c Copy) error { return st.dirs[c].ready(st.fs) }

func (st *Store) write(s *State, c Copy) error { return st.dirs[c].write(s, c) }

// Retire takes a copy that failed out of service, durably. If it is the last, the store fails.
func (st *Store) Retire(c Copy, cause error) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if err := st.Err(); err != nil || st.State().Retired == c {
		return err
	}
	return st.retire(st.State().Clone(), c, cause)
}

func (st *Store) retire(next *State, c Copy, cause error) error {
	if len(next.Copies()) == 1 || st.State().Retired == c.Other() || st.State().Phase == Creating {
		err := fmt.Errorf("%w: %w", fault.ErrFailed, cause)
		st.failure.Store(&err)
		st.notify()
		st.events.Say(event.Failed, event.Cause(cause))
		return err
	}
	next.Retired = c
	if err := st.commit(next); err != nil {
		return err
	}
	st.events.Say(event.CopyRetired, slog.String("dir", st.paths[c]), event.Cause(cause))
	return nil
}

func (st *Store) notify() {
	for _, f := range st.watchers {
		f()
	}
}

// Claim makes the retired copy's directory ready to be rebuilt: locked, and marked as this log's. The
// directory must exist, since a missing one may be a disk that is not mounted.
func (st *Store) Claim(c Copy) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if err := st.Err(); err != nil {
		return err
	}
	st.unlock(c) // the directory may have been replaced since it was locked
	lock, err := st.fs.Lock(st.paths[c])
	if err != nil {
		return err
	}
	s, d := st.State(), ReadDirectory(st.fs, st.paths[c])
	switch {
	case d.Holds(s, c):
	case d.State != nil:
		err = fmt.Errorf("%s %s", d.Path, d.Why())
	case c == Mirror:
		err = d.CheckVacant(ArchiveFolder)
	}
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	st.dirs[c], st.locks[c] = d, lock
	if err := st.ready(s, c); err != nil {
		return err
	}
	return st.write(s, c)
}

func (st *Store) unlock(c Copy) {
	if st.dirs[c] != nil {
		st.dirs[c].close()
	}
	if st.locks[c] != nil {
		_ = st.locks[c].Close()
		st.locks[c] = nil
	}
}

// Close gives up the directories. Later updates fail.
func (st *Store) Close() {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.failure.Store(&fault.ErrClosed)
	st.unlock(Mirror)
	st.unlock(Primary)
}
