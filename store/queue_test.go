package store_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/store"
)

func (r rig) enqueue(messages ...store.Message) {
	r.t.Helper()
	q := r.q()
	for _, m := range messages {
		r.update(func(tx *store.Tx) error { return tx.Enqueue(q, m) })
	}
}

func TestMessagesComeByPriorityThenInOrderWithAllTheirFields(t *testing.T) {
	r := newRig(t)
	full := store.Message{Body: []byte("b"), ID: "id", CorrelationID: "c", Headers: map[string]string{"x": "1", "": ""}, Priority: 9}
	r.enqueue(store.Message{Body: []byte("d")}, full, store.Message{Body: []byte("e")}, store.Message{Body: []byte("c"), Priority: 5})
	r.PowerCut()
	q := r.q()
	var browsed []store.Message
	require.NoError(t, r.View(t.Context(), func(tx *store.Tx) error {
		for m, err := range tx.Browse(q) {
			browsed = append(browsed, must(m, err))
		}
		return nil
	}))
	require.Len(t, browsed, 4)
	require.WithinDuration(t, time.Now(), browsed[0].Enqueued, time.Minute)
	full.Enqueued = browsed[0].Enqueued
	require.Equal(t, full, browsed[0])
	require.NotEqual(t, browsed[1].ID, browsed[2].ID)
	require.Equal(t, "b c d e", r.drain())
}

func TestDequeueByCorrelationID(t *testing.T) {
	r := newRig(t)
	for i, id := range []string{"x", "y", "x", "x"} {
		r.enqueue(store.Message{Body: append([]byte{'0' + byte(i)}, make([]byte, 9000*i)...), CorrelationID: id, Priority: i / 3})
	}
	r.PowerCut()
	q, a, b := r.q(), r.begin(), r.begin()
	take := func(tx *store.Tx) byte { return must(tx.DequeueCorrelated(q, "x")).Body[0] }
	require.Equal(t, "302", string([]byte{take(a), take(b), take(a)}))
	_, err := a.DequeueCorrelated(q, "x")
	require.ErrorIs(t, err, store.ErrEmpty)
	require.NoError(t, b.Rollback())
	require.EqualValues(t, '0', take(a))
	require.NoError(t, a.Commit())
	require.EqualValues(t, 1, q.Depth())
}

func TestDequeuePassesOverWhatOthersHoldAndOnlyOnce(t *testing.T) {
	r := newRig(t)
	r.put("held")
	q, hoarder := r.q(), r.begin()
	must(hoarder.Dequeue(q))
	for range 20000 {
		require.NoError(t, hoarder.Enqueue(q, store.Message{Body: []byte("x")}))
	}
	before := r.Usage().Pools[0].Hits
	for range 100 {
		r.put("free")
		require.Equal(t, "free", r.drain())
	}
	require.Less(t, r.Usage().Pools[0].Hits-before, uint64(100*30))
	require.NoError(t, hoarder.Rollback())
	require.Equal(t, "held", r.drain())
}

func TestMaxDepth(t *testing.T) {
	r := newRig(t)
	q := must(r.DefineQueue(t.Context(), "Q", store.QueueOptions{MaxDepth: 2}))
	for range 2 {
		r.put("a", "b")
		require.ErrorIs(t, r.Update(t.Context(), func(tx *store.Tx) error { return tx.Enqueue(q, store.Message{}) }), store.ErrQueueFull)
		require.Equal(t, "a b", r.drain())
	}
}

func TestAWaitingDequeueWakesForCommitsRollbacksTimeAndClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.put("returned")
		q, holder, got := r.q(), r.begin(), make(chan string, 10)
		must(holder.Dequeue(q))
		for range 5 {
			go func() {
				var m store.Message
				err := r.Update(t.Context(), func(tx *store.Tx) (err error) { m, err = tx.DequeueWait(t.Context(), q); return err })
				if errors.Is(err, store.ErrClosed) {
					m.Body = []byte("closed")
				}
				got <- string(m.Body)
			}()
		}
		time.Sleep(time.Hour)
		began := time.Now()
		r.enqueue(store.Message{Body: []byte("later"), NotBefore: began.Add(time.Minute)})
		r.put("a", "b")
		require.ElementsMatch(t, []string{"a", "b"}, []string{<-got, <-got})
		require.NoError(t, holder.Rollback())
		require.Equal(t, "returned", <-got)
		require.Zero(t, time.Since(began))
		require.Equal(t, "later", <-got)
		require.Equal(t, time.Minute, time.Since(began))

		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := r.begin().DequeueCorrelatedWait(brief, q, "never")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.NoError(t, r.Close())
		require.Equal(t, "closed", <-got)
	})
}

func TestLeasesCountAttemptsAcrossCrashesAndEndInTheDeadLetterQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, ctx := newRig(t), t.Context()
		must(r.DefineQueue(ctx, "Q", store.QueueOptions{MaxAttempts: 3}))
		r.put("poison")
		began := time.Now()
		for attempt := 1; attempt <= 3; attempt++ {
			m := must(r.Receive(ctx, r.q(), time.Minute))
			require.Equal(t, attempt, m.Attempts)
			require.Equal(t, time.Duration(attempt-1)*time.Minute, time.Since(began))
			r.PowerCut()
			require.Empty(t, r.drain())
		}
		r.enqueue(store.Message{Body: []byte("good"), NotBefore: time.Now().Add(time.Hour)})
		m := must(r.Receive(ctx, r.q(), time.Minute))
		require.Equal(t, "good", string(m.Body))
		dead := must(r.FindQueue(store.DeadLetterQueue))
		r.update(func(tx *store.Tx) error {
			letter := must(tx.Dequeue(dead))
			assert.Equal(t, "poison Q", string(letter.Body)+" "+letter.Headers[store.HeaderDeadQueue])
			return tx.Ack(m)
		})
		require.Zero(t, r.q().Depth())
	})
}

func TestOnlyTheLatestLeaseCanBeAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, ctx := newRig(t), t.Context()
		r.put("job")
		ack := func(m store.Message) error { return r.Update(ctx, func(tx *store.Tx) error { return tx.Ack(m) }) }
		slow := must(r.Receive(ctx, r.q(), time.Second))
		require.NoError(t, r.Postpone(ctx, &slow, time.Hour))
		began := time.Now()
		second := must(r.Receive(ctx, r.q(), time.Second))
		require.Equal(t, time.Hour, time.Since(began))
		require.ErrorIs(t, ack(slow), store.ErrLeaseLost)

		tx := r.begin()
		require.NoError(t, tx.Ack(second))
		time.Sleep(time.Minute)
		require.Empty(t, r.drain(), "it is held, though its lease has run out")
		require.NoError(t, tx.Rollback())
		require.NoError(t, ack(second))
		require.ErrorIs(t, ack(second), store.ErrLeaseLost)
	})
}

func TestCheckQueueNameRefusesWhatTheStoreDoes(t *testing.T) {
	v := newVault(t)
	for name, allowed := range map[string]bool{"Q": true, "é ü": true, "": false, "a\tb": false, "\xff": false} {
		_, err := v.Queue(t.Context(), name)
		require.Equal(t, allowed, err == nil, "%q", name)
		require.Equal(t, err, store.CheckQueueName(name), "%q", name)
	}
}
