package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/store"
)

func TestBothScansYieldARangeAndOneLetsItBeKept(t *testing.T) {
	r, rng, model := newRig(t), rand.New(rand.NewPCG(1, 2)), map[string][]byte{}
	tb, key := r.tb(), func() []byte { return fmt.Appendf(nil, "%04d", rng.IntN(3000)) }
	tx := r.begin()
	defer func() { _ = tx.Rollback() }()
	for i := range 4000 {
		k, value := key(), bytes.Repeat([]byte{byte(i)}, rng.IntN([]int{200, 200, 200, 200, 40_000}[i%5]>>(i%3)))
		if model[string(k)] = value; i%7 == 0 {
			delete(model, string(k))
			require.NoError(t, tx.Delete(tb, k))
		} else {
			require.NoError(t, tx.Set(tb, k, value))
		}
	}
	keys := slices.Sorted(maps.Keys(model))
	for range 20 {
		from, to := key(), key()
		var want, kept, borrowed []store.Entry
		for _, k := range keys {
			if string(from) <= k && k < string(to) {
				want = append(want, store.Entry{Key: []byte(k), Value: model[k]})
			}
		}
		for e, err := range tx.Scan(tb, from, to) {
			require.NoError(t, err)
			kept, _, _ = append(kept, e), append(e.Key, "overrun"...), append(e.Value, "overrun"...)
		}
		for e, err := range tx.ScanBorrowed(tb, from, to) {
			require.NoError(t, err)
			borrowed = append(borrowed, store.Entry{Key: bytes.Clone(e.Key), Value: bytes.Clone(e.Value)})
		}
		require.Equal(t, want, kept)
		require.Equal(t, want, borrowed)
	}
}

func TestABorrowedEntryOutlastsWhateverBecomesOfItsPage(t *testing.T) {
	const rows = 2000 // twice the pool
	for name, disturb := range map[string]func(rig, *store.Tx) error{
		"changed": func(r rig, tx *store.Tx) error { return tx.Set(r.tb(), rowKey(0), noise(7, 1000)) },
		"saved, then changed": func(r rig, tx *store.Tx) error {
			return errors.Join(r.Log().Checkpoint(t.Context()), tx.Set(r.tb(), rowKey(0), noise(7, 1000)))
		},
		"evicted": func(r rig, tx *store.Tx) (err error) {
			for i := 0; i < 3*rows && err == nil; i++ {
				_, err = tx.Get(r.tb(), rowKey(100+i%(rows-100)))
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, store.Options{PoolSize: 1 << 20})
			r.fill(rows, 1000)
			r.update(func(tx *store.Tx) error {
				require.NoError(t, tx.Set(r.tb(), rowKey(0), noise(1, 1000)))
				for e, err := range tx.ScanBorrowed(r.tb(), rowKey(0), rowKey(1)) {
					require.NoError(t, errors.Join(err, disturb(r, tx)))
					require.Equal(t, store.Entry{Key: rowKey(0), Value: noise(1, 1000)}, e)
					return nil
				}
				return store.ErrNotFound
			})
		})
	}
}

func TestAScanThatChangesEachEntryCrossesFromPageToPage(t *testing.T) {
	const rows = 300
	for name, change := range map[string]func(*store.Tx, *store.Table, store.Entry) error{
		"set":    func(tx *store.Tx, tb *store.Table, e store.Entry) error { return tx.Set(tb, e.Key, e.Value) },
		"delete": func(tx *store.Tx, tb *store.Table, e store.Entry) error { return tx.Delete(tb, e.Key) },
	} {
		t.Run(name, func(t *testing.T) {
			r, seen := newRig(t), 0
			tb := r.fill(rows, 1000)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			require.NoError(t, r.Update(ctx, func(tx *store.Tx) error {
				for e, err := range tx.ScanBorrowed(tb, nil, nil) {
					require.NoError(t, err)
					require.Equal(t, store.Entry{Key: rowKey(seen), Value: noise(seen, 1000)}, e)
					require.NoError(t, change(tx, tb, e))
					seen++
				}
				return nil
			}))
			require.Equal(t, rows, seen)
		})
	}
}

func TestAScanSeesWhatHappenedBetweenTwoOfItsEntries(t *testing.T) {
	const long = 3 * store.PageBytes
	for name, c := range map[string]struct {
		between func(rig, *store.Tx, store.Savepoint) error
		want    error
		value   []byte
	}{
		"a rollback to a savepoint": {value: noise(1, long), between: func(_ rig, tx *store.Tx, sp store.Savepoint) error { return tx.RollbackTo(sp) }},
		"a smaller pool": {value: noise(7, long), between: func(r rig, _ *store.Tx, _ store.Savepoint) error {
			return r.DefineBufferPool(t.Context(), 0, 1<<20)
		}},
		"a commit, and the table's deletion": {want: store.ErrTxEnded, between: func(r rig, tx *store.Tx, _ store.Savepoint) error {
			return errors.Join(tx.Commit(), r.DeleteTable(t.Context(), r.tb()))
		}},
		"a close": {want: store.ErrClosed, between: func(r rig, _ *store.Tx, _ store.Savepoint) error { return r.Close() }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			tb, tx := r.fill(100, long), r.begin() // the pool takes a slab for these
			defer func() { _ = tx.Rollback() }()
			sp := tx.Savepoint()
			require.NoError(t, tx.Set(tb, rowKey(1), noise(7, long)))
			next, stop := iter.Pull2(tx.Scan(tb, nil, nil))
			defer stop()
			first, err, _ := next()
			require.NoError(t, errors.Join(err, c.between(r, tx, sp)))
			copy(first.Key, "9999") // which the caller owns
			second, err, _ := next()
			require.ErrorIs(t, err, c.want)
			require.True(t, bytes.Equal(c.value, second.Value))
		})
	}
}

func rowKey(i int) []byte { return fmt.Appendf(nil, "%04d", i) }

// fill gives the table so many rows of noise.
func (r rig) fill(rows, valueBytes int) *store.Table {
	r.t.Helper()
	tb := r.tb()
	r.update(func(tx *store.Tx) (err error) {
		for i := 0; i < rows && err == nil; i++ {
			err = tx.Set(tb, rowKey(i), noise(i, valueBytes))
		}
		return err
	})
	return tb
}
