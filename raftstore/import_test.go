package raftstore_test

import (
	"errors"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/raftstore"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

// oldNode returns the stores of a node whose log has a gap, and is more than one batch of an import.
func oldNode(t *testing.T) (*raft.InmemStore, raftstore.Source) {
	old := raft.NewInmemStore()
	require.NoError(t, errors.Join(
		old.StoreLogs(entries(5, 20, 1, 100)), old.StoreLogs(entries(40, 4200, 2, 1)),
		old.SetUint64([]byte("CurrentTerm"), 3), old.SetUint64([]byte("LastVoteTerm"), 2), old.Set([]byte("LastVoteCand"), []byte("b")),
		old.Set(nil, []byte("the program's own")), old.SetUint64(nil, 9),
	))
	return old, raftstore.Source{Logs: old, Stable: old, Keys: []string{"", "missing"}, NumberKeys: []string{""}}
}

func TestAnImportIsWholeOrCanBeRunAgain(t *testing.T) {
	old, source := oldNode(t)
	want, refusals := contentsOf(t, old), 0
	run := func(fsys vfs.FS) error {
		s, err := raftstore.Import(t.Context(), "/raft", small(fsys), source)
		if err != nil {
			return err
		}
		return s.Close()
	}
	for step, disk := range crashfs.New(1).EveryStep(func(fsys vfs.FS) { _ = run(fsys) }) {
		r := &rig{t: t, disk: disk}
		traces, _ := disk.FS().ReadDir("/raft")
		var err error
		if len(traces) > 0 {
			err = r.open()
		}
		if err != nil {
			require.ErrorContains(t, err, "interrupted", "step %d", step)
			refusals++
		}
		if err != nil || len(traces) == 0 {
			r.abandon()
			require.NoError(t, run(disk.FS()), "step %d", step)
			r.cutPower()
		}
		require.Equal(t, want, contentsOf(t, r), "step %d", step)
		r.abandon()
	}
	assert.NotZero(t, refusals)
}

func TestAnImportRefusesAStoreThatHoldsAnything(t *testing.T) {
	_, source := oldNode(t)
	for _, change := range []func(stores) error{
		func(s stores) error { return s.StoreLog(&raft.Log{Index: 1}) },
		func(s stores) error { return s.SetUint64([]byte("CurrentTerm"), 1) },
	} {
		r := newRig(t, crashfs.New(1))
		require.NoError(t, change(r))
		want := contentsOf(t, r)
		require.NoError(t, r.Close())
		_, err := raftstore.Import(t.Context(), "/raft", small(r.disk.FS()), source)
		require.ErrorContains(t, err, "not empty")
		require.NoError(t, r.open())
		assert.Equal(t, want, contentsOf(t, r))
	}
}

func TestAnImportNeedsTheVote(t *testing.T) {
	_, err := raftstore.Import(t.Context(), "/raft", small(crashfs.New(1).FS()), raftstore.Source{Logs: raft.NewInmemStore()})
	assert.ErrorContains(t, err, "stable store")
}

func TestAnImportLeavesADirectoryOfOtherFilesAsItWas(t *testing.T) {
	_, source := oldNode(t)
	fsys := crashfs.New(1).FS()
	require.NoError(t, vfs.MkdirAll(fsys, "/raft/snapshots"))
	_, err := raftstore.Import(t.Context(), "/raft", small(fsys), source)
	require.ErrorContains(t, err, "other files")
	names, err := fsys.ReadDir("/raft")
	require.NoError(t, err)
	assert.Equal(t, []string{"snapshots"}, names)
}
