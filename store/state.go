package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store/internal/btree"
	"example.com/reclog/store/internal/lock"
	"example.com/reclog/store/internal/pager"
	"example.com/reclog/vfs"
)

// ResourceName is the store's name among its log's resources.
const ResourceName = "store"

// A resource is the store as its log sees it. The image holds uncommitted changes too, and restart redoes and
// undoes ops on top of it, so the log carries no pages.
type resource struct{ *Store }

// An object is a table or a queue.
type object struct {
	space    *space
	kind     kind
	name     []byte
	settings QueueOptions // a table has only PageSet

	// These are in the image, and only logged ops and the removal of garbage change them.
	tree    btree.Tree
	entries int64  // that are not marked
	marks   int64  // marked entries
	seq     uint64 // beyond that of every message

	locks     lock.Table
	writers   int     // open transactions that have changed it
	frozen    *holder // is clearing or deleting it
	dropped   bool
	littered  bool // it has garbage that only a sweep will find
	*delivery      // nil for a table
}

func (sp *space) define(k kind, name []byte, settings QueueOptions) *object {
	o := sp.objects[k][string(name)]
	if o == nil {
		o = &object{space: sp, kind: k, name: slices.Clone(name), tree: btree.Tree{Set: sp.pages.Sets[settings.PageSet], Scratch: &sp.scratch}}
		if sp.objects[k][string(name)] = o; k == queueKind {
			o.delivery = new(delivery)
		}
	}
	o.settings = settings
	return o
}

func (o *QueueOptions) append(b []byte) []byte {
	b = appendNumbers(b, uint64(o.PageSet), uint64(o.MaxDepth), uint64(o.MaxAttempts))
	return appendField(appendField(appendField(b, o.DeadLetter), o.Notes), string(o.Attributes))
}

func (sp *space) parseSettings(f *fields) QueueOptions {
	o := parseOptions(f)
	f.bad = f.bad || sp.pages.Sets[o.PageSet] == nil
	return o
}

var (
	_ logmgr.Reserver  = resource{}
	_ logmgr.Describer = resource{}
	_ logmgr.Imager    = resource{}
)

// Load implements [logmgr.Resource].
func (r resource) Load(fsys vfs.FS) (rba.LRSN, error) {
	r.pages = pager.New(fsys, r.dir)
	r.pages.Pool(0).Resize(defaultPoolSize)
	asOf, catalog, err := r.pages.Load()
	if r.poolSize != 0 {
		r.pages.Pool(0).Resize(r.poolSize)
	}
	if errors.Is(err, pager.ErrNoImage) {
		r.noImage = err
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	f := fields{rest: catalog}
	for r.lastStamp = max(r.lastStamp, f.number()); len(f.rest) > 0; {
		k, name, settings := kind(f.number()&1), f.bytes(), r.parseSettings(&f)
		if f.bad {
			return 0, fmt.Errorf("%w: the store's catalog is malformed", logmgr.ErrCorrupt)
		}
		o := r.define(k, name, settings)
		o.tree.Root, o.entries, o.marks, o.seq = pager.Ref(f.number()), int64(f.number()), int64(f.number()), f.number()
	}
	return asOf, nil
}

// Snapshot implements [logmgr.Resource].
func (r resource) Snapshot(asOf rba.LRSN) func() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := binary.AppendUvarint(nil, r.lastStamp)
	for k, objects := range r.objects {
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			o := objects[name]
			b = o.settings.append(appendField(append(b, byte(k)), name))
			b = appendNumbers(b, uint64(o.tree.Root), uint64(o.entries), uint64(o.marks), o.seq)
		}
	}
	save := r.pages.Snapshot(asOf, b, &r.mu)
	return func() error {
		defer r.wakeSweeper() // which may have been short of pages
		return save()
	}
}

// reservePages is kept free in each page set when the disk is full, for the changes that free space to copy pages into.
const reservePages = 64

// Reserve implements [logmgr.Reserver]: it finds the pages that an op may need before the op is logged.
func (r resource) Reserve(b []byte) error {
	var o op
	if err := o.parse(b); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reserve(&o)
}

func (s *Store) reserve(o *op) error {
	if err := s.pages.Err(); err != nil {
		return err
	}
	zero, set := s.pages.Sets[0], s.pages.Sets[0]
	if obj := s.objectOf(o); obj != nil {
		set = obj.tree.Set
	}
	// A message is up to three entries' worth: where it was, where it goes, and its index entry.
	need, spare := 3*btree.ChangePagesMax+pager.BlobPages(len(o.value)), 0
	if s.restarted && (o.code == opPut || o.code == opDefine) {
		spare = reservePages + pager.BlobPages(s.owed)
	}
	if set != zero {
		if err := provide(zero, s.pages.DirectoryPages(), 0); err != nil {
			return err
		}
		return provide(set, need, spare)
	}
	return provide(zero, need+s.pages.DirectoryPages(), spare)
}

// provide makes need pages free, with spare more free or about to be.
func provide(set *pager.Set, need, spare int) error {
	if set.Free() >= need+spare {
		return nil
	}
	err := set.Grow(need + spare - set.Free())
	switch {
	case err != nil && set.Unpin():
		return provide(set, need, spare)
	case err == nil, set.Free() >= need && set.Free()+set.Pending() >= need+spare:
		return nil
	case set.Free()+set.Pending() >= need+spare:
		return logmgr.ErrSaveFirst
	case vfs.IsFull(err):
		return fmt.Errorf("%w: page set %d cannot grow: %w", fullError{}, set.ID, err)
	}
	return fmt.Errorf("store: page set %d: %w", set.ID, err)
}
