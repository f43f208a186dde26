package store_test

import (
	"bytes"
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
