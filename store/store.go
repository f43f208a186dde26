// Package store is an embedded store of queues and tables, changed together in serializable, durable transactions.
//
// [Open] a store, name its objects with [Store.Queue] and [Store.Table], and work in [Store.Update].
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"sync"

	"example.com/reclog/logmgr"
	"example.com/reclog/store/internal/btree"
	"example.com/reclog/store/internal/pager"
)

// The limits of an entry.
const (
	KeyBytesMax   = btree.KeyBytesMax
	ValueBytesMax = 100 << 20 // of a value, or a message's body
)

// Options configure [Open]. A zero field means: as stored, else the default.
type Options struct {
	// Log configures the store's log. Resources of your own may be added to it.
	Log logmgr.Options
	// PoolSize is the memory for caching pages, in buffer pool 0: at least 1 MiB, 64 MiB by default.
	PoolSize int64
}

const (
	defaultPoolSize = 64 << 20
	poolSizeMin     = 1 << 20
	poolSizeMax     = 16 << 40
)

// A Store is an open store. Its methods may be called concurrently.
type Store struct {
	log      *logmgr.Log
	dir      string
	poolSize int64
	idPrefix string
	noImage  error // why there was no image to load, if there was none

	defining    chan struct{} // held while objects are defined, cleared or deleted
	sweeperWake chan struct{}
	aborted     chan struct{} // closed once refusal is set
	background  sync.WaitGroup

	// mu guards the rest, and every page. It is never held across a call to the log.
	mu        sync.Mutex
	pages     *pager.Pager
	scratch   *btree.Scratch
	start     []byte
	objects   [queueKind + 1]map[string]*object
	restarted bool
	refusal   error // ErrClosed, or why the store failed
	transactions
}

type transactions struct {
	active    []*holder
	idle      []*holder
	holders   map[uint64]*holder // by stamp
	prepared  map[string]*holder
	lastStamp uint64
	lastBorn  uint64
	lastID    uint64
	ended     []byte // for the next op to carry
	owed      int    // the sum over the active holders
}

// Open restarts the store in dir, or creates one if dir is missing, empty or a log without one.
func Open(dir string, opts Options) (*Store, error) {
	if err := checkPoolSize(cmp.Or(opts.PoolSize, defaultPoolSize)); err != nil {
		return nil, err
	}
	if _, taken := opts.Log.Resources[ResourceName]; taken {
		return nil, fmt.Errorf("store: option Log.Resources has %q, which is the store's own name", ResourceName)
	}
	s := &Store{
		dir: dir, poolSize: opts.PoolSize, idPrefix: rand.Text()[:12], scratch: new(btree.Scratch),
		defining: make(chan struct{}, 1), sweeperWake: make(chan struct{}, 1), aborted: make(chan struct{}),
		objects:      [...]map[string]*object{{}, {}},
		transactions: transactions{holders: map[uint64]*holder{}, prepared: map[string]*holder{}},
	}
	resources := map[string]logmgr.Resource{ResourceName: resource{s}}
	maps.Copy(resources, opts.Log.Resources)
	opts.Log.Resources = resources

	var err error
	if s.log, err = logmgr.Open(dir, opts.Log); err != nil {
		if s.pages != nil {
			s.pages.Close()
		}
		if _, named := errors.AsType[*DamageError](s.noImage); errors.Is(err, logmgr.ErrStateLost) && named {
			err = fmt.Errorf("%w: %w", err, s.noImage)
		} else if errors.Is(err, logmgr.ErrStateLost) {
			err = fmt.Errorf("%w; run reclog repair", errors.Join(err, s.noImage))
		}
		return nil, err
	}
	if err = s.resume(); err == nil && opts.PoolSize != 0 {
		if err = s.DefineBufferPool(context.Background(), 0, opts.PoolSize); errors.Is(err, ErrFull) || errors.Is(err, logmgr.ErrRangeEnd) {
			err = nil // it is in force, and a full store must open
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// resume follows restart: it gives the transactions in doubt their locks again, and lets go of all others.
func (s *Store) resume() error {
	redone := maps.Clone(s.holders)
	for _, xid := range s.log.InDoubt() {
		err := s.log.WalkPrepared(context.Background(), xid, func(name string, b []byte) error {
			var o op
			if name != ResourceName {
				return nil
			} else if err := o.parse(b); err != nil {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.relock(xid, &o)
		})
		if err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range redone {
		if !h.prepared {
			s.finish(h, true)
		}
	}
	for _, objects := range s.objects {
		for _, obj := range objects {
			if obj.littered = obj.marks > 0; obj.kind == queueKind {
				obj.lookEverywhere(obj.seq)
			}
		}
	}
	s.restarted = true
	s.background.Go(s.sweepAll)
	s.wakeSweeper()
	return nil
}

// relock takes account of one undo op of a transaction in doubt.
func (s *Store) relock(xid string, o *op) error {
	h, obj := s.holderOf(o.stamp), s.objects[o.kind][string(o.name)]
	if obj == nil {
		return errMalformed
	}
	if !h.prepared { // redo saw only some of its marks
		h.prepared, h.uses, h.garbage, s.prepared[xid] = true, nil, nil, h
	}
	u := h.use(obj)
	u.write()
	s.owe(h, len(o.value))
	if o.code == opUnmark {
		u.marks, u.unlisted = u.marks+1, true
	}
	if obj.kind == queueKind {
		if u.moreIDs = true; o.code == opErase {
			u.hold(o.key)
		}
	}
	return nil
}

// Log returns the store's log: for its statistics, checkpoints and archives, or for plain records. End the store's
// prepared transactions through the store, not through it.
func (s *Store) Log() *logmgr.Log { return s.log }

// fail makes the store refuse all work, and wakes every waiter.
func (s *Store) fail(err error) {
	if s.refusal == nil {
		s.refusal = err
		close(s.aborted)
	}
}

// Close wakes waiting calls with [ErrClosed], rolls back open transactions, leaves prepared ones in doubt, and saves
// the page sets.
func (s *Store) Close() error {
	s.mu.Lock()
	s.fail(ErrClosed)
	s.mu.Unlock()
	err := s.log.Close()
	s.background.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusal = ErrClosed
	s.pages.Close()
	return err
}
