package raftstore_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore"
	"example.com/reclog/raftstore/record"
	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

func TestArchivingCannotBeOff(t *testing.T) {
	opts := small(crashfs.New(1).FS())
	opts.Log.Archive.Off = true
	_, err := raftstore.Open("/raft", opts)
	require.ErrorContains(t, err, "archiving is off")

	log, err := logmgr.Open("/raft", opts.Log)
	require.NoError(t, err)
	require.NoError(t, log.Close())
	opts.Log.Archive.Off = false
	_, err = raftstore.Open("/raft", opts)
	require.ErrorContains(t, err, "archiving is off")

	opts.Log.Archive.On = true
	s, err := raftstore.Open("/raft", opts)
	require.NoError(t, err)
	require.NoError(t, s.Close())
}

func TestAForeignLogIsRefusedAndKeepsItsHistory(t *testing.T) {
	opts := small(crashfs.New(1).FS())
	log, err := logmgr.Open("/log", opts.Log)
	require.NoError(t, err)
	for _, e := range entries(1, 20, 1, 30_000) {
		at, err := log.Write(t.Context(), e.Data)
		require.NoError(t, errors.Join(err, log.Release(t.Context(), at)))
	}
	require.NoError(t, log.Offload(t.Context()))
	want := log.Map().Archives
	require.NoError(t, log.Close())

	_, err = raftstore.Open("/log", opts)
	require.ErrorIs(t, err, record.ErrForeign)

	log, err = logmgr.Open("/log", opts.Log)
	require.NoError(t, err)
	defer log.Close()
	_, err = log.Write(t.Context(), nil)
	require.NoError(t, errors.Join(err, log.Offload(t.Context())))
	assert.Subset(t, log.Map().Archives, want)
}

func TestAQueueStoreIsRefused(t *testing.T) {
	opts := small(crashfs.New(1).FS())
	queues, err := store.Open("/queues", store.Options{Log: opts.Log})
	require.NoError(t, err)
	require.NoError(t, queues.Close())
	_, err = raftstore.Open("/queues", opts)
	require.ErrorContains(t, err, "not a raft store's")
}

func TestARestoredLogOpensWithTheEntriesThatWereArchived(t *testing.T) {
	for _, truncationArchived := range []bool{true, false} {
		r := &rig{t: t, disk: crashfs.New(1)}
		t.Cleanup(r.abandon)
		opts := small(r.disk.FS())
		opts.Log.Archive = archive.Options{To: "/vault"}
		old, err := raftstore.Open("/old", opts)
		require.NoError(t, err)
		r.Store = old
		require.NoError(t, r.SetUint64([]byte("CurrentTerm"), 7))
		for last := uint64(100); last <= 300; last += 100 { // summaries that list entries which are to be freed
			r.fill(last-99, last+1, 4000)
			require.NoError(t, r.DeleteRange(last+1, last+1))
		}
		require.NoError(t, errors.Join(r.Log().Offload(t.Context()), r.DeleteRange(1, 150)))
		require.Eventually(t, func() bool { return r.Log().Map().Oldest > 500_000 }, 5*time.Second, time.Millisecond)
		if truncationArchived {
			require.NoError(t, r.Log().Offload(t.Context()))
		}
		want := contentsOf(t, r).Settings
		require.NoError(t, r.Close())

		_, err = logmgr.Restore(t.Context(), "/vault", "/raft", logmgr.RestoreOptions{Log: small(r.disk.FS()).Log})
		require.NoError(t, err)
		require.NoError(t, r.open())
		first, _ := r.FirstIndex()
		assert.LessOrEqual(t, first, uint64(151))
		assert.Equal(t, truncationArchived, first == 151)
		require.Equal(t, contents{first, 300, entries(first, 300, 1, 4000), want}, contentsOf(t, r))
		r.fill(301, 310, 4000)
		require.NoError(t, r.DeleteRange(first, 200))
		r.cutPower()
		r.requireEntries(entries(201, 310, 1, 4000))
	}
}

func TestANewStoreIsRecognisable(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	r.disk.PowerCut()
	r.abandon()
	log, err := logmgr.Open("/raft", small(r.disk.FS()).Log)
	require.NoError(t, err)
	defer log.Close()
	require.Len(t, log.Holds(), 1)
	assert.Equal(t, record.SummaryHold, log.Holds()[0].Name)
}
