package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/store/storetest"
	"example.com/reclog/vfs/crashfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a store in memory, with a queue and a table that it finds again after each restart.
type rig struct {
	*storetest.Machine
	t *testing.T
}

func newRig(t *testing.T, opts ...store.Options) rig {
	t.Helper()
	return rig{storetest.New(t, append(opts, store.Options{})[0]), t}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (r rig) q() *store.Queue  { return must(r.Queue(r.t.Context(), "Q")) }
func (r rig) tb() *store.Table { return must(r.Table(r.t.Context(), "T")) }
func (r rig) begin() *store.Tx { return must(r.Begin(r.t.Context())) }

func (r rig) update(f func(*store.Tx) error) {
	r.t.Helper()
	require.NoError(r.t, r.Update(r.t.Context(), f))
}

func (r rig) set(pairs ...string) {
	r.t.Helper()
	tb := r.tb()
	r.update(func(tx *store.Tx) (err error) {
		for i := 0; i < len(pairs); i += 2 {
			err = errors.Join(err, tx.Set(tb, []byte(pairs[i]), []byte(pairs[i+1])))
		}
		return err
	})
}

func (r rig) put(bodies ...string) {
	r.t.Helper()
	q := r.q()
	r.update(func(tx *store.Tx) (err error) {
		for _, body := range bodies {
			err = errors.Join(err, tx.Enqueue(q, store.Message{Body: []byte(body)}))
		}
		return err
	})
}

// contents returns the table as "k=v k=v".
func (r rig) contents() string {
	r.t.Helper()
	var pairs []string
	tb := r.tb()
	require.NoError(r.t, r.View(r.t.Context(), func(tx *store.Tx) error {
		pairs = nil
		for e, err := range tx.Scan(tb, nil, nil) {
			if err != nil {
				return err
			}
			pairs = append(pairs, string(e.Key)+"="+string(e.Value))
		}
		return nil
	}))
	return strings.Join(pairs, " ")
}

// drain takes all that the queue has to give, and returns it as "a b c".
func (r rig) drain() string {
	r.t.Helper()
	var bodies []string
	q := r.q()
	r.update(func(tx *store.Tx) error {
		for {
			m, err := tx.Dequeue(q)
			if errors.Is(err, store.ErrEmpty) {
				return nil
			} else if err != nil {
				return err
			}
			bodies = append(bodies, string(m.Body))
		}
	})
	return strings.Join(bodies, " ")
}

func noise(seed, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(b)
	return b
}

func TestATransactionSpansQueuesAndTablesAndSurvivesWholeOrNotAtAll(t *testing.T) {
	for _, checkpoint := range []bool{false, true} {
		r := newRig(t)
		r.put("one", "two", "three")
		r.set("a", "1", "b", "2")
		q, tb := r.q(), r.tb()
		work := func(tx *store.Tx, key string) error {
			m, err := tx.Dequeue(q)
			return errors.Join(err, tx.Set(tb, []byte(key), m.Body), tx.Set(tb, []byte(key+"2"), nil), tx.Enqueue(q, store.Message{Body: []byte(key)}))
		}
		lost := r.begin()
		require.NoError(t, errors.Join(work(lost, "b"), lost.Delete(tb, []byte("b"))))
		r.update(func(tx *store.Tx) error { return work(tx, "a") })
		if checkpoint {
			require.NoError(t, r.Log().Checkpoint(t.Context()))
		}
		r.PowerCut()
		require.Equal(t, "a=two a2= b=2", r.contents())
		require.EqualValues(t, 3, r.q().Depth())
		require.Equal(t, "one three a", r.drain())
		r.Reopen()
		require.Empty(t, r.drain())
	}
}

func TestErrorsAndPanicsRollBackAndADeferredRollbackDoesNothing(t *testing.T) {
	r := newRig(t)
	tb, boom := r.tb(), errors.New("boom")
	require.ErrorIs(t, r.Update(t.Context(), func(tx *store.Tx) error { return errors.Join(tx.Set(tb, []byte("a"), nil), boom) }), boom)
	require.Panics(t, func() {
		_ = r.Update(t.Context(), func(tx *store.Tx) error { _ = tx.Set(tb, []byte("b"), nil); panic(boom) })
	})
	require.ErrorIs(t, r.View(t.Context(), func(tx *store.Tx) error { return tx.Set(tb, nil, nil) }), store.ErrReadOnly)
	tx := r.begin()
	require.NoError(t, errors.Join(tx.Set(tb, []byte("c"), nil), tx.Commit(), tx.Rollback()))
	require.ErrorIs(t, tx.Set(tb, nil, nil), store.ErrTxEnded)
	require.Equal(t, "c=", r.contents())

	writes := r.Log().Stats().Appends
	r.contents()
	require.Equal(t, writes, r.Log().Stats().Appends, "reading logs nothing")
}

func TestSavepoints(t *testing.T) {
	r := newRig(t)
	r.set("a", "1")
	r.put("m")
	q, tb := r.q(), r.tb()
	r.update(func(tx *store.Tx) error {
		require.NoError(t, errors.Join(tx.Delete(tb, []byte("a")), tx.Enqueue(q, store.Message{Body: []byte("own")})))
		sp := tx.Savepoint()
		for range 2 {
			require.NoError(t, tx.Set(tb, []byte("a"), []byte("2")))
			require.Equal(t, "m own", string(must(tx.Dequeue(q)).Body)+" "+string(must(tx.Dequeue(q)).Body))
			require.NoError(t, tx.RollbackTo(sp))
		}
		_, err := tx.Get(tb, []byte("a"))
		require.ErrorIs(t, err, store.ErrNotFound)
		return nil
	})
	r.PowerCut()
	require.Empty(t, r.contents())
	require.Equal(t, "m own", r.drain())
}

func TestAPreparedTransactionKeepsItsLocksAcrossRestarts(t *testing.T) {
	for _, commit := range []bool{true, false} {
		r := newRig(t)
		r.set("a", "1", "gone", "x")
		r.put("taken", "free")
		tx := r.begin()
		must(tx.Dequeue(r.q()))
		require.NoError(t, errors.Join(tx.Set(r.tb(), []byte("a"), []byte("2")), tx.Delete(r.tb(), []byte("gone")),
			tx.Enqueue(r.q(), store.Message{Body: []byte("new")}), tx.Prepare("x"), tx.Rollback()))
		for i := range 5 { // and so through a shunt
			if i%2 == 0 {
				r.PowerCut()
			} else {
				r.Reopen()
			}
		}
		require.Equal(t, []string{"x"}, r.InDoubt())
		require.Equal(t, "free", r.drain())
		require.ErrorIs(t, r.ClearQueue(t.Context(), r.q()), store.ErrInUse)
		for _, key := range []string{"a", "gone"} {
			brief, cancel := context.WithTimeout(t.Context(), 5e6)
			tb := r.tb()
			require.ErrorIs(t, r.View(brief, func(tx *store.Tx) error { _, err := tx.Get(tb, []byte(key)); return err }), context.DeadlineExceeded)
			cancel()
		}
		if commit {
			require.NoError(t, r.CommitPrepared(t.Context(), "x"))
			require.Equal(t, "a=2 | new", r.contents()+" | "+r.drain())
		} else {
			require.NoError(t, r.RollbackPrepared(t.Context(), "x"))
			require.Equal(t, "a=1 gone=x | taken", r.contents()+" | "+r.drain())
		}
		require.ErrorIs(t, r.CommitPrepared(t.Context(), "x"), store.ErrNotInDoubt)
	}
}

func TestScansAreOrderedBoundedAndSeeTheirOwnChanges(t *testing.T) {
	r := newRig(t)
	r.set("", "0", "a", "1", "a\xff", "2", "a\xff\xff", "3", "b", "4", "c", "5")
	tb := r.tb()
	r.update(func(tx *store.Tx) error {
		values := func(entries func(func(store.Entry, error) bool)) (s string) {
			for e, err := range entries {
				require.NoError(t, err)
				s += string(e.Value)
			}
			return s
		}
		require.Equal(t, "123", values(tx.ScanPrefix(tb, []byte("a"))))
		require.Equal(t, "23", values(tx.ScanPrefix(tb, []byte("a\xff"))))
		require.Equal(t, "012345", values(tx.ScanPrefix(tb, nil)))
		require.Equal(t, "234", values(tx.Scan(tb, []byte("a0"), []byte("c"))))
		require.Empty(t, values(tx.Scan(tb, []byte("c"), []byte("a"))))
		var seen []byte
		for e, err := range tx.Scan(tb, []byte("a"), nil) {
			if seen = append(seen, e.Value...); string(e.Key) == "a" {
				require.NoError(t, errors.Join(err, tx.Delete(tb, []byte("b")), tx.Set(tb, []byte("d"), []byte("6"))))
			}
		}
		require.Equal(t, "12356", string(seen))
		return nil
	})
}

func TestEntriesAtAndOverTheLimits(t *testing.T) {
	r := newRig(t, store.Options{PoolSize: 1 << 20, Log: logmgr.Options{DataSetSize: 64 << 20}})
	q, tb, key, big := r.q(), r.tb(), noise(1, store.KeyBytesMax+1), noise(2, store.ValueBytesMax+1)
	r.update(func(tx *store.Tx) error {
		require.ErrorIs(t, tx.Set(tb, key, nil), store.ErrTooLarge)
		require.ErrorIs(t, tx.Set(tb, nil, big), store.ErrTooLarge)
		require.ErrorIs(t, tx.Enqueue(q, store.Message{Body: big}), store.ErrTooLarge)
		require.ErrorContains(t, tx.Enqueue(q, store.Message{Priority: 10}), "0 to 9")
		return tx.Set(tb, key[1:], big[1:])
	})
	r.PowerCut()
	tb = r.tb()
	r.update(func(tx *store.Tx) error {
		require.True(t, bytes.Equal(big[1:], must(tx.Get(tb, key[1:]))))
		return nil
	})
	require.LessOrEqual(t, r.Usage().Pools[0].Used, int64(2<<20))
}

func TestObjectsAreDefinedListedClearedAndDeletedDurably(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	names := []string{"A", "a", "a.b", "a/b", "e\u0301", "é"}
	for _, name := range names {
		q := must(r.Queue(ctx, name))
		r.update(func(tx *store.Tx) error { return tx.Enqueue(q, store.Message{Body: []byte(name)}) })
	}
	_, err := r.Queue(ctx, "a\nb")
	require.ErrorContains(t, err, "printable")
	require.NoError(t, errors.Join(r.DefineBufferPool(ctx, 7, 2<<20), r.DefinePageSet(ctx, 99, 7)))
	must(r.DefineTable(ctx, "T", store.TableOptions{PageSet: 99}))
	r.set("k", "v")
	_, err = r.DefineTable(ctx, "T", store.TableOptions{})
	require.ErrorContains(t, err, "want 99")
	must(r.DefineQueue(ctx, "A", store.QueueOptions{MaxDepth: 5}))
	doomed := must(r.FindQueue("a.b"))
	require.NoError(t, errors.Join(r.ClearQueue(ctx, must(r.FindQueue("a"))), r.DeleteQueue(ctx, doomed)))
	require.ErrorIs(t, r.Update(ctx, func(tx *store.Tx) error { return tx.Enqueue(doomed, store.Message{}) }), store.ErrNoObject)

	for _, restart := range []func(){r.PowerCut, r.Reopen} {
		restart()
		require.Equal(t, []store.ObjectInfo{
			{Name: "A", Entries: 1, QueueOptions: store.QueueOptions{MaxDepth: 5}}, {Name: "a"},
			{Name: "a/b", Entries: 1}, {Name: "e\u0301", Entries: 1}, {Name: "é", Entries: 1},
		}, r.Queues())
		require.Equal(t, "k=v", r.contents())
		u := r.Usage()
		require.Equal(t, [...]int{99, 7, 2 << 20}, [...]int{u.PageSets[1].ID, u.PageSets[1].Pool, int(u.Pools[1].Size)})
	}
	control := ""
	for rec, err := range r.Log().All(ctx, 0) {
		if require.NoError(t, err); rec.Type == logmgr.TypeControl {
			control = string(rec.Data)
		}
	}
	require.Regexp(t, `BUFFPOOL\(7\) BUFFERS\(128\) .*PSID\(99\) BUFFPOOL\(7\) .*LOGFROM\([0-9A-F]{16}\)`, control)
}

func TestADamagedPageIsNamedAndNeverReadAsData(t *testing.T) {
	r := newRig(t)
	r.set("key", "precious")
	require.NoError(t, r.Close())
	file := storetest.Dir + "/pageset.00"
	offset := bytes.Index(must(r.Disk.ReadFile(file)), []byte("precious"))
	require.NoError(t, r.Disk.Flip(file, int64(offset)))
	r.PowerCut()
	tb := r.tb()
	err := r.View(t.Context(), func(tx *store.Tx) error { _, err := tx.Get(tb, []byte("key")); return err })
	require.ErrorIs(t, err, store.ErrCorrupt)
	require.ErrorContains(t, err, fmt.Sprintf("page set 0 damaged: %s: page %d", file, offset/store.PageBytes))
	require.ErrorIs(t, r.Update(t.Context(), func(tx *store.Tx) error { return tx.Set(tb, nil, nil) }), store.ErrCorrupt)
	r.put("the rest still works")
}

func TestOnAFullDiskTheStoreOpensAQueueDrainsAndWritingResumes(t *testing.T) {
	r := newRig(t, store.Options{PoolSize: 1 << 20})
	r.q()
	r.Disk.SetCapacity(r.Disk.Stats().BytesUsed + 12<<20)
	for range 3 {
		q, n := r.q(), 0
		var err error
		for ; err == nil; n++ {
			err = r.Update(t.Context(), func(tx *store.Tx) error { return tx.Enqueue(q, store.Message{Body: noise(n, 3000)}) })
		}
		require.ErrorIs(t, err, store.ErrFull)
		require.Greater(t, n, 1000)
		r.PowerCut()

		q = r.q()
		tx := r.begin() // a rollback that must copy every page
		for range n - 1 {
			must(tx.Dequeue(q))
		}
		require.NoError(t, errors.Join(r.Log().Checkpoint(t.Context()), tx.Rollback()))
		for i := range n - 1 {
			r.update(func(tx *store.Tx) error {
				m, err := tx.Dequeue(q)
				require.True(t, bytes.Equal(noise(i, 3000), m.Body))
				return err
			})
		}
	}
}

func TestSpaceIsReusedAfterNearlyEverythingIsDeleted(t *testing.T) {
	r := newRig(t)
	tb, peak := r.tb(), 0
	for round := range 4 {
		key := func(i int) []byte { return fmt.Appendf(nil, "%d-%06d", round, i) }
		for _, deleting := range []bool{false, true} {
			r.update(func(tx *store.Tx) (err error) {
				for i := 0; i < 20000 && err == nil; i++ {
					if !deleting {
						err = tx.Set(tb, key(i), noise(i, 200))
					} else if i%100 != 0 {
						err = tx.Delete(tb, key(i))
					}
				}
				return err
			})
			peak = max(peak, r.Usage().PageSets[0].Used)
		}
		if round%2 == 1 {
			r.PowerCut()
			tb = r.tb()
		}
		require.Eventually(t, func() bool { return r.Usage().PageSets[0].Used < peak/5 }, 5e9, 1e6)
	}
	require.Less(t, r.Usage().PageSets[0].Pages, 4*peak)
}

func TestWideningAndResettingTheRBAKeepAStoreWhole(t *testing.T) {
	r := newRig(t, store.Options{Log: logmgr.Options{StartRBA: 0xFFF0_0000_0000}})
	r.set("a", "1")
	r.put("m")
	require.NoError(t, r.Close())
	opts := logmgr.Options{FS: r.Disk.FS()}
	require.NoError(t, errors.Join(logmgr.WidenRBA(t.Context(), storetest.Dir, opts), logmgr.ResetRBA(t.Context(), storetest.Dir, opts)))
	r.PowerCut()
	r.set("b", "2")
	r.PowerCut()
	require.Less(t, uint64(r.Log().Bounds().End), uint64(1<<20))
	require.Equal(t, "a=1 b=2 | m", r.contents()+" | "+r.drain())
}

func TestRedoNeedsNoRoomThatThePageSetHadNotKept(t *testing.T) {
	r := newRig(t)
	for round := range 8 {
		q := r.q()
		for n := range 60 {
			r.update(func(tx *store.Tx) error { return tx.Enqueue(q, store.Message{Body: noise(n, 12000)}) })
		}
		r.Disk.PowerCut()
		r.Disk.SetCapacity(r.Disk.Stats().BytesUsed) // something else has taken what the cut gave back
		r.PowerCut()
		require.EqualValues(t, 60*(round+1), r.q().Depth())
		r.Disk.SetCapacity(1 << 40)
	}
}

func TestAFailedRollbackToASavepointLetsNobodySeeOrCommitItsHalf(t *testing.T) {
	r := newRig(t, store.Options{Log: logmgr.Options{DataSets: 4, DataSetSize: 256 << 10, FailWhenFull: true}})
	tb := r.tb()
	for n := range 40 {
		r.set(fmt.Sprint(n), string(noise(n, 12000)))
	}
	before := r.contents()
	r.Disk.SetHook(func(op crashfs.Op) (f crashfs.Fault) {
		if op.Kind == crashfs.Create && strings.Contains(op.Path, "/archive/") {
			f.Err = crashfs.ErrIO
		}
		return f
	})
	tx := r.begin()
	sp := tx.Savepoint()
	for n, err := 0, error(nil); !errors.Is(err, store.ErrFull); n++ { // it outgrows the room kept to undo it in
		require.NoError(t, err)
		err = tx.Set(tb, fmt.Append(nil, n%40), noise(n, 12000*(n/40)))
	}
	require.ErrorIs(t, tx.RollbackTo(sp), store.ErrFull)
	_, err := tx.Get(tb, []byte("0"))
	require.ErrorContains(t, err, "rollback to a savepoint failed")
	require.ErrorContains(t, tx.Commit(), "rollback to a savepoint failed")
	r.Disk.SetHook(nil)
	r.PowerCut()
	require.Zero(t, strings.Compare(before, r.contents()))
}
