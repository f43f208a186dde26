package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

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
	key := func(i int) []byte { return fmt.Appendf(nil, "%04d", i) }
	setAll := func(r rig, tx *store.Tx, seed int) (err error) {
		for i := 0; i < rows && err == nil; i++ {
			err = tx.Set(r.tb(), key(i), noise(seed+i, 1000))
		}
		return err
	}
	for name, disturb := range map[string]func(rig, *store.Tx) error{
		"changed": func(r rig, tx *store.Tx) error { return tx.Set(r.tb(), key(0), noise(7, 1000)) },
		"saved, then changed": func(r rig, tx *store.Tx) error {
			return errors.Join(r.Log().Checkpoint(t.Context()), tx.Set(r.tb(), key(0), noise(7, 1000)))
		},
		"evicted": func(r rig, tx *store.Tx) (err error) {
			for i := 0; i < 3*rows && err == nil; i++ {
				_, err = tx.Get(r.tb(), key(100+i%(rows-100)))
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, store.Options{PoolSize: 1 << 20})
			r.update(func(tx *store.Tx) error { return setAll(r, tx, 0) })
			r.update(func(tx *store.Tx) error {
				require.NoError(t, tx.Set(r.tb(), key(0), noise(1, 1000)))
				for e, err := range tx.ScanBorrowed(r.tb(), key(0), key(1)) {
					require.NoError(t, errors.Join(err, disturb(r, tx)))
					require.Equal(t, store.Entry{Key: key(0), Value: noise(1, 1000)}, e)
					return nil
				}
				return store.ErrNotFound
			})
		})
	}
}
