package store_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

// A simulation is one schedule being carried out.
type simulation struct {
	rand    *rand.Rand
	disk    *crashfs.Disk
	options logmgr.Options
	trouble diskTrouble
	feeds   bool
	story   strings.Builder
	serial  int

	outgrown  bool         // see weigh
	afterEach func() error // if not nil, follows each operation that succeeds

	model *model
	maybe *model // what the store may be instead, after a call that was cut short

	calm, failed atomic.Bool
	hookMu       sync.Mutex
	hookRand     *rand.Rand

	// Of the life under way:
	ctx    context.Context
	store  *store.Store
	feed   *store.Feed
	open   map[int]*worker // by slot
	leases []receipt
}

// A diskTrouble is how the disk misbehaves, besides crashing.
type diskTrouble struct {
	name  string
	full  bool
	leaks bool // pages that only an unreadable one points to stay in use
	fault func(*simulation, crashfs.Op) crashfs.Fault
}

const pageSetFiles, dataSetFiles = "pageset.", "active."

func isFile(op crashfs.Op, prefix string) bool { return strings.HasPrefix(path.Base(op.Path), prefix) }

var diskTroubles = []diskTrouble{
	{name: "none"},
	{name: "none"},
	{name: "a full disk", full: true},
	{name: "failed syncs of page sets", fault: func(s *simulation, op crashfs.Op) crashfs.Fault {
		return s.failIf(op.Kind == crashfs.Sync && isFile(op, pageSetFiles), 5)
	}},
	{name: "failed changes", fault: func(s *simulation, op crashfs.Op) crashfs.Fault { return s.failIf(op.Kind.IsStep(), 100) }},
	{name: "failed reads of page sets", leaks: true, fault: func(s *simulation, op crashfs.Op) crashfs.Fault {
		return s.failIf(op.Kind == crashfs.Read && isFile(op, pageSetFiles), 50)
	}},
}

func (s *simulation) failIf(concerned bool, odds int) crashfs.Fault {
	if !concerned || s.hookRand.IntN(odds) > 0 {
		return crashfs.Fault{}
	}
	s.failed.Store(true)
	return crashfs.Fault{Err: crashfs.ErrIO}
}

func (s *simulation) hook(op crashfs.Op) (fault crashfs.Fault) {
	s.hookMu.Lock()
	if s.trouble.fault != nil && !s.calm.Load() {
		fault = s.trouble.fault(s, op)
	}
	yield := op.Kind.IsStep() && s.hookRand.IntN(2) == 0
	if s.hookMu.Unlock(); yield {
		runtime.Gosched() // so that changes go on during a save
	}
	return fault
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newSimulation(seed uint64) *simulation {
	r := rand.New(rand.NewPCG(seed, 1))
	return &simulation{
		rand: r, hookRand: rand.New(rand.NewPCG(seed, 2)), disk: crashfs.New(seed),
		trouble: oneOf(r, diskTroubles...), feeds: r.IntN(2) == 0,
		options: logmgr.Options{
			DataSets: 4, DataSetSize: oneOf[int64](r, 256<<10, 1<<20), LogLoad: oneOf(r, 200, 0), FailWhenFull: true,
			Compression: oneOf(r, compress.None, compress.None, compress.RLE),
		},
		model: &model{objects: map[string]int{}, items: map[address]item{}, prepared: map[int][]edit{}},
	}
}

func (s *simulation) note(format string, args ...any) { fmt.Fprintf(&s.story, format+"\n", args...) }

// play returns the first promise that the store breaks.
func (s *simulation) play(t *testing.T) (err error) {
	s.note("%+v, feed %t, trouble: %s", s.options, s.feeds, s.trouble.name)
	s.disk.SetHook(s.hook)
	synctest.Test(t, func(t *testing.T) {
		var cancel func()
		s.ctx, cancel = context.WithTimeout(t.Context(), 24*time.Hour) // which ends a wait that nothing else would
		defer cancel()
		for lives := 1 + s.rand.IntN(4); lives > 0 && err == nil; lives-- {
			err = s.troubledLife()
		}
		if err == nil {
			err = s.calmLife()
		}
	})
	return err
}

func (s *simulation) troubledLife() error {
	fsys := s.disk.FS()
	s.failed.Store(false)
	if s.rand.IntN(3) > 0 {
		step := 1 + s.rand.IntN(oneOf(s.rand, 15, 60, 150, 400))
		s.note("a crash is due at step %d", step)
		oneOf(s.rand, s.disk.PowerCutAt, s.disk.PowerCutAt, s.disk.KillAt)(step)
	}
	err := s.restart()
	if err == nil && s.trouble.full {
		s.disk.SetCapacity(s.disk.Stats().BytesUsed + oneOf(s.rand, 0, s.rand.Int64N(3<<20)))
	}
	for n := s.rand.IntN(80); n > 0 && err == nil; n-- {
		if err = s.operate(); err == nil && s.afterEach != nil {
			err = s.afterEach()
		}
		if s.weigh(); s.refused(err) {
			s.note("  %v", err)
			err = nil
		}
	}
	ending := oneOf(s.rand, "close", "kill", "power cut", "power cut")
	if err == nil && ending == "close" {
		err = s.store.Close()
	}
	crashed := s.disk.FS() != fsys
	s.note("%s, crashed %t: %v", ending, crashed, err)
	switch ending {
	case "kill":
		s.disk.Kill()
	case "power cut":
		s.disk.PowerCut()
	}
	s.abandon()
	s.disk.PowerCutAt(0)
	if err == nil || s.excused(err, crashed) {
		return nil
	}
	return err
}

// excused reports whether what was done to the disk explains the error that ended a life.
func (s *simulation) excused(err error, crashed bool) bool {
	if _, damage := errors.AsType[*store.DamageError](err); damage || errors.Is(err, errMismatch) {
		return false
	}
	return crashed || s.failed.Load() || s.trouble.full && s.outgrown && errors.Is(err, store.ErrFull)
}

// weigh notes when it might take more than the log's reserve to roll the unfinished transactions back. They can then
// end only as offload goes on, which a full disk stops.
func (s *simulation) weigh() {
	bytes, latest := 0, map[address]int{}
	for _, e := range slices.Concat(s.unfinished(s.model, nil)...) {
		bytes += 128 + len(e.key) + max(latest[e.address], len(s.model.items[e.address].value))
		latest[e.address] = len(e.value)
	}
	s.outgrown = s.outgrown || int64(bytes) > int64(s.options.DataSets-1)*s.options.DataSetSize/8
}

// refused reports whether a call was rightly turned down for want of room, and so changed nothing.
func (s *simulation) refused(err error) bool {
	return s.trouble.full && errors.Is(err, store.ErrFull) && !errors.Is(err, store.ErrFailed) && !errors.Is(err, logmgr.ErrUnitEnded) && s.maybe == nil
}

// abandon ends the goroutines of a store that may have crashed, failed or been closed.
func (s *simulation) abandon() {
	if s.store != nil {
		_ = s.store.Close()
	}
}

// durably changes the model as a call that ended in err has changed the store, or may have.
func (s *simulation) durably(err error, change func(*model)) error {
	if err == nil {
		change(s.model)
	} else if errors.Is(err, store.ErrUnknownOutcome) || !s.refused(err) {
		s.maybe = s.model.clone()
		change(s.maybe)
	}
	return err
}

// restart opens the store, and finds which model it is.
func (s *simulation) restart() (err error) {
	s.note("open")
	options := s.options
	options.FS, s.open, s.leases = s.disk.FS(), map[int]*worker{}, nil
	if s.store, err = store.Open("/store", store.Options{Log: options, PoolSize: 1 << 20}); err != nil {
		return fmt.Errorf("open: %w", err)
	}
	if len(s.store.Usage().PageSets) == 1 {
		if err = s.store.DefineBufferPool(s.ctx, 1, 1<<20); err == nil {
			err = s.store.DefinePageSet(s.ctx, 1, s.rand.IntN(2))
		}
	}
	if err == nil && s.feeds {
		s.feed, err = s.store.Feed(s.ctx, "all")
	}
	if err != nil {
		return err
	}
	if err = s.compare(s.model); errors.Is(err, errMismatch) && s.maybe != nil {
		if other := s.compare(s.maybe); errors.Is(other, errMismatch) {
			return errors.Join(err, other)
		} else if err = other; err == nil {
			s.model = s.maybe
		}
	}
	if err != nil {
		return fmt.Errorf("after restart: %w", err)
	}
	s.maybe = nil
	return nil
}

// compare checks all that can be read of a store with no transaction open.
func (s *simulation) compare(m *model) error {
	var xids []string
	for _, slot := range slices.Sorted(maps.Keys(m.prepared)) {
		xids = append(xids, slotName(slot))
	}
	if got := s.store.InDoubt(); !slices.Equal(got, xids) {
		return mismatch("in doubt: %q, want %q", got, xids)
	}
	if err := s.compareDepths(m); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(m.objects)) {
		err := s.store.View(s.ctx, func(tx *store.Tx) (err error) {
			if isQueue(name) {
				return s.compareQueue(m, tx, name)
			}
			for slot := range slots {
				if _, locked := m.prepared[slot]; !locked && err == nil {
					err = s.compareScan(m, &worker{Tx: tx}, name, slotName(slot))
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	_, err := s.compareFeed(m)
	return err
}

func (s *simulation) compareDepths(m *model) error {
	depths, pageSets := map[string]int64{}, map[string]int{}
	for _, info := range append(s.store.Queues(), s.store.Tables()...) {
		depths[info.Name], pageSets[info.Name] = info.Entries, info.PageSet
	}
	if want := m.depths(s.unfinished(m, nil)); !maps.Equal(depths, want) || !maps.Equal(pageSets, m.objects) {
		return mismatch("depths %v in page sets %v, want %v in %v", depths, pageSets, want, m.objects)
	}
	return nil
}

func (s *simulation) compareScan(m *model, w *worker, name, prefix string) error {
	table, err := s.store.FindTable(name)
	if err != nil {
		return err
	}
	var got []edit
	for e, err := range w.ScanPrefix(table, []byte(prefix)) {
		if err != nil {
			return err
		}
		got = append(got, edit{address: address{name, string(e.Key)}, item: item{value: string(e.Value)}})
	}
	return sameEdits(name, got, m.visible(name, prefix, w.edits, nil))
}

func (s *simulation) compareQueue(m *model, tx *store.Tx, name string) error {
	q, err := s.store.FindQueue(name)
	if err != nil {
		return err
	}
	var got []edit
	for message, err := range tx.Browse(q) {
		if err != nil {
			return err
		}
		got = append(got, messageEdit(name, message))
	}
	slices.SortFunc(got, byKey)
	return sameEdits(name, got, m.visible(name, "", nil, s.unfinished(m, nil)))
}

func (s *simulation) compareFeed(m *model) (commits []*store.Commit, _ error) {
	if !s.feeds {
		return nil, nil
	}
	var got []edit
	for commit, err := range s.feed.Commits(s.ctx) {
		if err != nil {
			return nil, err
		}
		for c, err := range commit.Changes(s.ctx) {
			if err != nil {
				return nil, err
			}
			e := messageEdit(c.Queue, c.Message)
			if c.Table != "" {
				e = edit{address: address{c.Table, string(c.Key)}, item: item{value: string(c.Value)}}
			}
			e.action = c.Action
			got = append(got, e)
		}
		commits = append(commits, commit)
	}
	if len(commits) != len(m.feed) {
		return nil, mismatch("the feed has %d commits, want %d", len(commits), len(m.feed))
	}
	return commits, sameEdits("the feed", got, slices.Concat(m.feed...))
}

// calmLife is on a sound disk, which has room once the store is open. It takes everything out, entry by entry.
func (s *simulation) calmLife() error {
	defer s.abandon()
	if s.calm.Store(true); s.outgrown {
		s.disk.SetCapacity(-1)
	}
	err := s.restart()
	s.disk.SetCapacity(-1)
	time.Sleep(time.Hour) // offload catches up, and all messages fall due
	for len(s.model.prepared) > 0 && err == nil {
		err = s.resolve()
	}
	for _, name := range slices.Sorted(maps.Keys(s.model.objects)) {
		if err == nil {
			err = s.exhaust(name)
		}
	}
	if err == nil {
		err = s.checkPages(1)
	}
	for _, name := range slices.Sorted(maps.Keys(s.model.objects)) {
		if err == nil {
			err = s.remove(name, store.ActionDrop)
		}
	}
	if err != nil {
		return fmt.Errorf("calm life: %w", err)
	}
	return errors.Join(s.checkPages(0), s.compare(s.model), s.store.Close())
}

func (s *simulation) exhaust(name string) error {
	for slot := range slots {
		w, err := s.worker(slot)
		prefix := slotName(slot)
		if isQueue(name) {
			prefix = ""
		}
		for _, e := range s.model.visible(name, prefix, nil, nil) {
			if err == nil && isQueue(name) {
				err = s.dequeue(w, name, "")
			} else if err == nil {
				err = s.delete(w, e.address)
			}
		}
		if err == nil {
			err = s.commit(w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkPages allows each page set the two pages set aside for roots, and so many for each object; and page set 0 one
// for the directory.
func (s *simulation) checkPages(each int) error {
	synctest.Wait()
	most := [...]int{3, 2}
	if s.feeds {
		most[0]++ // for the table that names the feed
	}
	for _, pageSet := range s.model.objects {
		most[pageSet] += each
	}
	for _, set := range s.store.Usage().PageSets {
		if set.Used > most[set.ID] && !s.trouble.leaks {
			return mismatch("page set %d uses %d pages when empty, want at most %d", set.ID, set.Used, most[set.ID])
		}
	}
	return nil
}
