package lock

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const alphabet = 8

// A request is for the one-byte keys from low up to high.
type request struct {
	low, high byte
	ranged    bool
	mode      Mode
}

func randomRequest(r *rand.Rand) request {
	low := byte(r.IntN(alphabet))
	if r.IntN(4) == 0 {
		return request{low, low + 1 + byte(r.IntN(alphabet-int(low))), true, Mode(r.IntN(2))}
	}
	return request{low, low + 1, false, Mode(r.IntN(3))}
}

func (q request) try(o *Owner, t *Table) *Owner {
	switch {
	case !q.ranged:
		return o.Key(t, []byte{q.low}, q.mode)
	case q.high == alphabet:
		return o.Range(t, []byte{q.low}, nil, q.mode)
	}
	return o.Range(t, []byte{q.low}, []byte{q.high}, q.mode)
}

// grants is what each owner has been told that it holds.
type grants map[*Owner][]request

// add records a grant, and returns an error if it conflicts with another.
func (g grants) add(o *Owner, q request) error {
	for other, held := range g {
		for _, h := range held {
			if other != o && h.low < q.high && q.low < h.high && (h.mode != Shared || q.mode != Shared) {
				return fmt.Errorf("%+v was granted beside %+v", q, h)
			}
		}
	}
	g[o] = append(g[o], q)
	return nil
}

// transact takes some locks as a transaction would, with mu held, and releases them.
func (g grants) transact(o *Owner, t *Table, mu *sync.Mutex, r *rand.Rand) error {
	defer o.Release()
	defer delete(g, o)
	for range 1 + r.IntN(6) {
		q := randomRequest(r)
		for blocker := q.try(o, t); blocker != nil; blocker = q.try(o, t) {
			if err := o.Wait(context.Background(), mu, blocker, nil); err != nil {
				return err
			}
		}
		if err := g.add(o, q); err != nil {
			return err
		}
		mu.Unlock()
		runtime.Gosched()
		if mu.Lock(); q.mode == Brief {
			g[o] = g[o][:len(g[o])-1]
			o.DropBrief()
		}
	}
	return nil
}

// A deadlock that was not found would leave every goroutine of the bubble blocked, which fails the test.
func TestNoGrantsConflictAndEveryDeadlockIsFound(t *testing.T) {
	deadlocks := 0
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			var (
				table Table
				mu    sync.Mutex
				all   sync.WaitGroup
			)
			g := grants{}
			for born := range 2 + seed%5 {
				all.Go(func() {
					o, r := &Owner{Born: born}, rand.New(rand.NewPCG(seed, born))
					mu.Lock()
					defer mu.Unlock()
					for range 20 {
						if err := g.transact(o, &table, &mu, r); err != nil {
							deadlocks++
							assert.ErrorIs(t, err, ErrDeadlock, "seed %d", seed)
							assert.NotZero(t, born, "the oldest never gives way")
						}
					}
				})
			}
			all.Wait()
			require.Zero(t, len(table.keys)+len(table.exclusive)+len(table.ranges))
		})
	}
	require.Positive(t, deadlocks)
}

func TestManyLocksBecomeOneOnTheWholeTable(t *testing.T) {
	for name, take := range map[string]func(*Owner, *Table, []byte) *Owner{
		"shared keys":    func(o *Owner, t *Table, key []byte) *Owner { return o.Key(t, key, Shared) },
		"exclusive keys": func(o *Owner, t *Table, key []byte) *Owner { return o.Key(t, key, Exclusive) },
		"ranges":         func(o *Owner, t *Table, key []byte) *Owner { return o.Range(t, key, append(key, 0), Shared) },
	} {
		var table Table
		var greedy, other Owner
		for n := range 2 * keysMax {
			require.Nil(t, take(&greedy, &table, fmt.Appendf(nil, "%05d", n)), name)
		}
		require.LessOrEqual(t, len(table.keys), keysMax, name)
		require.LessOrEqual(t, len(table.ranges), rangesMax+1, name)
		require.Same(t, &greedy, other.Key(&table, []byte("untouched"), Exclusive), name)
		greedy.Release()
		require.Nil(t, other.Key(&table, []byte("untouched"), Exclusive), name)
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var waiter, blocker Owner
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		mu.Lock()
		require.ErrorIs(t, waiter.Wait(ctx, &mu, &blocker, nil), context.DeadlineExceeded)
		require.Empty(t, blocker.waiters)
	})
}
