// Package pager keeps a store's pages: in page sets on disk, behind buffer pools, copied on write.
//
// The files always hold one whole image of the store. A save writes the changed pages to free places, and then
// switches the root, which is in page set 0 and covers them all.
//
// Nothing here locks. The caller holds one mutex for every call, and lends it to those that take it as mu.
package pager

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

// SetsMax is the number of page sets, and of buffer pools, that a store can have.
const SetsMax = 100

// A Pager is a store's page sets and buffer pools.
type Pager struct {
	Sets  [SetsMax]*Set
	Pools [SetsMax]*Pool

	fs         vfs.FS
	dir        string
	id         uint64
	generation uint32
	directory  []Ref // the pages of the last snapshot's
	saved      *image
	pinned     *image // nil unless a backup is reading one
	frozen     bool   // likewise, in memory
	failure    error
}

// FileName returns the name of a page set's file.
func FileName(id int) string { return fmt.Sprintf("pageset.%02d", id) }

// New returns an empty pager, with page set 0 and pool 0, that makes no file until it must.
func New(fsys vfs.FS, dir string) *Pager {
	p := &Pager{fs: fsys, dir: dir, id: rand.Uint64(), generation: 1, saved: new(image)}
	p.Define(0, 0)
	return p
}

// Pool returns a buffer pool, which is made, with no size, if need be.
func (p *Pager) Pool(id int) *Pool {
	if p.Pools[id] == nil {
		p.Pools[id] = new(Pool)
	}
	return p.Pools[id]
}

// Define makes a page set, or moves it to another pool.
func (p *Pager) Define(id, pool int) *Set {
	if p.Sets[id] == nil {
		p.Sets[id] = &Set{ID: id, pager: p, path: filepath.Join(p.dir, FileName(id)), fetching: map[uint32]uint64{}}
	}
	p.Sets[id].Pool = p.Pool(pool)
	return p.Sets[id]
}

// Err returns the failed write that ended the pager, if one has. What the file then holds cannot be known, so only
// the last saved image can be trusted.
func (p *Pager) Err() error { return p.failure }

func (p *Pager) fail(err error) error {
	if err == nil {
		return nil
	}
	p.failure = cmp.Or(p.failure, fmt.Errorf("%w: page set: %w", logmgr.ErrFailed, err))
	return p.failure
}

func (p *Pager) eachSet(yield func(*Set) bool) {
	for _, s := range p.Sets {
		if s != nil && !yield(s) {
			return
		}
	}
}

// Close closes the files. All that matters was synced by the last save.
func (p *Pager) Close() {
	for s := range p.eachSet {
		if s.file != nil {
			_ = s.file.Close()
		}
	}
}
