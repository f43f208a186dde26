package raftstore_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

var scale = flag.Int("scale", 1, "multiplies the length of the random tests")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const ringBytes = 4 * 64 << 10

func small(fsys vfs.FS) raftstore.Options {
	return raftstore.Options{Log: logmgr.Options{FS: fsys, DataSets: 4, DataSetSize: ringBytes / 4}}
}

// A rig is a store with a small ring, on a disk in memory.
type rig struct {
	*raftstore.Store
	t    *testing.T
	disk *crashfs.Disk
}

func newRig(t *testing.T, disk *crashfs.Disk) *rig {
	t.Helper()
	r := &rig{t: t, disk: disk}
	require.NoError(t, r.open())
	t.Cleanup(r.abandon)
	return r
}

// abandon ends the goroutines of a store whose process may have died.
func (r *rig) abandon() {
	if r.Store != nil {
		_ = r.Close()
	}
}

func (r *rig) open() (err error) {
	r.abandon()
	r.Store, err = raftstore.Open("/raft", small(r.disk.FS()))
	return err
}

func (r *rig) cutPower() {
	r.t.Helper()
	r.disk.PowerCut()
	require.NoError(r.t, r.open())
}

// entries returns those from first to last, with data that does not compress and depends on the index and term.
func entries(first, last, term uint64, size int) (batch []*raft.Log) {
	for index := first; index <= last; index++ {
		data, rng := make([]byte, size), rand.NewPCG(index, term)
		for i := range data {
			data[i] = byte(rng.Uint64())
		}
		batch = append(batch, &raft.Log{Index: index, Term: term, Data: data, AppendedAt: time.Unix(int64(index), 7)})
	}
	return batch
}

// fill stores entries of term 1, ten at a time.
func (r *rig) fill(first, last uint64, size int) {
	r.t.Helper()
	for ; first <= last; first += 10 {
		require.NoError(r.t, r.StoreLogs(entries(first, min(first+9, last), 1, size)))
	}
}

func (r *rig) requireEntries(want []*raft.Log) {
	r.t.Helper()
	require.Equal(r.t, want, contentsOf(r.t, r).Entries)
}

type stores interface {
	raft.LogStore
	raft.StableStore
}

var keys = []string{"CurrentTerm", "LastVoteTerm", "LastVoteCand", ""}

// contents is every answer that a store gives.
type contents struct {
	First, Last uint64
	Entries     []*raft.Log
	Settings    []string
}

func contentsOf(t *testing.T, s stores) (c contents) {
	t.Helper()
	var firstErr, lastErr error
	c.First, firstErr = s.FirstIndex()
	c.Last, lastErr = s.LastIndex()
	require.NoError(t, errors.Join(firstErr, lastErr))
	for index := max(c.First, 2) - 2; index <= c.Last+2; index++ {
		entry := new(raft.Log)
		if err := s.GetLog(index, entry); err == nil {
			c.Entries = append(c.Entries, entry)
		} else {
			require.Same(t, raft.ErrLogNotFound, err, "raft compares with ==; entry %d: %v", index, err)
		}
	}
	for _, key := range keys {
		value, err := s.Get([]byte(key))
		number, numberErr := s.GetUint64([]byte(key))
		c.Settings = append(c.Settings, fmt.Sprintf("%#v %v %d %v", value, err, number, numberErr))
	}
	return c
}
