package raftstore_test

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"example.com/reclog/vfs/crashfs"
)

// randomChange returns one that raft might make to a store with these contents.
func randomChange(rng *rand.Rand, c contents) func(stores) error {
	key, number := []byte(keys[rng.IntN(len(keys))]), rng.Uint64()
	within := c.First + rng.Uint64N(c.Last-c.First+1)
	switch n := rng.IntN(20); {
	case n < 2:
		return func(s stores) error { return s.SetUint64(key, number) }
	case n < 4:
		value := [][]byte{nil, {}, []byte("a"), []byte("node b")}[rng.IntN(4)]
		return func(s stores) error { return s.Set(key, value) }
	case c.Last == 0:
		c.Last = rng.Uint64N(50)
	case n < 6:
		return func(s stores) error { return s.DeleteRange(c.First, within) }
	case n < 9:
		return func(s stores) error { return s.DeleteRange(max(within, c.Last-min(c.Last, 9)), c.Last) }
	case n < 10 && number%2 == 0:
		return func(s stores) error { return s.DeleteRange(c.First, c.Last) }
	}
	batch := entries(c.Last+1, c.Last+1+rng.Uint64N(12), number, []int{0, 10, 300, 3000, 9000}[rng.IntN(5)])
	for _, e := range batch {
		e.Type, e.Extensions = raft.LogType(rng.IntN(6)), [][]byte{nil, {}, []byte("more")}[rng.IntN(3)]
		if rng.IntN(8) == 0 {
			e.Data = nil
		}
	}
	return func(s stores) error { return s.StoreLogs(batch) }
}

func TestRandomChangesGiveTheAnswersOfRaftsOwnStore(t *testing.T) {
	for seed := range uint64(4 * *scale) {
		rng, r, model := rand.New(rand.NewPCG(seed, 0)), newRig(t, crashfs.New(seed)), raft.NewInmemStore()
		for step := range 200 {
			change := randomChange(rng, contentsOf(t, model))
			require.NoError(t, change(model))
			require.NoError(t, change(r), "seed %d, step %d", seed, step)
			if rng.IntN(10) == 0 {
				require.NoError(t, r.Close())
				require.NoError(t, r.open())
			}
			if rng.IntN(3) == 0 { // not always, so that changes also meet places that are not loaded
				require.Equal(t, contentsOf(t, model), contentsOf(t, r), "seed %d, step %d", seed, step)
			}
		}
		r.abandon()
	}
}

// survivesCrashes reports whether each crash keeps every change that returned, and all or none of the one that did not.
func survivesCrashes(t *testing.T, seed uint64, hook func(crashfs.Op) crashfs.Fault) bool {
	rng, r, model := rand.New(rand.NewPCG(seed, 1)), newRig(t, crashfs.New(seed)), raft.NewInmemStore()
	defer r.abandon()
	r.disk.SetHook(hook)
	for range 25 {
		crashAt := []func(int){r.disk.PowerCutAt, r.disk.PowerCutAt, r.disk.KillAt}[rng.IntN(3)]
		crashAt(1 + rng.IntN(30))
		var unfinished func(stores) error
		for n := rng.IntN(15); n >= 0 && unfinished == nil; n-- {
			if change := randomChange(rng, contentsOf(t, model)); change(r) != nil {
				unfinished = change
			} else {
				require.NoError(t, change(model))
			}
		}
		if r.disk.Kill(); rng.IntN(4) != 0 {
			r.disk.PowerCut()
		}
		if err := r.open(); err != nil {
			t.Logf("seed %d: %v", seed, err)
			return false
		}
		got := contentsOf(t, r)
		if unfinished != nil && !reflect.DeepEqual(got, contentsOf(t, model)) {
			require.NoError(t, unfinished(model))
		}
		if !reflect.DeepEqual(got, contentsOf(t, model)) {
			return false
		}
	}
	return true
}

func TestACrashKeepsWhatReturnedAndNeverHalfAChange(t *testing.T) {
	for seed := range uint64(12 * *scale) {
		require.True(t, survivesCrashes(t, seed, nil), "seed %d", seed)
	}
}

func TestTheCrashSimulationCatchesADiskThatIgnoresSyncs(t *testing.T) {
	require.False(t, survivesCrashes(t, 1, func(crashfs.Op) crashfs.Fault { return crashfs.Fault{IgnoreSync: true} }))
}
