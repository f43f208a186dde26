package qmgr_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
	"example.com/reclog/store/storetest"
)

// An operator types commands at a queue manager.
type operator struct {
	*testing.T
	qm *qmgr.QueueManager
}

func operate(t *testing.T, name string) operator {
	qm, err := qmgr.New(t.Context(), storetest.New(t, store.Options{}).Store, qmgr.Options{Name: name, Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(qm.Close)
	return operator{t, qm}
}

func (o operator) do(commands ...string) (last []admin.Object) {
	o.Helper()
	for _, command := range commands {
		reply, _ := o.qm.Admin().Execute(o.Context(), command)
		require.Equal(o, admin.OK, reply.Outcome, "%s: %v", command, reply.Errors)
		last = reply.Objects
	}
	return last
}

func (o operator) refuses(command, reason string) {
	o.Helper()
	reply, _ := o.qm.Admin().Execute(o.Context(), command)
	assert.Contains(o, fmt.Sprint(reply.Errors), reason, command)
}

func (o operator) await(display, key, value string) {
	o.Helper()
	for began := time.Now(); o.do(display)[0].Get(key) != value; time.Sleep(time.Millisecond) {
		require.Less(o, time.Since(began), 10*time.Second, "%v", o.do(display))
	}
}

func TestChannelAttributesAreDefinedAlteredAndDisplayed(t *testing.T) {
	o := operate(t, "QM1")
	o.do("DEF CHL(A) CHLTYPE(SDR) CONNAME('127.0.0.1(1)') XMITQ(X) BATCHSZ(7) BATCHLIM(2) BATCHINT(30) MAXMSGL(900) HBINT(4) DISCINT(0)",
		"ALT CHL(A) CHLTYPE(SDR) SHORTRTY(0) SHORTTMR(5) LONGRTY(6) LONGTMR(8) SSLPEER('CN=B, c.example') DESCR('to B ') MCAUSER(' ')",
		"DEF CHL(B) CHLTYPE(SDR) LIKE(A)", "DEF CHL(A) CHLTYPE(SDR) CONNAME(LOCALHOST) XMITQ(X) REPLACE", "DEF CHL(R) CHLTYPE(RCVR) MRRTY(3) MRTMR(20)")
	b, err := o.qm.Channels().Definition("B")
	require.NoError(t, err)
	assert.Equal(t, channel.Definition{
		Name: "B", Type: channel.Sender, Description: "to B", Address: "127.0.0.1(1)", TransmissionQueue: "X", Peers: []string{"B", "c.example"},
		BatchSize: 7, BatchBytes: 2048, BatchInterval: 30 * time.Millisecond, MessageBytes: 900, Heartbeat: 4 * time.Second, Disconnect: channel.None,
		ShortRetry: channel.Retry{Count: channel.None, Interval: 5 * time.Second}, LongRetry: channel.Retry{Count: 6, Interval: 8 * time.Second},
		MessageRetry: channel.Retry{Count: 10, Interval: time.Second},
	}, b)
	assert.Equal(t, "[[{CHANNEL A} {BATCHLIM 5000} {DISCINT 6000}] [{CHANNEL B} {BATCHLIM 2} {DISCINT 0}]]", fmt.Sprint(o.do("DIS CHL(*) CHLTYPE(SDR) BATCHLIM DISCINT")))
	assert.Equal(t, "[[{CHANNEL R} {MRRTY 3} {MRTMR 20}]]", fmt.Sprint(o.do("DIS CHL(*) WHERE(MRRTY EQ 3) MRTMR")))

	o.refuses("DEF CHL(A) CHLTYPE(RCVR)", "exists already")
	o.refuses("ALT CHL(A) CHLTYPE(RCVR)", "has CHLTYPE(SDR)")
	o.refuses("ALT CHL(R) DISCINT(5)", "not an attribute of CHLTYPE(RCVR)")
	o.refuses("ALT CHL(R) SSLPEER('CN=B,O=Shop')", "whole common names")
	o.refuses("ALT CHL(R) MCAUSER('app')", "not supported")
	o.refuses("DEF CHL(C) CHLTYPE(SDR) XMITQ(X)", "CONNAME")
	o.do("DELETE CHL(R)")
	o.refuses("ALT CHL(R) MRRTY(1)", "not found")
}

func TestRemoteAndLocalQueuesNeverShareAName(t *testing.T) {
	o := operate(t, "QM1")
	o.do("DEF QL(X) USAGE(XMITQ)", "DEF QR(R) RNAME(Q) RQMNAME(QM2)", "ALT QR(R) XMITQ(X)")
	o.refuses("DEF QL(R)", "remote queue")
	o.refuses("DEF QR(X) RNAME(Q) RQMNAME(QM2)", "local queue")
	o.refuses("DEF QR(S) RQMNAME(QM2)", "RNAME")
	o.refuses("DEF QL(L) TRIGGER", "USAGE(XMITQ)")

	q, err := o.qm.Admin().OpenQueue(t.Context(), "R", true)
	require.NoError(t, err)
	_, err = q.Put(t.Context(), [][]byte{[]byte("one")})
	require.NoError(t, err)
	assert.Equal(t, "[[{QUEUE X} {CURDEPTH 1} {USAGE XMITQ}] [{QUEUE R} {RNAME Q}]]", fmt.Sprint(o.do("DIS Q(*) CURDEPTH USAGE RNAME")))
	o.refuses("ALT QL(X) USAGE(NORMAL)", "has messages")
	o.refuses("DEF QL(X) REPLACE", "has messages")
	o.do("DELETE QR(R)", "DEF QL(R)")
}

func TestQueueManagerIsAltered(t *testing.T) {
	o := operate(t, "QM1")
	shown := o.do("ALTER QMGR MAXCHL(5) DEADQ(DLQ)", "ALTER QMGR ACTCHL(2) DESCR('first')", "DIS QMGR")
	assert.Equal(t, "[[{QMNAME QM1} {DEADQ DLQ} {MAXCHL 5} {CURRENT 0} {ACTCHL 2} {ACTIVE 0} {DESCR first} {REPOS } {REPOSNL }]]", fmt.Sprint(shown))
	o.refuses("ALTER QMGR MAXCHL(0)", "1 to 9999")
}

func TestAChannelIsOperated(t *testing.T) {
	shop, depot := operate(t, "SHOP"), operate(t, "DEPOT")
	depot.do("DEF QL(Q)", "DEF CHL(C) CHLTYPE(RCVR)")
	shop.do("DEF QL(DEPOT) USAGE(XMITQ) NOTRIGGER", "DEF QR(Q) RNAME(Q) RQMNAME(DEPOT)",
		fmt.Sprintf("DEF CHL(C) CHLTYPE(SDR) XMITQ(DEPOT) CONNAME('%v')", depot.qm.Addr()), "PING CHL(C)")
	require.NoError(t, shop.qm.Put(t.Context(), "Q", store.Message{}))
	assert.Equal(t, "INACTIVE", shop.do("DIS CHS(C)")[0].Get("STATUS"))
	shop.do("ALT QL(DEPOT) TRIGGER")
	shop.await("DIS CHS(C)", "MSGS", "1")
	shop.refuses("RESET CHL(C)", "stop it first")

	assert.Equal(t, "STOPPED", shop.do("STOP CHL(C)", "DIS CHS(C)")[0].Get("STATUS"))
	sent, received := shop.do("DIS CHS(C) SAVED")[0], depot.do("DIS CHS(C) SAVED")[0]
	assert.Equal(t, sent.Get("LSTLUWID"), received.Get("LSTLUWID"))
	assert.Equal(t, "SHOP 1", received.Get("RQMNAME")+" "+received.Get("LSTSEQNO"))
	shop.refuses("RESOLVE CHL(C) ACTION(COMMIT)", "no batch in doubt")

	shop.do("RESET CHL(C) SEQNUM(100)", "START CHL(C)")
	require.NoError(t, shop.qm.Put(t.Context(), "Q", store.Message{}))
	depot.await("DIS CHS(C) SAVED", "LSTSEQNO", "100")
	assert.Equal(t, "INACTIVE", shop.do("ALT QL(DEPOT) NOTRIGGER", "STOP CHL(C) MODE(FORCE) STATUS(INACTIVE)", "DIS CHS(C)")[0].Get("STATUS"))
}

func TestABatchInDoubtIsResolvedOnlyThroughItsChannel(t *testing.T) {
	const xid = "channel C to DEPOT batch AB after 0 through 1"
	for action, depth := range map[string]string{"COMMIT": "0", "BACKOUT": "1"} {
		o := operate(t, "SHOP")
		o.do("DEF QL(DEPOT) USAGE(XMITQ)", "DEF QR(Q) RNAME(Q) RQMNAME(DEPOT)", "DEF CHL(C) CHLTYPE(SVR) XMITQ(DEPOT)")
		require.NoError(t, o.qm.Put(t.Context(), "Q", store.Message{}))
		q, err := o.qm.Store().FindQueue("DEPOT")
		require.NoError(t, err)
		tx, err := o.qm.Store().Begin(t.Context())
		require.NoError(t, err)
		_, err = tx.Dequeue(q)
		require.NoError(t, err)
		require.NoError(t, tx.Prepare(xid))

		assert.Equal(t, "00000000000000AB", o.do("DIS CHS(C) SAVED")[0].Get("CURLUWID"))
		o.refuses("RESOLVE INDOUBT('"+xid+"') ACTION(COMMIT)", "RESOLVE CHANNEL('C')")
		assert.Equal(t, depth, o.do("RESOLVE CHL(C) ACTION("+action+")", "DIS QL(DEPOT)")[0].Get("CURDEPTH"))
	}
}
