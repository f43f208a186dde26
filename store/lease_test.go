package store_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/store"
)

func (r rig) receive(leaseFor time.Duration) store.Message {
	return must(r.Receive(r.t.Context(), r.q(), leaseFor))
}

func (r rig) browse(q *store.Queue) (messages []store.Message) {
	r.t.Helper()
	require.NoError(r.t, r.View(r.t.Context(), func(tx *store.Tx) error {
		for m, err := range tx.Browse(q) {
			messages = append(messages, must(m, err))
		}
		return nil
	}))
	return messages
}

// exhaust uses up a message's only attempt, and puts one named "good" behind it. Its dead-letter queue is D.
func (r rig) exhaust(m store.Message) {
	must(r.DefineQueue(r.t.Context(), "Q", store.QueueOptions{MaxAttempts: 1, DeadLetter: "D"}))
	r.enqueue(m, store.Message{ID: "good"})
	r.receive(time.Second)
	time.Sleep(time.Second)
}

func TestAMessageWithHeadersAtTheLimitIsBuried(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		header := strings.Repeat("x", 1<<20-3)
		r.exhaust(store.Message{Headers: map[string]string{"h": header}})
		require.Equal(t, "good", r.receive(time.Hour).ID)
		r.PowerCut()
		letters := r.browse(must(r.FindQueue("D")))
		require.Len(t, letters, 1)
		require.Len(t, letters[0].Headers["h"], len(header))
		require.Equal(t, "Q", letters[0].Headers[store.HeaderDeadQueue])
		r.update(func(tx *store.Tx) error { return tx.Bury("again", letters[0], "D", "still no good") })
	})
}

func TestAFullDeadLetterQueuePutsOffABurialAndHoldsNothingElseUp(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		q, dead := r.q(), must(r.DefineQueue(t.Context(), "D", store.QueueOptions{MaxDepth: 1}))
		r.update(func(tx *store.Tx) error { return tx.Enqueue(dead, store.Message{}) })
		r.exhaust(store.Message{ID: "poison"})
		good := r.receive(time.Hour)
		require.Equal(t, "good", good.ID)
		r.update(func(tx *store.Tx) error { return tx.Ack(good) })

		receiver := start(func() error { _, err := r.Receive(t.Context(), q, time.Hour); return err })
		time.Sleep(time.Minute + time.Second) // between two tries
		require.EqualValues(t, 1, q.Depth())
		require.NoError(t, r.ClearQueue(t.Context(), dead))
		time.Sleep(time.Minute)
		require.ErrorIs(t, receiver.outcome(), errWaiting)
		require.Zero(t, q.Depth())
		require.Equal(t, "poison", r.browse(dead)[0].ID)
	})
}

// A fuse is a context that is cancelled once it has been consulted so many times.
type fuse struct {
	context.Context
	cancel context.CancelFunc
	left   atomic.Int32
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		f.cancel()
	}
	return f.Context.Err()
}

// cancelAtEachStep cancels f later and later, until it succeeds. After each failure it calls unchanged.
func cancelAtEachStep(t *testing.T, f func(context.Context) error, unchanged func()) {
	t.Helper()
	for steps := int32(0); ; steps++ {
		ctx := new(fuse)
		ctx.Context, ctx.cancel = context.WithCancel(t.Context())
		ctx.left.Store(steps)
		err := f(ctx)
		if ctx.cancel(); err == nil {
			require.Positive(t, steps)
			return
		}
		require.ErrorIs(t, err, context.Canceled)
		unchanged()
	}
}

func TestACancelledReceiveOrPostponeHasChangedNoLease(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.put("job")
		q := r.q()
		before := r.browse(q)
		unchanged := func() { require.Equal(t, before, r.browse(q)) }
		var m store.Message
		cancelAtEachStep(t, func(ctx context.Context) (err error) { m, err = r.Receive(ctx, q, time.Minute); return err }, unchanged)
		require.Equal(t, 1, m.Attempts)

		before = r.browse(q)
		cancelAtEachStep(t, func(ctx context.Context) error { return r.Postpone(ctx, &m, time.Hour) }, unchanged)
		require.Equal(t, time.Hour, time.Until(r.browse(q)[0].NotBefore))
		r.update(func(tx *store.Tx) error { return tx.Ack(m) })
	})
}

func TestReceivingCostsNoMoreBesideManyUncommittedDelayedMessages(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		r.put(make([]string, 200)...)
		q, open := r.q(), r.begin()
		costWith := func(more int) uint64 {
			require.NoError(t, enqueueAll(open, q, copies(more, store.Message{NotBefore: time.Now().Add(time.Hour)})...))
			return r.pageHits(func() {
				for range 100 {
					m := r.receive(time.Minute)
					r.update(func(tx *store.Tx) error { return tx.Ack(m) })
				}
			})
		}
		few := costWith(1000) // enough for the tree to be as deep
		require.Less(t, costWith(10_000), few*3/2)
	})
}

func TestPriorityHoldsAmongAllTheMessagesThatHaveFallenDue(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r rig) {
		q, due := r.q(), time.Now().Add(time.Second)
		urgent := store.Message{ID: "urgent", Priority: 9, NotBefore: due.Add(time.Second)}
		r.update(func(tx *store.Tx) error {
			return enqueueAll(tx, q, append(copies(1000, store.Message{NotBefore: due}), urgent)...)
		})
		time.Sleep(time.Minute)
		require.Equal(t, "urgent", r.receive(time.Hour).ID)
	})
}
