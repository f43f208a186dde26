package admin_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/archive"
	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/store/storetest"
)

// expect runs a command that must have this outcome.
func expect(t *testing.T, target admin.Target, want admin.Outcome, command string) admin.Reply {
	t.Helper()
	reply, err := target.Execute(t.Context(), command)
	require.NoError(t, err)
	require.Equal(t, want, reply.Outcome, "%s: %v", command, reply.Errors)
	return reply
}

func operated(t *testing.T) (*storetest.Machine, *admin.Admin) {
	m := storetest.New(t, store.Options{})
	return m, admin.New(m.Store)
}

func queueOf(t *testing.T, target admin.Target, name string, bodies ...string) admin.Queue {
	t.Helper()
	q, err := target.OpenQueue(t.Context(), name, true)
	require.NoError(t, err)
	for _, body := range bodies {
		_, err := q.Put(t.Context(), [][]byte{[]byte(body)})
		require.NoError(t, err)
	}
	return q
}

func TestSettingsChangeWhileRunningAndSurviveAPowerCut(t *testing.T) {
	m, a := operated(t)
	expect(t, a, admin.OK, "set log complog(rle) maxarch(20)")
	queueOf(t, a, "Q", strings.Repeat(" ", 4000))
	assert.NotZero(t, m.Log().Stats().Compression)
	shown := expect(t, a, admin.OK, "DIS LOG").Objects
	assert.Equal(t, []string{"NONE", "RLE"}, []string{shown[0].Get("COMPLOG"), shown[1].Get("COMPLOG")})

	expect(t, a, admin.SyntaxError, "SET LOG COMPLOG(NONE) MAXARCH(0)")
	expect(t, a, admin.Failed, "SET LOG COMPLOG(NONE) DEFAULT")
	assert.Equal(t, compress.RLE, m.Log().Map().Compression)
	expect(t, a, admin.OK, "SET LOG DEFAULT")
	assert.Equal(t, 1000, m.Log().Map().MaxArchives)

	for _, command := range []string{"SET LOG COMPLOG(ANY)", "SET SYSTEM LOGLOAD(300)", "DEFINE LOG", "ARCHIVE LOG"} {
		expect(t, a, admin.OK, command)
	}
	m.PowerCut()
	after := m.Log().Map()
	assert.Equal(t, compress.Any, after.Compression)
	assert.Equal(t, 300, after.LogLoad)
	assert.Len(t, after.DataSets, 7)
	assert.NotEmpty(t, after.Archives)
}

func TestASuspendedLogDisplaysButRefusesChanges(t *testing.T) {
	_, a := operated(t)
	expect(t, a, admin.SyntaxError, "SUSPEND QMGR")
	expect(t, a, admin.OK, "SUSPEND QMGR LOG")
	expect(t, a, admin.OK, "SUSPEND QMGR LOG")
	assert.Equal(t, "YES", expect(t, a, admin.OK, "DISPLAY LOG").Objects[3].Get("LOGSUSP"))
	expect(t, a, admin.Failed, "DEFINE QLOCAL(Q)")
	expect(t, a, admin.OK, "RESUME QMGR LOG")
	expect(t, a, admin.OK, "DEFINE QLOCAL(Q)")
}

func TestResolvingAUnitInDoubt(t *testing.T) {
	for action, want := range map[string]int{"COMMIT": 1, "BACKOUT": 0} {
		m, _ := operated(t)
		q, err := m.Queue(t.Context(), "Q")
		require.NoError(t, err)
		tx, err := m.Begin(t.Context())
		require.NoError(t, err)
		require.NoError(t, tx.Enqueue(q, store.Message{Body: []byte("x")}))
		require.NoError(t, tx.Prepare("x-1"))
		m.PowerCut()

		a := admin.New(m.Store)
		const inDoubt = "DISPLAY CONN(*) WHERE(UOWSTATE EQ UNRESOLVED)"
		assert.Equal(t, "x-1", expect(t, a, admin.OK, inDoubt).Objects[0].Get("EXTURID"))
		expect(t, a, admin.Failed, "DELETE QLOCAL(Q) PURGE")
		expect(t, a, admin.Failed, "RESOLVE INDOUBT(x-1) ACTION("+action+")")
		expect(t, a, admin.OK, "RESOLVE INDOUBT('x-1') ACTION("+action+")")
		assert.Empty(t, expect(t, a, admin.OK, inDoubt).Objects)
		bodies, err := queueOf(t, a, "Q").Take(t.Context())
		require.NoError(t, err)
		assert.Len(t, bodies, want)
	}
}

func TestDefiningQueuesPageSetsAndPools(t *testing.T) {
	m, a := operated(t)
	for _, step := range []struct {
		want    admin.Outcome
		command string
	}{
		{admin.Failed, "ALTER BP(1) BUFFERS(500)"},
		{admin.OK, "DEF BP(1) BUFFERS(500)"},
		{admin.Failed, "DEF BP(1) BUFFERS(600)"},
		{admin.OK, "ALTER BP(1) BUFFERS(700)"},
		{admin.SyntaxError, "DEF PSID(100)"},
		{admin.OK, "DEF PSID(7)"},
		{admin.Failed, "DEF PSID(7) BP(1)"},
		{admin.OK, "ALTER PSID(7) BP(1)"},
		{admin.OK, "DEF QL(a) PSID(7) MAXDEPTH(3) DESCR('One')"},
		{admin.Failed, "DEF QL(A)"},
		{admin.SyntaxError, "DEF QL(A) REPLACE NOREPLACE"},
		{admin.SyntaxError, "DEF QL(A) MAXDEPTH(0) REPLACE"},
		{admin.SyntaxError, "DELETE QL(*)"},
		{admin.OK, "DEF QL('b') LIKE(A) BOTHRESH(2) BOQNAME(A)"},
		{admin.OK, "ALTER QL('b') MAXDEPTH(999999999)"},
		{admin.Failed, "ALTER QL(B) MAXDEPTH(1)"},
		{admin.Failed, "DIS QL(B)"},
		{admin.OK, "DEF QL(A) REPLACE"},
	} {
		expect(t, a, step.want, step.command)
	}
	m.PowerCut()
	assert.Equal(t, []store.ObjectInfo{
		{Name: "A", QueueOptions: store.QueueOptions{PageSet: 7}},
		{Name: "b", QueueOptions: store.QueueOptions{PageSet: 7, MaxAttempts: 2, DeadLetter: "A", Notes: "One"}},
	}, m.Queues())
	usage := expect(t, admin.New(m.Store), admin.OK, "DISPLAY USAGE PSID(7)").Objects
	assert.Equal(t, "1", usage[0].Get("BUFFPOOL"))
	assert.Equal(t, "700", usage[2].Get("BUFFERS"))
	assert.Equal(t, m.Log().Map().HeldBy, usage[3].Get("HELDBY"))
}

func TestOnlyPurgeAndClearDiscardMessages(t *testing.T) {
	m, a := operated(t)
	q := queueOf(t, a, "Q", "one")
	expect(t, a, admin.Failed, "DELETE QLOCAL(Q)")
	_, err := q.Take(t.Context())
	require.NoError(t, err)
	require.NoError(t, q.Confirm())

	queueOf(t, a, "Q", "two")
	queueOf(t, a, "R", "three")
	for _, command := range []string{"CLEAR QLOCAL(Q)", "DELETE QLOCAL(Q)", "DELETE QLOCAL(R) PURGE"} {
		expect(t, a, admin.OK, command)
	}
	assert.Empty(t, m.Queues())
}

func TestEveryAttributeThatIsLackedIsNamed(t *testing.T) {
	m, a := operated(t)
	reply := expect(t, a, admin.Failed, "DEFINE QLOCAL(Q) PUT(DISABLED) GET(ENABLED) TRIGGER MONQ(HIGH)")
	require.Len(t, reply.Errors, 2)
	assert.Regexp(t, `^PUT\(DISABLED\) is not supported.*PUT\(ENABLED\)$`, reply.Errors[0].Reason)
	assert.Contains(t, reply.Errors[1].Reason, "TRIGGER")
	assert.Len(t, reply.Warnings, 2)
	assert.Len(t, expect(t, a, admin.SyntaxError, "DEFINE QLOCAL(Q) COLOUR(RED) TRIGGER SIZE(2)").Errors, 3)
	assert.Empty(t, m.Queues())

	assert.Len(t, expect(t, a, admin.OK, "DEFINE QLOCAL(Q) DEFPSIST(YES) CLUSTER(' ') NOTRIGGER").Warnings, 3)
	assert.Len(t, m.Queues(), 1)
}

func TestAnotherPackageCanAddCommands(t *testing.T) {
	_, a := operated(t)
	var got *admin.Request
	a.Add(admin.Command{
		Verb: "START", Object: "CHANNEL", Name: admin.AnyText, Params: map[string]admin.Check{"TRIES": admin.Between(1, 9)},
		Run: func(_ context.Context, r *admin.Request) error { got = r; return nil },
	})
	expect(t, a, admin.OK, "sta chl(to.qm2) tries(03)")
	assert.Equal(t, &admin.Request{Name: "TO.QM2", Params: map[string]string{"TRIES": "3"}}, got)
}

func FuzzScriptsPrintOnlyText(f *testing.F) {
	f.Add("DEF QL('\u202e') DESCR('\x1b[1m')\nDEF QL('\u202e')\nDIS QL(*) WHERE(DESCR LK *) ALL\nDIS\n,\nSET LOG(")
	f.Fuzz(func(t *testing.T, script string) {
		_, a := operated(t)
		var out strings.Builder
		n, _ := admin.RunScript(t.Context(), a, strings.NewReader(script), &out, "")
		assert.LessOrEqual(t, n.SyntaxErrors+n.Failed, n.Read)
		assert.False(t, strings.ContainsAny(out.String(), "\x00\x1b\r\u202e"), "%q", out.String())
	})
}

func TestAFullLogIsExplainedAndGrownWhileAWriterWaits(t *testing.T) {
	m := storetest.New(t, store.Options{Log: logmgr.Options{DataSets: 3, DataSetSize: 256 << 10, Archive: archive.Options{Off: true}}})
	a := admin.New(m.Store)
	q := queueOf(t, a, "Q")
	require.NoError(t, m.Log().Hold(t.Context(), "audit", 0))
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		for range 100 {
			_, err := q.Put(t.Context(), [][]byte{make([]byte, 4000), make([]byte, 4000)})
			assert.NoError(t, err)
		}
	}()
	require.Eventually(t, func() bool { return m.Log().Stats().SpaceWaits > 0 }, 5*time.Second, time.Millisecond)

	expect(t, a, admin.OK, "DISPLAY CONN(*)")
	assert.Equal(t, "audit", expect(t, a, admin.OK, "DISPLAY USAGE TYPE(DATASET)").Objects[1].Get("HOLD"))
	assert.False(t, done.Load())
	for range 6 {
		expect(t, a, admin.OK, "DEFINE LOG")
	}
	assert.Eventually(t, done.Load, 5*time.Second, time.Millisecond)
}

func TestQueueCommandsSpeakMQSC(t *testing.T) {
	_, a := operated(t)
	expect(t, a, admin.OK, "DEF QL(A)")
	assert.Len(t, expect(t, a, admin.OK, "DIS Q(*)").Objects, 1)
	assert.Contains(t, expect(t, a, admin.Failed, "DEF QL(B) PSID(7)").Errors[0].Reason, "DEFINE PSID(7)")
	assert.Contains(t, expect(t, a, admin.Failed, "DEF QL(B) BOTHRESH(1) BOQNAME(B)").Errors[0].Reason, "BOQNAME")
	assert.Contains(t, expect(t, a, admin.Failed, "DEF QL(SYSTEM.DEAD.LETTER.QUEUE) BOTHRESH(1)").Errors[0].Reason, "BOQNAME")
	expect(t, a, admin.OK, "DEF PSID(7)")
	assert.Contains(t, expect(t, a, admin.Failed, "DEF QL(A) PSID(7) REPLACE").Errors[0].Reason, "is in PSID(0)")
}
