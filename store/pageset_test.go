package store_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

func TestAPoolThatShrinksGivesItsMemoryBack(t *testing.T) {
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only sets the contents of each sync.Pool aside
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	s := must(store.Open(t.TempDir(), store.Options{Log: logmgr.Options{DataSets: 2}}))
	defer s.Close()
	tb := must(s.Table(t.Context(), "T"))
	require.NoError(t, s.Update(t.Context(), func(tx *store.Tx) (err error) {
		for i := 0; i < 1000 && err == nil; i++ { // it takes one slab, of 4 MiB
			err = tx.Set(tb, rowKey(i), make([]byte, 5000))
		}
		return err
	}))
	before := liveBytes()
	require.NoError(t, s.DefineBufferPool(t.Context(), 0, 1<<20))
	require.Greater(t, before-liveBytes(), int64(6<<20))
}
