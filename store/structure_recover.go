package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

var (
	errNoBackup = errors.New("no log has a backup of it")
	errMembers  = errors.New("it needs every member's log")
)

// recover rebuilds the structure, or leaves it failed.
func (st *structure) recover(ctx context.Context, by *Store) error {
	err := st.alone(ctx, by, func() error {
		if err := st.rebuild(ctx, by); err != nil {
			return err
		}
		return st.start() // before anything in doubt can be rolled back, which would only be logged
	})
	if err == nil {
		return nil
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.fail(err)
	return st.failed(err)
}

// start lets the structure be used, unless it or a member has failed meanwhile.
func (st *structure) start() error {
	st.mu.Lock()
	defer st.mu.Unlock()
	err := st.refusal
	for _, s := range st.group.members {
		err = cmp.Or(s.refusal, err)
	}
	if err != nil {
		return err
	}
	for _, obj := range st.former {
		obj.dropped = st.objects[queueKind][string(obj.name)] != obj
	}
	clear(st.former)
	st.resume()
	return nil
}

// alone calls f when no transaction can log a change to the structure, which nobody can start to use.
func (st *structure) alone(ctx context.Context, by *Store, f func() error) error {
	if err := by.View(ctx, func(tx *Tx) (err error) {
		st.mu.Lock()
		defer st.mu.Unlock()
		for tx.hold(); err == nil; {
			i := slices.IndexFunc(st.active, func(h *holder) bool {
				return !h.prepared && slices.ContainsFunc(h.uses, func(u use) bool { return u.space == &st.space })
			})
			if i < 0 {
				break
			}
			err = tx.wait(&st.active[i].Owner)
		}
		return err
	}); err != nil {
		return err
	}
	st.group.deciding.Lock()
	defer st.group.deciding.Unlock()
	return f()
}

func (st *structure) rebuild(ctx context.Context, by *Store) error {
	end, err := st.findBackup(ctx)
	if err != nil {
		return err
	}
	st.mu.Lock()
	st.id, st.size, st.latest, st.lastStamp, st.refusal = end.id, end.size, end, max(st.lastStamp, end.lastStamp), nil
	for _, h := range st.active { // what is in doubt will be locked afresh
		for i, u := range h.uses {
			if u.space == &st.space {
				h.uses[i] = use{object: u.object}
			}
		}
	}
	st.mu.Unlock()
	if err := st.load(ctx, &end); err != nil {
		return err
	} else if err := st.replay(ctx, &end); err != nil {
		return err
	} else if err := st.eachInDoubt(ctx, st.relock); err != nil {
		return err
	}
	if len(end.from) < len(st.group.members) { // a new member's log must be known to be needed before it is
		return st.backUp(ctx, by, 0)
	}
	return nil
}

// backupRecords yields the structure's backup records in a member's log, from an RBA on. An error ends it.
func (st *structure) backupRecords(ctx context.Context, s *Store, from rba.RBA) iter.Seq2[StructureRecord, error] {
	return func(yield func(StructureRecord, error) bool) {
		for rec, err := range s.log.All(ctx, from) {
			var r StructureRecord
			if err == nil && rec.Type == logmgr.TypeStructure {
				r, err = ParseStructureRecord(rec.Data)
			}
			if (err != nil || r.Structure == string(st.structure)) && !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// findBackup returns the latest backup, having checked that the members are those that it needs.
func (st *structure) findBackup(ctx context.Context) (latest backupEnd, _ error) {
	g, own := st.group, map[string]backupEnd{}
	for _, s := range g.members {
		hold, held := s.log.FindHold(st.hold())
		if !held && slices.Contains(s.lost, st.hold()) {
			return latest, fmt.Errorf("%w, and member %q has been restored; delete the structure to go on without its messages", errMembers, s.name)
		} else if !held {
			continue
		} else if err := s.forceAll(ctx); err != nil {
			return latest, err
		}
		for r, err := range st.backupRecords(ctx, s, hold) {
			if err != nil {
				return latest, fmt.Errorf("member %q: %w", s.name, err)
			} else if !r.End {
				continue
			}
			if own[s.name] = r.end; r.taken > latest.taken {
				latest = r.end
			}
		}
	}
	if latest.from == nil {
		return latest, errNoBackup
	}
	for name, from := range latest.from {
		s := g.Member(name)
		if s == nil {
			return latest, fmt.Errorf("%w, and the group was opened without member %q", errMembers, name)
		}
		if hold, held := s.log.FindHold(st.hold()); !held || from < hold || from > s.log.Bounds().End {
			return latest, fmt.Errorf("%w, and that in %s is not the one that member %q had", errMembers, s.dir, name)
		}
	}
	for name, end := range own {
		if end.id != latest.id || end.self != name {
			return latest, fmt.Errorf("%w, and member %q has that of another structure or member; open the group without it or, if that "+
				"structure is not wanted, drop its hold %q", errMembers, name, st.hold())
		}
	}
	return latest, nil
}

func (st *structure) load(ctx context.Context, end *backupEnd) error {
	owner, left := st.group.Member(end.owner), end.parts
	if owner == nil {
		return errMalformed
	}
	// An earlier backup that was cut short can have the same time, if the clock is behind.
	for r, err := range st.backupRecords(ctx, owner, end.from[end.owner]) {
		if err != nil || left == 0 {
			return err
		} else if r.End || r.taken != end.taken {
			continue
		}
		left--
		for f := (fields{rest: r.ops}); len(f.rest) > 0; {
			if err := st.redo(f.bytes(), nil); err != nil {
				return err
			}
		}
	}
	if left > 0 {
		return fmt.Errorf("%w: the log of member %q lacks %d parts of the backup", ErrCorrupt, end.owner, left)
	}
	return nil
}

// replay applies every member's changes since the backup, in the order in which they were made.
func (st *structure) replay(ctx context.Context, end *backupEnd) error {
	var logs []iter.Seq2[logmgr.Record, error]
	for name, from := range end.from {
		s := st.group.Member(name)
		rm := s.manager(logmgr.SharedResource)
		logs = append(logs, func(yield func(logmgr.Record, error) bool) {
			for rec, err := range s.log.All(ctx, from) {
				if (err != nil || rec.RM == rm) && !yield(rec, err) {
					return
				}
			}
		})
	}
	for rec, err := range logmgr.Merge(logs...) {
		if b, _, ok := rec.Ops(); ok {
			err = st.redo(b, st.structure)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// redo performs an op if it names this structure. Those of a backup name none.
func (st *structure) redo(b, structure []byte) error {
	var o op
	if err := o.parse(b); err != nil || string(o.structure) != string(structure) {
		return err
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.refusal != nil {
		return st.refusal
	}
	if old := st.former[string(o.name)]; old != nil && o.code == opDefine && st.objects[queueKind][string(o.name)] == nil {
		old.dropped, old.writers, old.seq, old.delivery, st.objects[queueKind][string(o.name)] = false, 0, 0, new(delivery), old
	}
	return st.perform(&o)
}

// eachInDoubt visits, with the lock held, each undo op for the structure of every member's prepared transactions.
func (st *structure) eachInDoubt(ctx context.Context, visit func(*holder, *op) error) error {
	for _, s := range st.group.members {
		if err := s.eachInDoubt(ctx, &st.space, visit); err != nil {
			return err
		}
	}
	return nil
}
