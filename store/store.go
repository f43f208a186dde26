// Package store is an embedded store of queues and tables, changed together in serializable, durable transactions.
//
// [Open] a store, name its objects with [Store.Queue] and [Store.Table], and work in [Store.Update].
package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/reclog/logmgr"
	"example.com/reclog/store/internal/btree"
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
	space
	log      *logmgr.Log
	dir      string
	poolSize int64
	noImage  error              // why there was no image to load, if there was none
	prepared map[string]*holder // under mu

	aborted    chan struct{} // closed once refusal is set
	background sync.WaitGroup

	group        *Group // nil unless it is a member of one
	name         string
	lost         []string // the holds that a restore had taken from it when the group was opened
	checkpointed chan<- struct{}
}

// Open restarts the store in dir, or creates one if dir is missing, empty or a log without one.
func Open(dir string, opts Options) (*Store, error) { return open(dir, opts, newCore(), nil) }

func open(dir string, opts Options, c *core, checkpointed chan<- struct{}) (*Store, error) {
	if err := checkPoolSize(cmp.Or(opts.PoolSize, defaultPoolSize)); err != nil {
		return nil, err
	}
	if _, taken := opts.Log.Resources[ResourceName]; taken {
		return nil, fmt.Errorf("store: option Log.Resources has %q, which is the store's own name", ResourceName)
	}
	s := &Store{
		space: newSpace(c), dir: dir, poolSize: opts.PoolSize, prepared: map[string]*holder{},
		aborted: make(chan struct{}), checkpointed: checkpointed,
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
	if err = s.reopen(); err == nil && opts.PoolSize != 0 {
		err = s.recordPoolSize()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// recordPoolSize gives up if the log has no room. The size is in force already, and a full store must open.
func (s *Store) recordPoolSize() error {
	brief, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	err := s.DefineBufferPool(brief, 0, s.poolSize)
	if errors.Is(err, ErrFull) || errors.Is(err, logmgr.ErrRangeEnd) || errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

// reopen follows restart.
func (s *Store) reopen() error {
	xids := s.log.InDoubt()
	s.mu.Lock()
	for _, xid := range xids {
		s.prepared[xid] = s.newHolder(1)
		s.prepared[xid].prepared = true
	}
	s.mu.Unlock()
	if err := s.eachInDoubt(context.Background(), &s.space, s.relock); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resume()
	s.background.Go(func() { s.sweepAll(s.aborted, nil) })
	return nil
}

// eachInDoubt visits, with the lock held, each undo op for a space of the store's prepared transactions.
func (s *Store) eachInDoubt(ctx context.Context, sp *space, visit func(*holder, *op) error) error {
	for _, xid := range s.log.InDoubt() {
		if err := s.log.WalkPrepared(ctx, xid, func(name string, b []byte) error {
			var o op
			if name != sp.resource() {
				return nil
			} else if err := o.parse(b); err != nil || !bytes.Equal(o.structure, sp.structure) {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			return visit(s.prepared[xid], &o)
		}); err != nil {
			return err
		}
	}
	return nil
}

// forceAll makes all that has been logged durable.
func (s *Store) forceAll(ctx context.Context) error { return s.log.Force(ctx, s.log.Bounds().End-1) }

// manager returns the number that a resource's records carry.
func (s *Store) manager(resource string) logmgr.ResourceManager {
	return logmgr.RMFirstResource + logmgr.ResourceManager(slices.Index(s.log.Map().Resources, resource))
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
	if s.group != nil { // its changes to them may never be undone
		for _, st := range s.group.structures {
			st.fail(err)
		}
	}
}

// Close wakes waiting calls with [ErrClosed], rolls back open transactions, leaves prepared ones in doubt, and saves
// the page sets. A member of a group closes the group.
func (s *Store) Close() error {
	if s.group != nil {
		return s.group.Close()
	}
	return s.close()
}

func (s *Store) close() error {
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
