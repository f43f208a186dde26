package compat

import (
	"context"
	"errors"
	"flag"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/raftstore"
	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

var freezeTo = flag.String("freeze", "", "write a set of frozen files, in the present format, to this new `file`")

func TestFreeze(t *testing.T) {
	if *freezeTo == "" {
		t.Skip("only with -freeze")
	}
	require.NoFileExists(t, *freezeTo, "what is frozen is never replaced")
	disk := crashfs.New(1)
	for _, write := range []func(*testing.T, *crashfs.Disk){writeJournal, writeShop, writeGroup, writeCluster, writeRaft} {
		write(t, disk)
	}
	require.NoError(t, os.WriteFile(*freezeTo, pack(t, disk), 0o600))
}

func writeJournal(t *testing.T, disk *crashfs.Disk) {
	ctx, opts := t.Context(), small(disk.FS())
	opts.MirrorDir, opts.DataSets, opts.RBABytes, opts.Compression = "/journal-mirror", 2, 6, compress.RLE
	log, err := logmgr.Open("/journal", opts)
	require.NoError(t, err)
	for i := 0; i < journalRecords; i += 3 {
		_, appendErr := log.AppendBatch(ctx, nil, journalRecord(i), journalRecord(i+1))
		_, err := log.Write(ctx, journalRecord(i+2))
		require.NoError(t, errors.Join(appendErr, err))
	}
	require.NoError(t, errors.Join(log.Hold(ctx, "audit", log.Bounds().First), log.Offload(ctx), log.Close()))
}

func writeShop(t *testing.T, disk *crashfs.Disk) {
	ctx, opts := t.Context(), small(disk.FS())
	opts.Archive.To, opts.Compression = "/vault", compress.Zstd
	s, err := store.Open("/shop", store.Options{Log: opts})
	require.NoError(t, err)
	require.NoError(t, errors.Join(s.DefineBufferPool(ctx, 1, 4<<20), s.DefinePageSet(ctx, 1, 1)))
	orders, err := s.Table(ctx, "orders")
	require.NoError(t, err)
	jobs, err := s.DefineQueue(ctx, "JOBS", jobOptions)
	require.NoError(t, err)
	set := func(tx *store.Tx, key, value string) error { return tx.Set(orders, []byte(key), []byte(value)) }

	require.NoError(t, s.Update(ctx, func(tx *store.Tx) (err error) {
		for i := range tableKeys {
			err = errors.Join(err, tx.Set(orders, row(i).Key, row(i).Value))
		}
		return errors.Join(err, tx.Set(orders, longRow.Key, longRow.Value), set(tx, "void", "to be deleted"))
	}))
	enqueue(t, s, jobs, store.Message{ID: "leased", Body: []byte("taken")})
	_, err = s.Receive(ctx, jobs, century)
	require.NoError(t, err)
	enqueue(t, s, jobs, delayed)
	enqueue(t, s, jobs, long)

	_, err = s.Feed(ctx, "audit")
	require.NoError(t, err)
	undone, err := s.Begin(ctx)
	require.NoError(t, err)
	require.NoError(t, errors.Join(undone.Delete(orders, row(3).Key), undone.Rollback()))
	inDoubt, err := s.Begin(ctx)
	require.NoError(t, err)
	require.NoError(t, errors.Join(set(inDoubt, "transfer", "prepared"), inDoubt.Prepare("xid-1")))
	inFlight, err := s.Begin(ctx)
	require.NoError(t, err)
	require.NoError(t, errors.Join(set(inFlight, string(row(7).Key), "never committed"), inFlight.Enqueue(jobs, store.Message{ID: "never"})))
	for range 3 { // the third shunts both
		require.NoError(t, s.Log().Checkpoint(ctx))
	}
	_, err = s.Backup(ctx)
	require.NoError(t, err)

	enqueue(t, s, jobs, urgent) // these are in the archives, and not the backup
	require.NoError(t, s.Update(ctx, func(tx *store.Tx) error { return tx.Delete(orders, []byte("void")) }))
	require.NoError(t, s.Log().Offload(ctx))
	require.NoError(t, s.Update(ctx, func(tx *store.Tx) error { return set(tx, "unarchived", "only in the ring") }))
	disk.PowerCut()
	_ = s.Close()
}

func writeGroup(t *testing.T, disk *crashfs.Disk) {
	ctx := t.Context()
	g, err := store.OpenGroup(members(small(disk.FS()))...)
	require.NoError(t, err)
	east, west := g.Member("east"), g.Member("west")
	app, err := east.DefineStructure(ctx, "APP", store.StructureOptions{Size: 2 << 20})
	require.NoError(t, err)
	work, err := app.Queue(ctx, "WORK")
	require.NoError(t, err)
	enqueue(t, east, work, store.Message{ID: "done"})
	enqueue(t, west, work, long)
	require.NoError(t, app.Backup(ctx))
	require.NoError(t, west.Update(ctx, func(tx *store.Tx) error {
		_, err := tx.Dequeue(work)
		return err
	}))
	enqueue(t, east, work, urgent)
	disk.PowerCut()
	_ = g.Close()
}

// writeCluster has BRANCH learn of a queue on HUB, and send it a message.
func writeCluster(t *testing.T, disk *crashfs.Disk) {
	listeners := map[string]net.Listener{}
	for _, address := range []string{"127.0.0.1:1414", "127.0.0.1:1415"} { // only names, for ports that are picked
		l, err := qmgr.Listen("127.0.0.1:0", false)
		require.NoError(t, err)
		listeners[address] = l
	}
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", listeners[address].Addr().String())
	}
	start := func(name, address string, commands ...string) *qmgr.QueueManager {
		s, err := store.Open("/"+name, store.Options{Log: small(disk.FS())})
		require.NoError(t, err)
		qm, err := qmgr.New(t.Context(), s, qmgr.Options{Name: name, Listener: listeners[address], Dial: dial})
		require.NoError(t, err)
		for _, command := range commands {
			execute(t, qm, command)
		}
		return qm
	}
	hub := start("HUB", "127.0.0.1:1414",
		"ALTER QMGR REPOS(SHOPS)",
		"DEFINE CHANNEL(TO.HUB) CHLTYPE(CLUSRCVR) CONNAME('127.0.0.1(1414)') CLUSTER(SHOPS)",
		"DEFINE QLOCAL(ORDERS) CLUSTER(SHOPS)")
	branch := start("BRANCH", "127.0.0.1:1415",
		"ALTER QMGR DESCR('a branch') MAXCHL(20)",
		"DEFINE NAMELIST(ALL) NAMES(SHOPS)",
		"DEFINE CHANNEL(TO.BRANCH) CHLTYPE(CLUSRCVR) CONNAME('127.0.0.1(1415)') CLUSNL(ALL)",
		"DEFINE CHANNEL(TO.HUB) CHLTYPE(CLUSSDR) CONNAME('127.0.0.1(1414)') CLUSTER(SHOPS)",
		"DEFINE QLOCAL(BANK) USAGE(XMITQ)",
		"DEFINE QREMOTE(PAY) RNAME(PAYMENTS) RQMNAME(BANK)",
		"DEFINE CHANNEL(FROM.BANK) CHLTYPE(RCVR) DESCR('replies')")
	require.NoError(t, errors.Join(branch.Put(t.Context(), "ORDERS", urgent), branch.Put(t.Context(), "PAY", long)))
	execute(t, branch, "DEFINE CHANNEL(TO.BANK) CHLTYPE(SDR) CONNAME('127.0.0.1(1414)') XMITQ(BANK) BATCHSZ(7)")
	execute(t, branch, "STOP CHANNEL(TO.BANK)")
	orders, err := hub.Store().FindQueue("ORDERS")
	require.NoError(t, err)
	require.NoError(t, hub.Store().Await(t.Context(), orders))
	time.Sleep(time.Second) // for the last batches to be confirmed
	for _, qm := range []*qmgr.QueueManager{branch, hub} {
		qm.Close()
		require.NoError(t, qm.Store().Close())
	}
}

func writeRaft(t *testing.T, disk *crashfs.Disk) {
	s, err := raftstore.Open("/raft", raftstore.Options{Log: small(disk.FS())})
	require.NoError(t, err)
	require.NoError(t, s.SetUint64([]byte("CurrentTerm"), 4))
	for index := uint64(1); index <= 30; index++ {
		require.NoError(t, s.StoreLog(raftEntry(index)))
		if index == 20 { // a summary, with entries on each side
			require.NoError(t, s.DeleteRange(1, 4))
		}
	}
	require.NoError(t, errors.Join(s.Set([]byte("LastVoteCand"), []byte("node 2")), s.Close()))
}

func enqueue(t *testing.T, s *store.Store, q *store.Queue, m store.Message) {
	t.Helper()
	require.NoError(t, s.Update(t.Context(), func(tx *store.Tx) error { return tx.Enqueue(q, m) }))
}

func execute(t *testing.T, qm *qmgr.QueueManager, command string) []admin.Object {
	t.Helper()
	reply, err := qm.Admin().Execute(t.Context(), command)
	require.NoError(t, err)
	require.Equal(t, admin.OK, reply.Outcome, "%s: %v", command, reply.Errors)
	return reply.Objects
}
