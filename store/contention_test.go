package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

// onFakeClock runs a test whose clock moves only when all its goroutines are blocked.
func onFakeClock(t *testing.T, test func(*testing.T, rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t)) })
}

// A call is running on a goroutine of its own.
type call chan error

var errWaiting = errors.New("the call is still waiting")

// start lets f go as far as it can.
func start(f func() error) call {
	c := make(call, 1)
	go func() { c <- f() }()
	synctest.Wait()
	return c
}

// outcome returns the call's error once, or errWaiting. No time passes.
func (c call) outcome() error {
	synctest.Wait()
	select {
	case err := <-c:
		return err
	default:
		return errWaiting
	}
}

func (r rig) startUpdate(f func(*store.Tx) error) call {
	return start(func() error { return r.Update(r.t.Context(), f) })
}

func (r rig) startClear() call {
	q := r.q()
	return start(func() error { return r.ClearQueue(r.t.Context(), q) })
}

func (r rig) awaitReply(id string) call {
	q := r.q()
	return r.startUpdate(func(tx *store.Tx) error {
		_, err := tx.DequeueCorrelatedWait(r.t.Context(), q, id)
		return err
	})
}

// pageHits measures the work that f does, in pages looked at.
func (r rig) pageHits(f func()) uint64 {
	before := r.Usage().Pools[0].Hits
	f()
	return r.Usage().Pools[0].Hits - before
}

// hangLog keeps commits waiting for the disk until resume is called.
func (r rig) hangLog() (resume func()) {
	resumed := make(chan struct{})
	r.Disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind == crashfs.Write && !isFile(op, "pageset") {
			<-resumed
		}
		return crashfs.Fault{}
	})
	return func() { close(resumed) }
}

func enqueueAll(tx *store.Tx, q *store.Queue, messages ...store.Message) (err error) {
	for _, m := range messages {
		err = errors.Join(err, tx.Enqueue(q, m))
	}
	return err
}

func copies(n int, m store.Message) []store.Message { return slices.Repeat([]store.Message{m}, n) }

func TestAWaitingWriterIsNotOvertakenByNewScans(t *testing.T) {
	for _, key := range []string{"a", "new"} {
		onFakeClock(t, func(t *testing.T, r rig) {
			r.set("a", "old")
			tb, early := r.tb(), r.begin()
			scan := func(tx *store.Tx) (last string) {
				for e, err := range tx.Scan(tb, nil, nil) {
					last = string(must(e, err).Value)
				}
				return last
			}
			require.Equal(t, "old", scan(early))
			writer := r.startUpdate(func(tx *store.Tx) error { return tx.Set(tb, []byte(key), []byte("written")) })
			var seen string
			late := start(func() error {
				return r.View(t.Context(), func(tx *store.Tx) error { seen = scan(tx); return nil })
			})
			require.ErrorIs(t, late.outcome(), errWaiting)

			require.Equal(t, "old", scan(early), "the reader that the writer waits for can go on")
			require.Equal(t, "old", string(must(early.Get(tb, []byte("a")))))
			require.ErrorIs(t, writer.outcome(), errWaiting)
			require.NoError(t, errors.Join(early.Commit(), writer.outcome(), late.outcome()))
			require.Equal(t, "written", seen)
		})
	}
}

func TestAQueueIsClearedAndDeletedBesideAWaiterThatOnlySawAMessageFallDue(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.enqueue(store.Message{NotBefore: time.Now().Add(time.Second)})
		served, unserved := r.awaitReply("served"), r.awaitReply("unserved")
		time.Sleep(time.Minute)
		require.NoError(t, r.startClear().outcome())
		require.Zero(t, r.q().Depth())
		r.enqueue(store.Message{CorrelationID: "served"}, store.Message{NotBefore: time.Now().Add(time.Second)})
		require.NoError(t, served.outcome())
		time.Sleep(time.Minute)
		require.NoError(t, r.DeleteQueue(t.Context(), r.q()))
		require.ErrorIs(t, unserved.outcome(), store.ErrNoObject)
		r.PowerCut()
		require.Empty(t, r.Queues())
	})
}

func TestQueuesAreClearedAndDeletedBesideAWaiterThatOnlyLookedInThem(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		q, other, tx := r.q(), must(r.Queue(t.Context(), "other")), r.begin()
		for _, queue := range []*store.Queue{q, other} {
			_, err := tx.Dequeue(queue)
			require.ErrorIs(t, err, store.ErrEmpty)
		}
		clearing := r.startClear()
		require.ErrorIs(t, clearing.outcome(), errWaiting)
		waiter := start(func() error { _, err := tx.DequeueWait(t.Context(), q); return err })
		require.NoError(t, clearing.outcome())
		require.NoError(t, r.DeleteQueue(t.Context(), other))
		r.put("m")
		require.NoError(t, waiter.outcome())
		require.ErrorIs(t, tx.Enqueue(other, store.Message{}), store.ErrNoObject)
		require.NoError(t, tx.Commit())
		require.Zero(t, q.Depth())
	})
}

func TestAClearGivesUpWhenATransactionThatChangedTheQueueWaitsForAMessage(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.put("first")
		q, tx := r.q(), r.begin()
		must(tx.Dequeue(q))
		clearing := r.startClear()
		require.ErrorIs(t, clearing.outcome(), errWaiting)
		waiter := start(func() error { _, err := tx.DequeueWait(t.Context(), q); return err })
		require.ErrorIs(t, clearing.outcome(), store.ErrInUse)
		require.ErrorIs(t, r.DeleteQueue(t.Context(), q), store.ErrInUse)
		r.put("second")
		require.NoError(t, waiter.outcome())
		require.NoError(t, tx.Rollback())
		require.Equal(t, "first second", r.drain())
	})
}

func TestAClearGivesUpWhenTheTransactionThatItWaitsForPrepares(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		tx := r.begin()
		require.NoError(t, tx.Enqueue(r.q(), store.Message{Body: []byte("prepared")}))
		clearing := r.startClear()
		require.ErrorIs(t, clearing.outcome(), errWaiting)
		require.NoError(t, tx.Prepare("x"))
		require.ErrorIs(t, clearing.outcome(), store.ErrInUse)
		r.put("later")
		require.NoError(t, r.CommitPrepared(t.Context(), "x"))
		require.Equal(t, "prepared later", r.drain())
	})
}

func TestTakingManyMessagesOfOneCorrelationIDIsLinear(t *testing.T) {
	cost := func(n int) uint64 {
		r := newRig(t)
		q, tx := r.q(), r.begin()
		r.update(func(tx *store.Tx) error { return enqueueAll(tx, q, copies(n, store.Message{CorrelationID: "c"})...) })
		return r.pageHits(func() {
			for range n {
				must(tx.DequeueCorrelated(q, "c"))
			}
		})
	}
	require.Less(t, cost(2000), 6*cost(500))
}

func TestAMessageWakesNoWaiterForAnotherCorrelationID(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		unrelated := func() { r.enqueue(store.Message{CorrelationID: "unrelated"}); synctest.Wait() }
		unrelated()
		alone := r.pageHits(unrelated)
		for i := range 100 {
			r.awaitReply(fmt.Sprint(i))
		}
		require.Equal(t, alone, r.pageHits(unrelated))
	})
}

func TestACorrelatedWaiterWakesHoweverItsMessageComesFree(t *testing.T) {
	reply := store.Message{CorrelationID: "c"}
	enqueued := func(r rig, messages ...store.Message) *store.Tx {
		tx := r.begin()
		require.NoError(r.t, enqueueAll(tx, r.q(), messages...))
		return tx
	}
	taken := func(r rig) *store.Tx {
		r.enqueue(reply)
		tx := r.begin()
		must(tx.DequeueCorrelated(r.q(), "c"))
		return tx
	}
	inDoubt := func(r rig, tx *store.Tx, restart bool, resolve func(*store.Store, context.Context, string) error) func() error {
		require.NoError(r.t, tx.Prepare("x"))
		if restart {
			r.PowerCut()
		}
		return func() error { return resolve(r.Store, r.t.Context(), "x") }
	}
	delayed := func() store.Message { return store.Message{CorrelationID: "c", NotBefore: time.Now().Add(time.Minute)} }
	aMinute := func() error { time.Sleep(time.Minute); return nil }

	// Each case withholds the message, and returns what frees it.
	for name, withhold := range map[string]func(rig) func() error{
		"commit":   func(r rig) func() error { return enqueued(r, reply).Commit },
		"rollback": func(r rig) func() error { return taken(r).Rollback },
		"rollback to a savepoint": func(r rig) func() error {
			r.enqueue(reply)
			tx := r.begin()
			sp := tx.Savepoint()
			must(tx.Dequeue(r.q()))
			return func() error { return tx.RollbackTo(sp) }
		},
		"commit of hundreds of ids": func(r rig) func() error {
			var others []store.Message
			for i := range 300 {
				others = append(others, store.Message{CorrelationID: fmt.Sprint(i)})
			}
			return enqueued(r, append(others, reply)...).Commit
		},
		"prepared commit":                   func(r rig) func() error { return inDoubt(r, enqueued(r, reply), false, (*store.Store).CommitPrepared) },
		"prepared commit after a restart":   func(r rig) func() error { return inDoubt(r, enqueued(r, reply), true, (*store.Store).CommitPrepared) },
		"prepared rollback after a restart": func(r rig) func() error { return inDoubt(r, taken(r), true, (*store.Store).RollbackPrepared) },
		"delay":                             func(r rig) func() error { r.enqueue(delayed()); return aMinute },
		"delay that is committed during the wait": func(r rig) func() error {
			tx := enqueued(r, delayed())
			return func() error { return errors.Join(tx.Commit(), aMinute()) }
		},
		"delay that ends before its commit": func(r rig) func() error {
			tx := enqueued(r, delayed())
			return func() error { return errors.Join(aMinute(), tx.Commit()) }
		},
		"lease": func(r rig) func() error {
			r.enqueue(reply)
			must(r.Receive(r.t.Context(), r.q(), time.Minute))
			return aMinute
		},
		"lease that is cut short": func(r rig) func() error {
			r.enqueue(reply)
			m := must(r.Receive(r.t.Context(), r.q(), time.Hour))
			return func() error { return r.Postpone(r.t.Context(), &m, 0) }
		},
		"rollback of a late acknowledgement": func(r rig) func() error {
			r.enqueue(reply)
			tx := r.begin()
			require.NoError(r.t, errors.Join(tx.Ack(must(r.Receive(r.t.Context(), r.q(), time.Second))), aMinute()))
			return tx.Rollback
		},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, r rig) {
				free := withhold(r)
				waiter := r.awaitReply("c")
				require.ErrorIs(t, waiter.outcome(), errWaiting)
				require.NoError(t, free())
				require.NoError(t, waiter.outcome())
			})
		})
	}
}

func TestRollingBackToASavepointAgainAndAgainTakesNoMoreSpace(t *testing.T) {
	r := newRig(t)
	value := make([]byte, 100<<10)
	r.set("k", string(value))
	tb, tx := r.tb(), r.begin()
	sp := tx.Savepoint()
	pagesAfter := func(times int) int {
		for range times {
			require.NoError(t, errors.Join(tx.Set(tb, []byte("k"), value), tx.RollbackTo(sp)))
		}
		return r.Usage().PageSets[0].Pages
	}
	require.Equal(t, pagesAfter(10), pagesAfter(100))
}

func TestAQueueThatIsDeletedWhileBeingDefinedIsDefinedAgain(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		resume := r.hangLog()
		var q *store.Queue
		defining := start(func() (err error) { q, err = r.Queue(t.Context(), "Q"); return err })
		deleting := start(func() error { return r.DeleteQueue(t.Context(), must(r.FindQueue("Q"))) })
		resume()
		require.NoError(t, errors.Join(defining.outcome(), deleting.outcome()))
		r.update(func(tx *store.Tx) error { return tx.Enqueue(q, store.Message{}) })
	})
}

func TestAFeedOmitsACommitWhoseChangesWereAllRolledBack(t *testing.T) {
	r := newRig(t)
	tb := r.tb()
	require.Empty(t, r.feed(0))
	for _, kept := range []struct{ before, after bool }{{}, {before: true}, {after: true}} {
		r.update(func(tx *store.Tx) error {
			if kept.before {
				require.NoError(t, tx.Set(tb, []byte("before"), nil))
			}
			sp := tx.Savepoint()
			require.NoError(t, errors.Join(tx.Set(tb, []byte("a"), nil), tx.Set(tb, []byte("b"), nil), tx.RollbackTo(sp)))
			if kept.after {
				return tx.Set(tb, []byte("after"), nil)
			}
			return nil
		})
	}
	require.Equal(t, []string{"set before", "set after"}, r.feed(0))
}

func TestAFeedReportsADefinitionThatWasLoggedButNotCommitted(t *testing.T) {
	donor := newRig(t)
	from := donor.Log().Bounds().End
	donor.q()
	var define []byte
	for rec, err := range donor.Log().All(t.Context(), from) {
		require.NoError(t, err)
		if op, _, ok := rec.Ops(); ok {
			define = slices.Clone(op)
		}
	}
	for _, restart := range []func(rig){rig.Reopen, rig.PowerCut} {
		r := newRig(t)
		require.Empty(t, r.feed(0))
		require.NoError(t, r.Log().Begin().Change(t.Context(), store.ResourceName, define, nil))
		require.NoError(t, r.Log().Force(t.Context(), r.Log().Bounds().End-1))
		restart(r)
		require.Len(t, r.Queues(), 1)
		require.Equal(t, []string{"define "}, r.feed(1))
		require.Empty(t, r.feed(0))
	}
}

func TestTheFeedAndTheCatalogueAgreeWhenACloseInterruptsDefinitions(t *testing.T) {
	for range 20 {
		r := newRig(t)
		require.Empty(t, r.feed(0))
		closed := make(chan error, 1)
		go func() { closed <- r.Close() }()
		var err error
		for i := 0; err == nil; i++ {
			_, err = r.Queue(t.Context(), fmt.Sprint(i))
		}
		require.NoError(t, <-closed)
		r.PowerCut()
		require.Len(t, r.feed(0), len(r.Queues()))
	}
}

func TestDeleteEmptyQueueSparesAMessageThatComesBackOrArrivesMeanwhile(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		q := r.q()
		remove := func() error { return r.DeleteEmptyQueue(t.Context(), q) }
		producer := r.begin()
		_, err := producer.Dequeue(q)
		require.ErrorIs(t, err, store.ErrEmpty)
		deleting := start(remove)
		require.NoError(t, errors.Join(producer.Enqueue(q, store.Message{}), producer.Commit()))
		require.ErrorIs(t, deleting.outcome(), store.ErrInUse)

		consumer := r.begin()
		must(consumer.Dequeue(q))
		deleting = start(remove)
		require.NoError(t, consumer.Rollback())
		require.ErrorIs(t, deleting.outcome(), store.ErrInUse)

		consumer = r.begin()
		must(consumer.Dequeue(q))
		deleting = start(remove)
		require.NoError(t, consumer.Commit())
		require.NoError(t, deleting.outcome())
	})
}

func TestAChangeThatWaitsForTheLogHoldsUpReadersOfItsKeyAlone(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.set("a", "old", "b", "other")
		tb := r.tb()
		var seen []string
		get := func(key string) func(*store.Tx) error {
			return func(tx *store.Tx) error {
				value, err := tx.Get(tb, []byte(key))
				seen = append(seen, string(value))
				return err
			}
		}
		require.NoError(t, r.Log().Suspend(t.Context()))
		writer := r.startUpdate(func(tx *store.Tx) error { return tx.Set(tb, []byte("a"), []byte("new")) })
		require.NoError(t, r.startUpdate(get("b")).outcome())
		reader := r.startUpdate(get("a"))
		require.ErrorIs(t, reader.outcome(), errWaiting)
		r.Log().Resume()
		require.NoError(t, errors.Join(writer.outcome(), reader.outcome()))
		require.Equal(t, []string{"other", "new"}, seen)
	})
}

func TestAClearOrScanThatReadsTheDiskHoldsUpNoOtherObject(t *testing.T) {
	for name, work := range map[string]func(rig, *store.Table) error{
		"clear": func(r rig, tb *store.Table) error { return r.ClearTable(r.t.Context(), tb) },
		"scan": func(r rig, tb *store.Table) error {
			return r.View(r.t.Context(), func(tx *store.Tx) error {
				for _, err := range tx.Scan(tb, nil, nil) {
					return err
				}
				return store.ErrNotFound
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, r rig) {
				r.set("a", string(noise(1, 50_000)), "b", "2")
				require.NoError(t, r.Log().Checkpoint(t.Context()))
				r.PowerCut()
				tb, q, resume := r.tb(), r.q(), make(chan struct{})
				r.Disk.SetHook(func(op crashfs.Op) crashfs.Fault {
					if op.Kind == crashfs.Read && isFile(op, "pageset") {
						<-resume
					}
					return crashfs.Fault{}
				})
				reading := start(func() error { return work(r, tb) })
				require.ErrorIs(t, reading.outcome(), errWaiting)
				require.NoError(t, r.startUpdate(func(tx *store.Tx) error { return tx.Enqueue(q, store.Message{}) }).outcome())
				close(resume)
				require.NoError(t, reading.outcome())
			})
		})
	}
}

func TestOthersGetATurnWhileManyMessagesFallDue(t *testing.T) {
	r := newRig(t)
	q := r.q()
	r.update(func(tx *store.Tx) (err error) {
		for i := 0; i < 4000 && err == nil; i++ {
			err = tx.Enqueue(q, store.Message{Body: make([]byte, 500), NotBefore: time.Now().Add(time.Millisecond)})
		}
		return err
	})
	r.Reopen()
	q = r.q()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var rival sync.Once
	r.Disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind == crashfs.Read && isFile(op, "pageset") { // with the store locked
			go rival.Do(func() {
				q.Depth()
				cancel()
			})
			time.Sleep(time.Millisecond) // a fake clock would stand still while the rival waits for a mutex
		}
		return crashfs.Fault{}
	})
	tx := must(r.Begin(ctx))
	_, err := tx.Dequeue(q)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, tx.Rollback())
}
