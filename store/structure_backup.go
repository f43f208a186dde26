package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/reclog/rba"
	"example.com/reclog/store/internal/btree"
)

// A structure's backup is parts, in one member's log, which hold the ops that would build it. Once they and every
// member's log up to the backup are durable, each log gets an end record, and any one of those makes it count.

// A StructureRecord is a record of a structure's backup, from one of type [logmgr.TypeStructure].
type StructureRecord struct {
	Structure string
	Taken     time.Time
	End       bool   // it is no part, but says that the backup is complete
	Owner     string // for an end, the member whose log has the parts
	Entries   int    // for a part, how many queues and messages it holds

	id, taken uint64
	ops       []byte
	end       backupEnd
}

// A backupEnd says where recovery starts.
type backupEnd struct {
	id, taken   uint64
	self, owner string // members: that whose log this is, and that whose log has the parts
	parts       uint64
	size        int64
	lastStamp   uint64
	from        map[string]rba.RBA // the backup has each member's changes before this
}

const partBytes = 256 << 10

func (st *structure) appendHead(b []byte, taken, end uint64) []byte {
	return appendNumbers(appendField(b, st.structure), st.id, taken, end)
}

func (e *backupEnd) append(b []byte) []byte {
	b = appendNumbers(appendField(appendField(b, e.self), e.owner), e.parts, uint64(e.size), e.lastStamp)
	for _, member := range slices.Sorted(maps.Keys(e.from)) {
		b = binary.AppendUvarint(appendField(b, member), uint64(e.from[member]))
	}
	return b
}

// ParseStructureRecord decodes a record's data, which the result refers to.
func ParseStructureRecord(b []byte) (r StructureRecord, _ error) {
	f := fields{rest: b}
	r.Structure, r.id, r.taken, r.End = string(f.bytes()), f.number(), f.number(), f.number() != 0
	if r.Taken = timeOf(r.taken); !r.End {
		for r.ops = f.rest; len(f.rest) > 0 && !f.bad; r.Entries++ {
			f.bytes()
		}
		return r, malformedIf(f.bad)
	}
	r.end = backupEnd{r.id, r.taken, string(f.bytes()), string(f.bytes()), f.number(), int64(f.number()), f.number(), map[string]rba.RBA{}}
	for r.Owner = r.end.owner; len(f.rest) > 0 && !f.bad; {
		member := string(f.bytes())
		r.end.from[member] = rba.RBA(f.number())
	}
	return r, malformedIf(f.bad)
}

func (st *structure) backUpIfUsable(ctx context.Context, owner *Store, size int64) error {
	done, err := st.exclude(ctx)
	if err != nil {
		return err
	}
	defer done()
	st.mu.Lock()
	err = st.unavailable()
	st.mu.Unlock()
	if err != nil {
		return err
	}
	return st.backUp(ctx, owner, size)
}

// backUp also gives the structure a size, unless that is 0.
func (st *structure) backUp(ctx context.Context, owner *Store, size int64) (err error) {
	members := st.group.members
	for _, s := range members {
		if _, held := s.log.FindHold(st.hold()); !held {
			if err := s.log.Hold(ctx, st.hold(), s.log.Bounds().End); err != nil {
				return err
			}
		}
	}
	end := backupEnd{id: st.id, owner: owner.name, from: map[string]rba.RBA{}}
	var queues []frozenQueue
	var thaw func()
	st.group.logs.Between(func() {
		for _, s := range members {
			end.from[s.name] = s.log.Bounds().End
		}
		st.mu.Lock()
		defer st.mu.Unlock()
		st.begun = max(uint64(instant(time.Now())), st.begun+1, st.latest.taken+1)
		end.taken, end.size, end.lastStamp = st.begun, cmp.Or(size, st.size), st.lastStamp
		for _, q := range st.objects[queueKind] {
			queues = append(queues, frozenQueue{op{code: opDefine, kind: queueKind, name: q.name, tag: tag(q.seq), value: q.settings.append(nil)}, q.tree})
		}
		thaw, err = st.pages.Freeze(), st.refusal
	})
	if err == nil {
		err = st.writeParts(ctx, owner, &end, queues)
	}
	st.mu.Lock()
	thaw()
	st.mu.Unlock()

	for _, step := range []func(*Store) error{
		func(s *Store) error { return s.forceAll(ctx) },
		func(s *Store) error {
			end.self = s.name
			_, err := s.log.AppendStructure(ctx, end.append(st.appendHead(nil, end.taken, 1)))
			return cmp.Or(err, s.forceAll(ctx))
		},
		func(s *Store) error { return s.log.Hold(ctx, st.hold(), end.from[s.name]) },
	} {
		for i := 0; i < len(members) && err == nil; i++ {
			err = step(members[i])
		}
	}
	if err == nil {
		st.mu.Lock()
		defer st.mu.Unlock()
		st.latest, st.size = end, end.size
	}
	return err
}

// A frozenQueue is a queue as it was when a backup began.
type frozenQueue struct {
	definition op
	tree       btree.Tree
}

func (st *structure) writeParts(ctx context.Context, owner *Store, end *backupEnd, queues []frozenQueue) error {
	part := st.appendHead(nil, end.taken, 0)
	var entry []byte
	head := len(part)
	for i, q := range queues {
		part = appendField(part, append(q.definition.appendHead(entry[:0]), q.definition.value...))
		for from := []byte{readyKeys}; from != nil; {
			var next []byte
			var failure error
			st.mu.Lock()
			err := q.tree.Ascend(from, func(it btree.Item) bool {
				if it.Key()[0] == correlatedKeys {
					return false
				} else if len(part) >= partBytes {
					next = bytes.Clone(it.Key())
					return false
				}
				o := op{code: opRestore, kind: queueKind, name: q.definition.name, key: it.Key(), tag: tag(it.Tag())}
				entry, failure = q.tree.AppendValue(o.appendHead(entry[:0]), it, it.Len())
				part = appendField(part, entry)
				return failure == nil
			})
			st.mu.Unlock()
			if err = cmp.Or(err, failure); err == nil && (len(part) >= partBytes || next == nil && i == len(queues)-1) {
				_, err = owner.log.AppendStructure(ctx, part)
				part, end.parts = part[:head], end.parts+1
			}
			if from = next; err != nil {
				return err
			}
		}
	}
	return nil
}

// keepBackedUp looks, after each member's checkpoint, for a structure that would take longer to recover than it need.
func (g *Group) keepBackedUp() {
	for {
		select {
		case <-g.life.Done():
			return
		case <-g.backerWake:
		}
		for _, h := range g.members[0].Structures() {
			info := h.Info()
			i := slices.IndexFunc(g.members, func(s *Store) bool {
				from, _ := s.log.FindHold(h.st.hold())
				return int64(s.log.Bounds().End-from) > 2*info.Used+g.slack
			})
			if i < 0 || info.Err != nil {
				continue
			}
			if err := h.st.backUpIfUsable(g.life, g.members[i], 0); err != nil && g.life.Err() == nil && !errors.Is(err, ErrStructureFailed) {
				g.logger.Warn("RLOG016E a structure's backup failed; will try again", "structure", info.Name, "cause", err.Error())
			}
		}
	}
}
