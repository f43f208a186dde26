package compat

import (
	"iter"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/raftstore"
	"example.com/reclog/store"
	"example.com/reclog/vfs"
)

func TestEveryFrozenLogIsSoundAndAllKindsOfRecordAreThere(t *testing.T) {
	fsys, types := thaw(t).FS(), map[logmgr.RecordType]bool{}
	for _, dir := range []string{"/journal", "/shop", "/vault", "/east", "/west", "/HUB", "/BRANCH", "/raft"} {
		log, err := logmgr.Inspect(dir, logmgr.InspectOptions{FS: fsys})
		require.NoError(t, err, dir)
		assert.Empty(t, collect(t, log.Verify(t.Context())), dir)
		for _, r := range collect(t, log.All(t.Context(), 0)) {
			types[r.Type] = true
		}
		if dir == "/shop" {
			assert.Equal(t, "open", log.Map().State, "it crashed")
		}
		require.NoError(t, log.Close())
	}
	for kind := logmgr.TypePlain; kind <= logmgr.TypeStructure; kind++ {
		assert.True(t, types[kind], "%v", kind)
	}
}

func TestAFrozenDualLogOpensAndIsRestored(t *testing.T) {
	fsys := thaw(t).FS()
	_, err := logmgr.Restore(t.Context(), "/journal-mirror/archive", "/restored", logmgr.RestoreOptions{Log: small(fsys)})
	require.NoError(t, err)
	for _, dir := range []string{"/restored", "/journal"} {
		log, err := logmgr.Open(dir, existing(fsys))
		require.NoError(t, err)
		count := 0
		for r, err := range log.Records(t.Context(), 0) {
			require.NoError(t, err)
			require.Equal(t, string(journalRecord(count)), string(r.Data), "%s, record %d", dir, count)
			count++
		}
		assert.Equal(t, journalRecords, count)
		assert.NotZero(t, log.Stats().Expansion)
		if m := log.Map(); dir == "/journal" {
			assert.Len(t, m.Copies, 2)
			assert.Equal(t, compress.RLE, m.Compression)
			assert.Equal(t, 6, m.RBABytes)
			assert.Equal(t, []logmgr.Hold{{Name: "audit", RBA: m.Bounds.First}}, m.Holds)
		}
		_, err = log.Write(t.Context(), []byte("one more"))
		require.NoError(t, err)
		require.NoError(t, log.Close())
	}
}

var unarchived = store.Entry{Key: []byte("unarchived"), Value: []byte("only in the ring")}

func TestAFrozenStoreRestarts(t *testing.T) {
	s := openStore(t, thaw(t).FS(), "/shop")
	feed, err := s.Feed(t.Context(), "audit")
	require.NoError(t, err)
	assert.Len(t, collect(t, feed.Commits(t.Context())), 3)
	checkShop(t, s, unarchived)
}

func TestAFrozenStoreIsRestoredFromItsBackupAndArchives(t *testing.T) {
	disk := thaw(t)
	require.NoError(t, disk.RemoveAll("/shop"))
	report, err := store.Restore(t.Context(), "/vault", "/restored", logmgr.RestoreOptions{Log: small(disk.FS())})
	require.NoError(t, err)
	assert.NotEmpty(t, report.Backup)
	checkShop(t, openStore(t, disk.FS(), "/restored"))
}

// checkShop commits the transaction in doubt, and compares everything.
func checkShop(t *testing.T, s *store.Store, laterRows ...store.Entry) {
	require.Equal(t, []string{"xid-1"}, s.InDoubt())
	require.NoError(t, s.CommitPrepared(t.Context(), "xid-1"))
	orders, err := s.FindTable("orders")
	require.NoError(t, err)
	jobs, err := s.FindQueue("JOBS")
	require.NoError(t, err)
	assert.Equal(t, jobOptions, jobs.Options())

	var want []store.Entry
	for i := range tableKeys {
		want = append(want, row(i))
	}
	want = append(append(want, longRow, store.Entry{Key: []byte("transfer"), Value: []byte("prepared")}), laterRows...)
	require.NoError(t, s.View(t.Context(), func(tx *store.Tx) error {
		got := collect(t, tx.Scan(orders, nil, nil))
		require.Len(t, got, len(want))
		for i, e := range want {
			require.Equal(t, string(e.Key)+"="+string(e.Value), string(got[i].Key)+"="+string(got[i].Value))
		}
		return nil
	}))

	assert.Equal(t, []store.Message{urgent, long}, drain(t, s, jobs))
	require.NoError(t, s.View(t.Context(), func(tx *store.Tx) error {
		waiting := collect(t, tx.Browse(jobs))
		require.Len(t, waiting, 2)
		assert.Equal(t, "leased", waiting[0].ID)
		assert.Equal(t, 1, waiting[0].Attempts)
		assert.WithinDuration(t, waiting[0].Enqueued.Add(century), waiting[0].NotBefore, time.Minute)
		assert.Equal(t, delayed.Body, waiting[1].Body)
		assert.Equal(t, delayed.NotBefore, waiting[1].NotBefore.UTC())
		return nil
	}))
}

func TestAFrozenGroupRecoversItsStructure(t *testing.T) {
	g, err := store.OpenGroup(members(existing(thaw(t).FS()))...)
	require.NoError(t, err)
	app, err := g.Member("west").FindStructure("APP")
	require.NoError(t, err)
	work, err := app.FindQueue("WORK")
	require.NoError(t, err)
	assert.EqualValues(t, 2<<20, app.Info().Size)
	assert.Equal(t, []store.Message{urgent, long}, drain(t, g.Member("west"), work))
	require.NoError(t, g.Close())
}

func TestFrozenQueueManagersKeepTheirDefinitionsAndWhatTheyLearnt(t *testing.T) {
	fsys := thaw(t).FS()
	type attributes = map[string]string
	for dir, displays := range map[string]map[string]attributes{
		"/HUB": {
			"QMGR":             {"QMNAME": "HUB", "REPOS": "SHOPS"},
			"QLOCAL(ORDERS)":   {"CLUSTER": "SHOPS", "CURDEPTH": "1"},
			"CLUSQMGR(BRANCH)": {"CHANNEL": "TO.BRANCH", "CONNAME": "127.0.0.1(1415)", "QMTYPE": "NORMAL"},
		},
		"/BRANCH": {
			"QMGR":               {"QMNAME": "BRANCH", "DESCR": "a branch", "MAXCHL": "20"},
			"NAMELIST(ALL)":      {"NAMES": "SHOPS"},
			"QLOCAL(BANK)":       {"USAGE": "XMITQ", "CURDEPTH": "1"},
			"QREMOTE(PAY)":       {"RNAME": "PAYMENTS", "RQMNAME": "BANK"},
			"CHANNEL(TO.BANK)":   {"CHLTYPE": "SDR", "CONNAME": "127.0.0.1(1414)", "XMITQ": "BANK", "BATCHSZ": "7"},
			"CHSTATUS(TO.BANK)":  {"STATUS": "STOPPED"},
			"CHANNEL(FROM.BANK)": {"CHLTYPE": "RCVR", "DESCR": "replies"},
			"CHANNEL(TO.BRANCH)": {"CHLTYPE": "CLUSRCVR", "CLUSNL": "ALL"},
			"CLUSQMGR(HUB)":      {"CLUSTER": "SHOPS", "DEFTYPE": "CLUSSDRB", "QMTYPE": "REPOS"},
			"QCLUSTER(ORDERS)":   {"CLUSQMGR": "HUB"},
		},
	} {
		qm, err := qmgr.New(t.Context(), openStore(t, fsys, dir), qmgr.Options{Offline: true})
		require.NoError(t, err)
		for object, want := range displays {
			shown := execute(t, qm, "DISPLAY "+object+" ALL")
			require.Len(t, shown, 1, object)
			for key, value := range want {
				assert.Equal(t, value, shown[0].Get(key), "%s: %s of %s", dir, key, object)
			}
		}
		qm.Close()
	}
}

func TestAFrozenRaftStoreOpens(t *testing.T) {
	s, err := raftstore.Open("/raft", raftstore.Options{Log: existing(thaw(t).FS())})
	require.NoError(t, err)
	for index := uint64(1); index <= 31; index++ {
		got := new(raft.Log)
		if err := s.GetLog(index, got); index < 5 || index > 30 {
			require.ErrorIs(t, err, raft.ErrLogNotFound, index)
		} else {
			require.NoError(t, err)
			require.Equal(t, raftEntry(index), got)
		}
	}
	term, err := s.GetUint64([]byte("CurrentTerm"))
	require.NoError(t, err)
	assert.EqualValues(t, 4, term)
	vote, err := s.Get([]byte("LastVoteCand"))
	require.NoError(t, err)
	assert.Equal(t, "node 2", string(vote))
	require.NoError(t, s.Close())
}

func openStore(t *testing.T, fsys vfs.FS, dir string) *store.Store {
	t.Helper()
	s, err := store.Open(dir, store.Options{Log: existing(fsys)})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// drain takes the messages that are ready, and returns them as they were given to Enqueue.
func drain(t *testing.T, s *store.Store, q *store.Queue) (taken []store.Message) {
	t.Helper()
	tx, err := s.Begin(t.Context())
	require.NoError(t, err)
	for {
		m, err := tx.Dequeue(q)
		if err != nil {
			require.ErrorIs(t, err, store.ErrEmpty)
			require.NoError(t, tx.Commit())
			return taken
		}
		taken = append(taken, store.Message{ID: m.ID, Body: m.Body, Priority: m.Priority, CorrelationID: m.CorrelationID, Headers: m.Headers})
	}
}

func collect[T any](t *testing.T, seq iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for v, err := range seq {
		require.NoError(t, err)
		all = append(all, v)
	}
	return all
}
