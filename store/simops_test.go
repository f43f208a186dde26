package store_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"example.com/reclog/store"
)

// A worker is an open transaction.
type worker struct {
	*store.Tx
	slot       int
	edits      []edit
	savepoints []savepoint
}

type savepoint struct {
	store.Savepoint
	edits int
}

// A receipt is a message that has been leased out.
type receipt struct {
	store.Message
	address
}

var simOperations = []struct {
	name   string
	weight int
	do     func(*simulation) error
}{
	{"change", 24, onAWorker((*simulation).change)},
	{"many changes", 2, onAWorker((*simulation).manyChanges)},
	{"change in a scan", 2, onAWorker((*simulation).changeInScan)},
	{"read", 4, onAWorker((*simulation).read)},
	{"acknowledge", 2, onAWorker((*simulation).acknowledge)},
	{"savepoint", 4, onAWorker((*simulation).savepoint)},
	{"roll back to a savepoint", 4, onAWorker((*simulation).rollbackTo)},
	{"commit", 14, onAWorker((*simulation).commit)},
	{"roll back", 2, onAWorker((*simulation).rollback)},
	{"prepare", 2, onAWorker((*simulation).prepare)},
	{"resolve", 2, (*simulation).resolve},
	{"read what is locked", 2, (*simulation).readLocked},
	{"receive", 3, (*simulation).receive},
	{"define", 4, (*simulation).define},
	{"clear or delete", 1, (*simulation).clearOrDelete},
	{"read the feed", 1, (*simulation).readFeed},
	{"depths", 2, func(s *simulation) error { return s.compareDepths(s.model) }},
	{"checkpoint", 3, func(s *simulation) error { return s.store.Log().Checkpoint(s.ctx) }},
	{"start a checkpoint", 2, func(s *simulation) error {
		go s.store.Log().Checkpoint(s.ctx) //nolint:errcheck // later calls meet its failure
		return nil
	}},
	{"idle", 2, func(*simulation) error {
		time.Sleep(2 * time.Second)
		synctest.Wait()
		return nil
	}},
}

func (s *simulation) operate() error {
	if len(s.model.objects) == 0 {
		return s.define()
	}
	for {
		if op := oneOf(s.rand, simOperations...); s.rand.IntN(24) < op.weight {
			s.note("%s", op.name)
			if err := op.do(s); err != nil {
				return fmt.Errorf("%s: %w", op.name, err)
			}
			return nil
		}
	}
}

func onAWorker(do func(*simulation, *worker) error) func(*simulation) error {
	return func(s *simulation) error {
		slot := s.rand.IntN(slots)
		if _, taken := s.model.prepared[slot]; taken {
			return nil
		}
		w, err := s.worker(slot)
		if s.note("  in slot %d", slot); err != nil {
			return err
		}
		return do(s, w)
	}
}

func (s *simulation) worker(slot int) (*worker, error) {
	if s.open[slot] == nil {
		tx, err := s.store.Begin(s.ctx)
		if err != nil {
			return nil, err
		}
		s.open[slot] = &worker{Tx: tx, slot: slot}
	}
	return s.open[slot], nil
}

// unfinished returns the edits of the transactions that are in doubt or open, but for one's.
func (s *simulation) unfinished(m *model, except *worker) (edits [][]edit) {
	for slot := range slots {
		if w := s.open[slot]; w != nil && w != except {
			edits = append(edits, w.edits)
		}
		edits = append(edits, m.prepared[slot])
	}
	return edits
}

func (s *simulation) someObject() string {
	return oneOf(s.rand, slices.Sorted(maps.Keys(s.model.objects))...)
}

func (s *simulation) someKey(w *worker) string {
	n := s.rand.IntN(oneOf(s.rand, 4, 300))
	return fmt.Sprintf("%d%03d%s", w.slot, n, strings.Repeat("k", n%3*510))
}

var valueSource = func() string {
	b := make([]byte, 64<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return string(b)
}()

func (s *simulation) someValue() string {
	start := s.rand.IntN(16 << 10)
	return valueSource[start : start+s.rand.IntN(oneOf(s.rand, 2, 50, 50, 500, 6000, 6000, 40_000))]
}

// made records an edit, if the call that was to make it succeeded.
func (s *simulation) made(w *worker, e edit, err error) error {
	if s.note("  %v", e); err == nil {
		w.edits = append(w.edits, e)
	}
	return err
}

func (s *simulation) change(w *worker) error { return s.changeObject(w, s.someObject(), true) }

// manyChanges outgrows the buffer pool.
func (s *simulation) manyChanges(w *worker) (err error) {
	name := s.someObject()
	for n := s.rand.IntN(200); n > 0 && err == nil; n-- {
		err = s.changeObject(w, name, false)
	}
	return err
}

func (s *simulation) changeObject(w *worker, name string, mayDelay bool) error {
	switch adds := s.rand.IntN(4) > 0; {
	case isQueue(name) && adds:
		return s.enqueue(w, name, mayDelay)
	case isQueue(name):
		return s.dequeue(w, name, oneOf(s.rand, "", "", "a", "b"))
	case adds:
		return s.set(w, address{name, s.someKey(w)})
	}
	return s.delete(w, address{name, s.someKey(w)})
}

func (s *simulation) set(w *worker, a address) error {
	value := s.someValue()
	table, err := s.store.FindTable(a.object)
	if err == nil {
		err = w.Set(table, []byte(a.key), []byte(value))
	}
	return s.made(w, edit{store.ActionSet, a, item{value: value}}, err)
}

// lookUp returns what a worker should find at a key of a table.
func (s *simulation) lookUp(w *worker, a address) (value string, found bool) {
	for _, e := range slices.Backward(w.edits) {
		if e.address == a {
			return e.value, e.action == store.ActionSet
		}
	}
	it, found := s.model.items[a]
	return it.value, found
}

func (s *simulation) delete(w *worker, a address) error {
	table, err := s.store.FindTable(a.object)
	if err == nil {
		err = w.Delete(table, []byte(a.key))
	}
	if _, found := s.lookUp(w, a); !found {
		return err
	}
	return s.made(w, edit{action: store.ActionDelete, address: a}, err)
}

func (s *simulation) read(w *worker) error {
	a := address{s.someObject(), s.someKey(w)}
	if isQueue(a.object) {
		return s.store.View(s.ctx, func(tx *store.Tx) error { return s.compareQueue(s.model, tx, a.object) })
	}
	table, err := s.store.FindTable(a.object)
	if err != nil {
		return err
	}
	got, err := w.Get(table, []byte(a.key))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	} else if want, found := s.lookUp(w, a); found != (err == nil) || string(got) != want {
		return mismatch("%.8q has %d bytes (%v), want %d", a, len(got), err, len(want))
	}
	return s.compareScan(s.model, w, a.object, a.key[:1+s.rand.IntN(3)])
}

// changeInScan changes a worker's part of a table at, ahead of and behind a scan, which must see it as it then is.
func (s *simulation) changeInScan(w *worker) error {
	name, prefix := s.someObject(), slotName(w.slot)
	if isQueue(name) {
		return nil
	}
	table, err := s.store.FindTable(name)
	if err != nil {
		return err
	}
	var last string
	next := func() []edit {
		rest := slices.DeleteFunc(s.model.visible(name, prefix, w.edits, nil), func(e edit) bool { return e.key <= last })
		return rest[:min(len(rest), 1)]
	}
	for e, err := range w.ScanPrefix(table, []byte(prefix)) {
		if err != nil {
			return err
		}
		at := address{name, string(e.Key)}
		if err := sameEdits("a scan", []edit{{address: at, item: item{value: string(e.Value)}}}, next()); err != nil {
			return err
		}
		last = at.key
		if err := oneOf(s.rand, s.set, s.delete, s.delete)(w, oneOf(s.rand, at, at, address{name, s.someKey(w)})); err != nil {
			return err
		}
	}
	if err := sameEdits("the end of a scan", nil, next()); err != nil {
		return err
	}
	return s.compareScan(s.model, w, name, prefix)
}

// readLocked checks that a key which an unfinished transaction has changed makes a reader wait.
func (s *simulation) readLocked() error {
	edits := slices.DeleteFunc(slices.Concat(s.unfinished(s.model, nil)...), func(e edit) bool { return isQueue(e.object) })
	if len(edits) == 0 {
		return nil
	}
	e := oneOf(s.rand, edits...)
	ctx, cancel := context.WithTimeout(s.ctx, time.Millisecond)
	defer cancel()
	err := s.store.View(ctx, func(tx *store.Tx) error {
		table, err := s.store.FindTable(e.object)
		if err == nil {
			_, err = tx.Get(table, []byte(e.key))
		}
		return err
	})
	if err == nil || errors.Is(err, store.ErrNotFound) {
		return mismatch("{%v} is not locked", e)
	} else if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

func (s *simulation) enqueue(w *worker, name string, mayDelay bool) error {
	s.serial++
	m := store.Message{
		ID: fmt.Sprintf("%06d", s.serial), Body: []byte(s.someValue()),
		Priority: oneOf(s.rand, 0, 0, 4, 9), CorrelationID: oneOf(s.rand, "", "a", "b"),
	}
	e := messageEdit(name, m)
	if e.action = store.ActionEnqueue; mayDelay && s.rand.IntN(3) == 0 {
		m.NotBefore = time.Now().Add(s.someDelay())
		e.due = m.NotBefore.UnixNano()
	}
	q, err := s.store.FindQueue(name)
	if err == nil {
		err = w.Enqueue(q, m)
	}
	return s.made(w, e, err)
}

func (s *simulation) someDelay() time.Duration {
	return time.Second + time.Duration(s.rand.Int64N(int64(4*time.Second)))
}

// next returns the message that a worker should be given, if there is one. Its own delayed ones wait for its commit.
func (s *simulation) next(w *worker, name, correlation string) []edit {
	now := time.Now().UnixNano()
	ready := slices.DeleteFunc(s.model.visible(name, "", w.edits, s.unfinished(s.model, w)), func(e edit) bool {
		_, committed := s.model.items[e.address]
		return e.due > now || e.due != 0 && !committed || correlation != "" && e.correlation != correlation
	})
	slices.SortStableFunc(ready, func(a, b edit) int { return cmp.Compare(b.priority, a.priority) })
	return ready[:min(len(ready), 1)]
}

func (s *simulation) dequeue(w *worker, name, correlation string) error {
	want := s.next(w, name, correlation)
	q, err := s.store.FindQueue(name)
	var m store.Message
	if err == nil && correlation == "" {
		m, err = w.Dequeue(q)
	} else if err == nil {
		m, err = w.DequeueCorrelated(q, correlation)
	}
	if errors.Is(err, store.ErrEmpty) {
		return sameEdits("a dequeue", nil, want)
	} else if err == nil {
		err = sameEdits("a dequeue", []edit{messageEdit(name, m)}, want)
	}
	return s.made(w, edit{action: store.ActionDequeue, address: address{name, m.ID}}, err)
}

func (s *simulation) receive() error {
	name, lease := s.someObject(), s.someDelay()
	want := s.next(new(worker), name, "")
	if !isQueue(name) || len(want) == 0 {
		return nil
	}
	q, err := s.store.FindQueue(name)
	if err != nil {
		return err
	}
	want[0].attempts, want[0].due = want[0].attempts+1, time.Now().Add(lease).UnixNano()
	m, err := s.store.Receive(s.ctx, q, lease)
	if err := s.durably(err, func(m *model) { m.items[want[0].address] = want[0].item }); err != nil {
		return err
	}
	s.leases = append(s.leases, receipt{m, want[0].address})
	return sameEdits("a receive", []edit{messageEdit(name, m)}, want)
}

func (s *simulation) acknowledge(w *worker) error {
	if len(s.leases) == 0 {
		return nil
	}
	r := oneOf(s.rand, s.leases...)
	seen := s.model.visible(r.object, r.key, w.edits, s.unfinished(s.model, w))
	held := len(seen) == 1 && seen[0].attempts == r.Attempts
	switch err := w.Ack(r.Message); {
	case err != nil && !errors.Is(err, store.ErrLeaseLost) && !errors.Is(err, store.ErrNoObject):
		return err
	case held != (err == nil):
		return mismatch("acknowledging %v: %v, though held is %t", r.address, err, held)
	case held:
		return s.made(w, edit{action: store.ActionDequeue, address: r.address}, nil)
	}
	return nil
}

func (s *simulation) savepoint(w *worker) error {
	w.savepoints = append(w.savepoints, savepoint{w.Savepoint(), len(w.edits)})
	return nil
}

func (s *simulation) rollbackTo(w *worker) error {
	if len(w.savepoints) == 0 {
		return nil
	}
	i := s.rand.IntN(len(w.savepoints))
	w.savepoints, w.edits = w.savepoints[:i+1], w.edits[:w.savepoints[i].edits]
	return w.RollbackTo(w.savepoints[i].Savepoint)
}

func (s *simulation) commit(w *worker) error {
	delete(s.open, w.slot)
	return s.durably(w.Commit(), func(m *model) { m.commit(w.edits...) })
}

func (s *simulation) rollback(w *worker) error {
	delete(s.open, w.slot)
	return w.Rollback()
}

func (s *simulation) prepare(w *worker) error {
	delete(s.open, w.slot)
	return s.durably(w.Prepare(slotName(w.slot)), func(m *model) { m.prepared[w.slot] = w.edits })
}

func (s *simulation) resolve() error {
	if len(s.model.prepared) == 0 {
		return nil
	}
	slot := oneOf(s.rand, slices.Sorted(maps.Keys(s.model.prepared))...)
	end, edits := s.store.CommitPrepared, s.model.prepared[slot]
	if s.rand.IntN(2) == 0 {
		end, edits = s.store.RollbackPrepared, nil
	}
	s.note("  slot %d keeps %d edits", slot, len(edits))
	return s.durably(end(s.ctx, slotName(slot)), func(m *model) {
		delete(m.prepared, slot)
		m.commit(edits...)
	})
}

func (s *simulation) define() (err error) {
	name, pageSet := oneOf(s.rand, "Q1", "Q2", "T1", "T2"), s.rand.IntN(2)
	if _, exists := s.model.objects[name]; exists {
		return nil
	}
	if s.note("  %s in page set %d", name, pageSet); isQueue(name) {
		_, err = s.store.DefineQueue(s.ctx, name, store.QueueOptions{PageSet: pageSet})
	} else {
		_, err = s.store.DefineTable(s.ctx, name, store.TableOptions{PageSet: pageSet})
	}
	return s.durably(err, func(m *model) {
		m.objects[name] = pageSet
		m.commit(edit{action: store.ActionDefine, address: address{object: name}})
	})
}

func (s *simulation) clearOrDelete() error {
	for slot := range slots {
		if w := s.open[slot]; w != nil {
			if err := s.commit(w); err != nil {
				return err
			}
		}
	}
	return s.remove(s.someObject(), oneOf(s.rand, store.ActionClear, store.ActionDrop))
}

func (s *simulation) remove(name string, action store.Action) error {
	s.note("  %s %s", action, name)
	err := s.callRemove(name, action)
	if errors.Is(err, store.ErrInUse) && len(s.model.prepared) > 0 {
		return nil
	} else if err == nil && slices.ContainsFunc(slices.Concat(s.unfinished(s.model, nil)...), func(e edit) bool { return e.object == name }) {
		return mismatch("%s was emptied under a transaction in doubt", name)
	}
	return s.durably(err, func(m *model) {
		if m.commit(edit{action: action, address: address{object: name}}); action == store.ActionDrop {
			delete(m.objects, name)
		}
	})
}

func (s *simulation) callRemove(name string, action store.Action) error {
	q, _ := s.store.FindQueue(name)
	table, _ := s.store.FindTable(name)
	switch {
	case isQueue(name) && action == store.ActionClear:
		return s.store.ClearQueue(s.ctx, q)
	case isQueue(name):
		return s.store.DeleteQueue(s.ctx, q)
	case action == store.ActionClear:
		return s.store.ClearTable(s.ctx, table)
	}
	return s.store.DeleteTable(s.ctx, table)
}

func (s *simulation) readFeed() error {
	commits, err := s.compareFeed(s.model)
	if err != nil || len(commits) == 0 {
		return err
	}
	i := s.rand.IntN(len(commits))
	return s.durably(s.feed.Done(s.ctx, commits[i]), func(m *model) { m.feed = m.feed[i+1:] })
}
