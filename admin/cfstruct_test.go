package admin_test

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

func grouped(t *testing.T) (g *store.Group, a, b *admin.Admin) {
	t.Helper()
	opts := store.Options{Log: logmgr.Options{FS: crashfs.New(1).FS(), DataSetSize: 256 << 10}}
	g, err := store.OpenGroup(store.Member{Name: "A", Dir: "/a", Options: opts}, store.Member{Name: "B", Dir: "/b", Options: opts})
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	return g, admin.New(g.Member("A")), admin.New(g.Member("B"))
}

// column returns one attribute of each object that a command displays.
func column(t *testing.T, a *admin.Admin, command, key string) string {
	t.Helper()
	var values []string
	for _, o := range expect(t, a, admin.OK, command).Objects {
		values = append(values, o.Get(key))
	}
	return strings.Join(values, " ")
}

func refused(t *testing.T, a *admin.Admin, command, reason string) {
	t.Helper()
	assert.Contains(t, expect(t, a, admin.Failed, command).Errors[0].Reason, reason)
}

func TestStructuresAreBackedUpFailedAndRecovered(t *testing.T) {
	_, a, b := grouped(t)
	expect(t, a, admin.OK, "DEF CFSTRUCT(APP1) CFLEVEL(5) RECOVER(YES) SIZEMAX(2048)")
	expect(t, a, admin.OK, "DEF CFSTRUCT(APP2)")
	refused(t, b, "DEF CFSTRUCT(APP1)", "exists already")
	refused(t, b, "DEF CFSTRUCT(APP3) RECOVER(NO)", "not supported")
	refused(t, b, "ALTER CFSTRUCT(APP3) SIZEMAX(4096)", "not found")
	expect(t, b, admin.OK, "ALTER CFSTRUCT(APP2) SIZEMAX(4096)")
	expect(t, a, admin.OK, "DEF QL(WORK) QSGDISP(SHARED) CFSTRUCT(APP1)")
	queueOf(t, a, "WORK", "before")
	expect(t, b, admin.OK, "BACKUP CFSTRUCT(APP*) EXCLINT(30)")
	refused(t, b, "BACKUP CFSTRUCT(X*)", "no structure matches")
	assert.Equal(t, "B B", column(t, a, "DIS CFSTATUS(*) TYPE(BACKUP)", "QMNAME"))
	queueOf(t, b, "WORK", "after")

	refused(t, a, "RECOVER CFSTRUCT(APP1)", "has not failed")
	expect(t, a, admin.SyntaxError, "RESET CFSTRUCT(APP*) ACTION(FAIL)")
	expect(t, a, admin.OK, "RESET CFSTRUCT(APP1) ACTION(FAIL)")
	refused(t, a, "BACKUP CFSTRUCT(*)", "has failed")
	assert.Equal(t, "B A", column(t, a, "DIS CFSTATUS(*)", "QMNAME"), "the sound one is still backed up")
	expect(t, a, admin.OK, "RESET CFSTRUCT(APP2) ACTION(FAIL)")
	assert.Equal(t, "FAILED FAILED", column(t, b, "DIS CFSTRUCT(*)", "STATUS"))
	_, err := b.OpenQueue(t.Context(), "WORK", true)
	require.ErrorIs(t, err, store.ErrStructureFailed, "no private queue takes its place")

	refused(t, b, "RECOVER CFSTRUCT(APP1) TYPE(PURGE)", "not supported")
	expect(t, b, admin.OK, "REC CFSTRUCT(APP1, APP2)")
	assert.Equal(t, "2048 4096", column(t, a, "DIS CFSTRUCT(*) WHERE(STATUS EQ ACTIVE)", "SIZEMAX"))
	bodies, err := queueOf(t, b, "WORK").Take(t.Context())
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte("before"), []byte("after")}, bodies)

	refused(t, a, "DELETE CFSTRUCT(APP1)", "has queues")
	expect(t, a, admin.OK, "DELETE CFSTRUCT(APP2)")
	assert.Equal(t, "APP1", column(t, b, "DIS CFSTRUCT(*)", "CFSTRUCT"))
}

func TestSharedAndPrivateQueuesOfOneNameStayApart(t *testing.T) {
	_, a, b := grouped(t)
	expect(t, a, admin.OK, "DEF CFSTRUCT(APP)")
	expect(t, a, admin.OK, "DEF CFSTRUCT(OTHER)")
	refused(t, a, "DEF QL(Q) QSGDISP(SHARED)", "needs CFSTRUCT")
	refused(t, a, "DEF QL(Q) CFSTRUCT(APP)", "add QSGDISP(SHARED)")
	refused(t, a, "DEF QL(Q) QSGDISP(SHARED) CFSTRUCT(NONE)", "CFSTRUCT(NONE) was not found")
	refused(t, a, "DEF QL(Q) QSGDISP(SHARED) CFSTRUCT(APP) PSID(0)", "no page set")
	expect(t, a, admin.OK, "DEF QL(Q) QSGDISP(QMGR) CFSTRUCT(' ') MAXDEPTH(5)")
	expect(t, a, admin.OK, "DEF QL(Q) QSGDISP(SHARED) CFSTRUCT(APP) LIKE(Q)")
	refused(t, b, "DEF QL(Q) QSGDISP(SHARED) CFSTRUCT(OTHER) REPLACE", "cannot be moved")
	refused(t, b, "CLEAR QL(Q)", "is shared")
	queueOf(t, a, "Q", "private")
	queueOf(t, b, "Q", "shared", "too")

	expect(t, a, admin.OK, "ALTER QL(Q) QSGDISP(SHARED) MAXDEPTH(7)")
	assert.Equal(t, "5 7", column(t, a, "DIS QL(Q)", "MAXDEPTH"))
	assert.Equal(t, "QMGR SHARED", column(t, a, "DIS QL(Q) QSGDISP", "QSGDISP"))
	assert.Equal(t, "1", column(t, a, "DIS QL(*) QSGDISP(QMGR)", "CURDEPTH"))
	assert.Equal(t, "2", column(t, a, "DIS QL(*) CFSTRUCT(A*)", "CURDEPTH"))
	refused(t, a, "DELETE QL(Q) QSGDISP(SHARED)", "add PURGE")
	expect(t, a, admin.OK, "CLEAR QL(Q) QSGDISP(SHARED)")
	expect(t, a, admin.OK, "DELETE QL(Q) QSGDISP(SHARED)")
	assert.Equal(t, "1", column(t, a, "DIS QL(*)", "CURDEPTH"))
}

func TestAStoreAloneHasNoStructures(t *testing.T) {
	_, a := operated(t)
	refused(t, a, "DEF CFSTRUCT(APP)", "member of a group")
	refused(t, a, "DEF QL(Q) QSGDISP(SHARED) CFSTRUCT(APP)", "member of a group")
	assert.Empty(t, column(t, a, "DIS CFSTRUCT(*)", "CFSTRUCT"))
}

func TestStatusAndMetricsShowStructures(t *testing.T) {
	g, a, _ := grouped(t)
	s, registry := g.Member("B"), prometheus.NewPedanticRegistry()
	registry.MustRegister(admin.NewCollector(s.Log(), s))
	gauge := func(name string) float64 {
		families, err := registry.Gather()
		require.NoError(t, err)
		for _, f := range families {
			if f.GetName() == name {
				return f.GetMetric()[0].GetGauge().GetValue()
			}
		}
		return -1
	}
	expect(t, a, admin.OK, "DEF CFSTRUCT(APP)")
	expect(t, a, admin.OK, "DEF QL(Q) QSGDISP(SHARED) CFSTRUCT(APP)")
	queueOf(t, a, "Q", "1", "2")
	assert.InDelta(t, 2, gauge("reclog_shared_queue_depth"), 0)
	var text strings.Builder
	require.NoError(t, admin.StatusOf(s.Log(), s).WriteText(&text))
	assert.Contains(t, text.String(), "structure   APP, queues: 1")

	expect(t, a, admin.OK, "RESET CFSTRUCT(APP) ACTION(FAIL)")
	assert.InDelta(t, 1, gauge("reclog_structure_failed"), 0)
	problems := admin.StatusOf(s.Log(), s).Problems
	require.Len(t, problems, 1)
	assert.Equal(t, "structure", problems[0].Kind)
}
