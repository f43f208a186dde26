package raftstore_test

import (
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore"
	"example.com/reclog/vfs/crashfs"
)

func TestANewStoreLooksNewToRaft(t *testing.T) {
	s, err := raftstore.Open(t.TempDir(), small(nil))
	require.NoError(t, err)
	has, err := raft.HasExistingState(s, s, raft.NewInmemSnapshotStore())
	require.NoError(t, err)
	assert.False(t, has)
	_, err = s.Get([]byte("LastVoteCand"))
	assert.EqualError(t, err, "not found")
	assert.NoError(t, s.DeleteRange(0, 0), "as RecoverCluster does")
	assert.NoError(t, s.StoreLogs(nil))
	require.NoError(t, s.Close())
	assert.ErrorIs(t, s.StoreLogs(entries(1, 1, 1, 1)), logmgr.ErrClosed)
	assert.ErrorIs(t, s.SetUint64(nil, 1), logmgr.ErrClosed)
	assert.ErrorIs(t, s.DeleteRange(1, 1), logmgr.ErrClosed)
}

func TestEveryFieldOfAnEntryIsKept(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	want := []*raft.Log{
		{Index: 1},
		{Index: 2, Data: []byte{}, Extensions: []byte{}, AppendedAt: time.Unix(0, 0)},
		{Index: 3, Term: math.MaxUint64, Type: 255, Data: []byte("d"), Extensions: []byte("e"), AppendedAt: time.Unix(-1<<34, 999_999_999)},
		entries(4, 4, 1, 2*ringBytes)[0],
	}
	require.NoError(t, r.StoreLogs(want))
	r.cutPower()
	for _, e := range contentsOf(t, r).Entries { // the caller owns these
		clear(e.Data)
	}
	r.requireEntries(want)
	used := *want[2]
	require.NoError(t, r.GetLog(1, &used))
	assert.Equal(t, *want[0], used)
}

func TestBadChangesAreRefusedWhole(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	assert.ErrorContains(t, r.StoreLog(&raft.Log{}), "must rise")
	r.fill(1, 5, 10)
	assert.ErrorContains(t, r.StoreLogs(entries(5, 6, 2, 10)), "must rise")
	assert.ErrorContains(t, r.StoreLogs([]*raft.Log{{Index: 6}, {Index: 6}}), "must rise")
	assert.ErrorContains(t, r.DeleteRange(2, 4), "middle")
	assert.ErrorIs(t, r.Set(nil, make([]byte, 2<<20)), logmgr.ErrTooLarge)
	assert.NoError(t, r.DeleteRange(6, math.MaxUint64))
	r.cutPower()
	r.requireEntries(entries(1, 5, 1, 10))
}

// Raft leaves a gap if it crashes after installing a snapshot, and before deleting the entries that it replaces.
func TestAGapIsKeptAndCanBeDeletedFromEitherSide(t *testing.T) {
	before, after := entries(1, 5, 1, 10), entries(20, 25, 1, 10)
	for _, c := range []struct {
		from, through uint64
		want          []*raft.Log
	}{{30, 40, append(before[:5:5], after...)}, {1, 10, after}, {10, 25, before}, {1, 21, after[2:]}, {4, 25, before[:3]}} {
		r := newRig(t, crashfs.New(1))
		require.NoError(t, errors.Join(r.StoreLogs(before), r.StoreLogs(after), r.DeleteRange(c.from, c.through)))
		r.cutPower()
		got := contentsOf(t, r)
		assert.Equal(t, contents{c.want[0].Index, c.want[len(c.want)-1].Index, c.want, got.Settings}, got)
	}
}

func TestABatchCostsOneForce(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	before := r.Log().Stats()
	require.NoError(t, r.StoreLogs(entries(1, 64, 1, 100)))
	after := r.Log().Stats()
	assert.Equal(t, before.Forces+1, after.Forces)
	assert.Equal(t, before.Writes+1, after.Writes)
}

func TestReadersSeeWholeEntriesDuringAppendsAndTruncations(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	var readers sync.WaitGroup
	var done atomic.Bool
	defer readers.Wait()
	defer done.Store(true)
	for range 3 {
		readers.Go(func() {
			for !done.Load() {
				first, _ := r.FirstIndex()
				for index := first; index < first+150; index++ {
					var e raft.Log
					if err := r.GetLog(index, &e); !errors.Is(err, raft.ErrLogNotFound) &&
						(!assert.NoError(t, err) || !assert.Equal(t, entries(index, index, e.Term, 2000)[0], &e)) {
						return
					}
				}
				time.Sleep(time.Microsecond)
			}
		})
	}
	for round := range uint64(60 * *scale) {
		first := 1 + 20*round
		require.NoError(t, r.StoreLogs(entries(first, first+29, round, 2000)))
		require.NoError(t, r.DeleteRange(first+20, first+29))
		if first > 120 { // as raft's snapshots do, beside its appends
			readers.Go(func() { assert.NoError(t, r.DeleteRange(0, first-120)) })
		}
	}
}

func TestALogLargerThanTheRingIsOpenedWithoutItsArchives(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	want := entries(1, 70_000, 1, 8) // enough for a summary
	require.NoError(t, r.StoreLogs(want))
	r.fill(70_001, 70_301, 2000)
	require.NoError(t, r.DeleteRange(70_301, 70_301))
	r.cutPower()
	require.NoError(t, r.open()) // after a crash the log reads a little for itself
	assert.Zero(t, r.Log().Stats().ArchiveReads)
	assert.True(t, assert.ObjectsAreEqual(append(want, entries(70_001, 70_300, 1, 2000)...), contentsOf(t, r).Entries))
	assert.NotZero(t, r.Log().Stats().ArchiveReads)
}

func TestAHeadTruncationFreesSpaceThoughAVoteIsOlder(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	require.NoError(t, errors.Join(r.SetUint64([]byte("CurrentTerm"), 7), r.Set([]byte("LastVoteCand"), []byte("b"))))
	want := contentsOf(t, r).Settings
	r.fill(1, 1000, 4000)
	require.Greater(t, r.disk.Stats().BytesUsed, int64(3<<20))
	require.NoError(t, r.DeleteRange(1, 990))
	require.Eventually(t, func() bool { return r.disk.Stats().BytesUsed < 1<<20 }, 5*time.Second, time.Millisecond)
	r.cutPower()
	assert.Equal(t, contents{991, 1000, entries(991, 1000, 1, 4000), want}, contentsOf(t, r))
}

func TestSettingsAloneDoNotPileUp(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	for range 70 {
		require.NoError(t, r.Set(nil, make([]byte, 500<<10)))
	}
	require.Eventually(t, func() bool { return r.Log().Bounds().First > 30<<20 }, 5*time.Second, time.Millisecond)
	want := contentsOf(t, r)
	r.cutPower()
	assert.Equal(t, want, contentsOf(t, r))
}

func TestAFullRingWithAFailingOffloadIsAnErrorThatPasses(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	r.disk.SetHook(func(op crashfs.Op) (f crashfs.Fault) {
		if op.Kind == crashfs.Write && strings.Contains(op.Path, "/archive/") {
			f.Err = crashfs.ErrIO
		}
		return f
	})
	var err error
	var next uint64
	for err == nil {
		next++
		err = r.StoreLogs(entries(next, next, 1, 4000))
	}
	require.ErrorIs(t, err, logmgr.ErrFull)
	r.disk.SetHook(nil)
	require.Eventually(t, func() bool { return r.StoreLogs(entries(next, next, 1, 4000)) == nil }, 5*time.Second, time.Millisecond)
	r.cutPower()
	r.requireEntries(entries(1, next, 1, 4000))
}

func TestFrequentTruncationsTakeLinearSpace(t *testing.T) {
	const rounds, blockBytes = 2000, 4 << 10
	r := newRig(t, crashfs.New(1))
	var want []*raft.Log
	for index := uint64(1); index <= rounds; index++ {
		batch := entries(index, index+1, index, 10)
		require.NoError(t, r.StoreLogs(batch))
		require.NoError(t, r.DeleteRange(index+1, index+1))
		want = append(want, batch[0])
	}
	// A round is two forces, and each takes a block.
	assert.Less(t, int(r.Log().Bounds().End), rounds*blockBytes*9/4)
	r.requireEntries(want)
	require.NoError(t, r.DeleteRange(1, rounds/3))
	r.cutPower()
	r.requireEntries(want[rounds/3:])
}

func TestTheStableStoresLimitFollowsWhatItHolds(t *testing.T) {
	r := newRig(t, crashfs.New(1))
	half := make([]byte, 512<<10-len("a")-8)
	require.NoError(t, r.Set([]byte("a"), half))
	r.fill(1, 2, 10)
	require.NoError(t, r.DeleteRange(1, 1)) // so one key is in a summary, and one comes after it
	require.NoError(t, r.Set([]byte("b"), half))
	for range 2 {
		require.ErrorIs(t, r.Set([]byte("c"), []byte{}), logmgr.ErrTooLarge)
		require.NoError(t, r.Set([]byte("absent"), nil))
		require.NoError(t, r.Set([]byte("b"), half))
		r.cutPower()
	}
	require.NoError(t, r.Set([]byte("a"), nil))
	require.NoError(t, r.Set([]byte("c"), half))
}
