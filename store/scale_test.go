package store_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/store"
)

// numbered returns n messages like m, a few to a page, with the ids of rowKey.
func numbered(n int, m store.Message) []store.Message {
	messages := copies(n, m)
	for i := range messages {
		messages[i].ID, messages[i].Body = string(rowKey(i)), make([]byte, 1000)
	}
	return messages
}

func TestEntriesThatCannotBeHadAreNotPassedOverAgainAndAgain(t *testing.T) {
	reply := store.Message{CorrelationID: "c"}
	takeReply := func(r rig) func(*store.Tx) string {
		return func(tx *store.Tx) string { return must(tx.DequeueCorrelated(r.q(), "c")).ID }
	}
	behindUncommitted := func(r rig, messages []store.Message) {
		require.NoError(r.t, enqueueAll(r.begin(), r.q(), messages...))
		r.enqueue(messages...)
	}

	// Each case makes n entries, and returns what takes the first.
	for name, arrange := range map[string]func(r rig, n int) func(*store.Tx) string{
		"the first row of a scan": func(r rig, n int) func(*store.Tx) string {
			tb := r.fill(n, 1000)
			return func(tx *store.Tx) string {
				key := firstKey(tx, tb)
				require.NoError(r.t, tx.Delete(tb, []byte(key)))
				return key
			}
		},
		"the first rows of three ranges in turn": func(r rig, n int) func(*store.Tx) string {
			tb, taken := r.fill(3*n, 1000), 0
			return func(tx *store.Tx) string {
				for part := range 3 {
					for e, err := range tx.Scan(tb, rowKey(part*n), rowKey(part*n+n)) {
						require.Equal(r.t, rowKey(part*n+taken), must(e, err).Key)
						require.NoError(r.t, tx.Delete(tb, e.Key))
						break
					}
				}
				taken++
				return string(rowKey(taken - 1))
			}
		},
		"the first row, with an earlier one coming and going": func(r rig, n int) func(*store.Tx) string {
			tb := r.fill(n, 1000)
			return func(tx *store.Tx) string {
				require.NoError(r.t, errors.Join(tx.Set(tb, []byte("!"), nil), tx.Delete(tb, []byte("!"))))
				key := firstKey(tx, tb)
				require.NoError(r.t, tx.Delete(tb, []byte(key)))
				return key
			}
		},
		"the first message of a browse": func(r rig, n int) func(*store.Tx) string {
			r.enqueue(numbered(n, store.Message{})...)
			return func(tx *store.Tx) string {
				for m, err := range tx.BrowseToAck(r.q()) {
					require.NoError(r.t, errors.Join(err, tx.Ack(m)))
					return m.ID
				}
				return ""
			}
		},
		"replies behind uncommitted ones": func(r rig, n int) func(*store.Tx) string {
			behindUncommitted(r, numbered(n, reply))
			return takeReply(r)
		},
		"replies behind those dequeued since a restart": func(r rig, n int) func(*store.Tx) string {
			r.enqueue(append(copies(n, reply), numbered(n, reply)...)...)
			r.Reopen()
			other := r.begin()
			for range n {
				must(other.Dequeue(r.q()))
			}
			return takeReply(r)
		},
		"messages that fall due with uncommitted ones": func(r rig, n int) func(*store.Tx) string {
			behindUncommitted(r, numbered(n, store.Message{NotBefore: time.Now().Add(time.Second)}))
			time.Sleep(time.Second)
			return func(tx *store.Tx) string { return must(tx.Dequeue(r.q())).ID }
		},
	} {
		t.Run(name, func(t *testing.T) {
			cost := func(n int) (hits uint64) {
				onFakeClock(t, func(t *testing.T, r rig) {
					take, tx := arrange(r, n), r.begin()
					hits = r.pageHits(func() {
						for i := range n {
							require.Equal(t, string(rowKey(i)), take(tx))
						}
					})
				})
				return hits
			}
			require.Less(t, cost(600), 6*cost(150))
		})
	}
}

func firstKey(tx *store.Tx, tb *store.Table) string {
	for e, err := range tx.Scan(tb, nil, nil) {
		return string(must(e, err).Key)
	}
	return ""
}

func TestAScanFindsRowsThatComeBackAmongThoseItDeleted(t *testing.T) {
	r := newRig(t)
	tb, tx := r.fill(200, 100), r.begin()
	sp := tx.Savepoint()
	for i := range 150 {
		require.NoError(t, tx.Delete(tb, rowKey(i)))
	}
	require.Equal(t, "0150", firstKey(tx, tb))
	require.NoError(t, tx.Set(tb, rowKey(70), nil))
	require.Equal(t, "0070", firstKey(tx, tb))
	require.NoError(t, tx.RollbackTo(sp))
	require.Equal(t, "0000", firstKey(tx, tb))
}

func TestScansAgreeWithAModelWhileOneTransactionDeletesAndPutsBack(t *testing.T) {
	const rows = 400
	for seed := range uint64(20) {
		r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
		tb, tx := r.fill(rows, 100), r.begin()
		var gone, saved [rows]bool
		sp := tx.Savepoint()
		for range 600 {
			from := random.IntN(rows)
			to := min(from+1+random.IntN(120), rows)
			switch random.IntN(12) {
			case 0:
				for i := from; i < to; i++ {
					require.NoError(t, tx.Delete(tb, rowKey(i)))
					gone[i] = true
				}
			case 1, 2:
				require.NoError(t, tx.Set(tb, rowKey(from), nil))
				gone[from] = false
			case 3:
				if from%2 == 0 {
					sp, saved = tx.Savepoint(), gone
				} else {
					require.NoError(t, tx.RollbackTo(sp))
					gone = saved
				}
			default:
				var want, got []string
				for i := from; i < to; i++ {
					if !gone[i] {
						want = append(want, string(rowKey(i)))
					}
				}
				for e, err := range tx.Scan(tb, rowKey(from), rowKey(to)) {
					got = append(got, string(must(e, err).Key))
				}
				require.Equal(t, want, got, "seed %d", seed)
			}
		}
	}
}

func TestRepliesThatWerePassedOverAreFoundOnceTheyAreFree(t *testing.T) {
	r, reply := newRig(t), store.Message{CorrelationID: "c"}
	q, producer, consumer := r.q(), r.begin(), r.begin()
	require.NoError(t, enqueueAll(producer, q, numbered(100, reply)...))
	next := func(tx *store.Tx) string {
		m, err := tx.DequeueCorrelated(q, "c")
		if !errors.Is(err, store.ErrEmpty) {
			require.NoError(t, err)
		}
		return m.ID
	}
	require.Empty(t, next(consumer))
	require.NoError(t, consumer.Enqueue(q, store.Message{ID: "own", CorrelationID: "c"}))
	require.Equal(t, "own", next(consumer))

	r.enqueue(store.Message{ID: "later", CorrelationID: "c"})
	other := r.begin()
	require.Equal(t, "later", next(other))
	require.Empty(t, next(consumer))
	require.NoError(t, other.Rollback())
	require.Equal(t, "later", next(consumer))

	require.Equal(t, "0000", next(producer))
	require.NoError(t, producer.Commit())
	require.Equal(t, "0001", next(consumer))
}

func TestReceiveGetsPastUnburiableJobsThatComeBackFasterThanItLeasesThem(t *testing.T) {
	const jobs = 20
	store.SetBurialLease(t, time.Nanosecond)
	r := newRig(t)
	q := must(r.DefineQueue(t.Context(), "Q", store.QueueOptions{MaxAttempts: 1, DeadLetter: "DEAD"}))
	dead := must(r.DefineQueue(t.Context(), "DEAD", store.QueueOptions{MaxDepth: 1}))
	r.update(func(tx *store.Tx) error { return tx.Enqueue(dead, store.Message{}) })
	r.enqueue(append(copies(jobs, store.Message{}), store.Message{ID: "good"})...)
	var leased [jobs]store.Message
	for i := range leased {
		leased[i] = must(r.Receive(t.Context(), q, time.Hour))
	}
	for i := range leased {
		require.NoError(t, r.Postpone(t.Context(), &leased[i], 0))
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // only a hang takes so long
	defer cancel()
	m, err := r.Receive(ctx, q, time.Hour)
	require.NoError(t, err)
	require.Equal(t, "good", m.ID)
}

func TestOneTransactionUsesThousandsOfTables(t *testing.T) {
	r := newRig(t)
	tables := make([]*store.Table, 2000)
	for i := range tables {
		tables[i] = must(r.Table(t.Context(), string(rowKey(i))))
	}
	key := []byte("k")
	for _, change := range []func(*store.Tx, *store.Table) error{
		func(tx *store.Tx, tb *store.Table) error { return tx.Set(tb, key, []byte(tb.Name())) },
		func(tx *store.Tx, tb *store.Table) error {
			require.Equal(t, tb.Name(), string(must(tx.Get(tb, key))))
			return tx.Delete(tb, key)
		},
	} {
		r.update(func(tx *store.Tx) (err error) {
			for _, tb := range tables {
				err = errors.Join(err, change(tx, tb))
			}
			return err
		})
	}
	for _, tb := range tables { // which waits for any transaction that is thought to be using it
		require.NoError(t, r.DeleteTable(t.Context(), tb))
	}
}
