package qmgr_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/mq/cluster/check"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/store"
)

func sender(to string) string {
	return fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(CLUSSDR) CONNAME(%[1]s) CLUSTER(SHOPS)", to)
}

// A chain is the members of SHOPS, by name.
type chain map[string]operator

// wire gives each member manual senders to some others. Those named HUB are full repositories.
func wire(r *mqtest.Rig, senders map[string]string) chain {
	c := chain{}
	for name := range senders {
		c[name] = operator{r.T, r.Node(name).QueueManager}
		c[name].do(fmt.Sprintf("DEFINE CHANNEL(TO.%s) CHLTYPE(CLUSRCVR) CONNAME(%[1]s) CLUSTER(SHOPS) BATCHLIM(7)", name))
		if strings.HasPrefix(name, "HUB") {
			c[name].do("ALTER QMGR REPOS(SHOPS)")
		}
	}
	for name, targets := range senders {
		for to := range strings.FieldsSeq(targets) {
			c[name].do(sender(to))
		}
	}
	settle()
	return c
}

func settle() { mqtest.Pass(2 * time.Minute) }

func (o operator) shows(command, want string) {
	o.Helper()
	assert.Equal(o, want, strings.NewReplacer("{", "", "}", "").Replace(fmt.Sprint(o.do(command))), command)
}

const filteredDisplays = `DISPLAY CLUSQMGR(*) WHERE(DEFTYPE EQ CLUSSDRB) QMTYPE
DISPLAY CLUSQMGR(*) WHERE(DEFTYPE EQ CLUSSDR)
DISPLAY CLUSQMGR(*) WHERE(DEFTYPE EQ CLUSRCVR) QMTYPE
DISPLAY CLUSQMGR(*) WHERE(DEFTYPE EQ CLUSRCVR)
DISPLAY CLUSQMGR(*) WHERE(QMTYPE EQ REPOS) DEFTYPE
DISPLAY CLUSQMGR(*) WHERE(DEFTYPE NE CLUSRCVR)`

// check judges what a script prints on every member.
func (c chain) check(t *testing.T, script string) (report check.Report, findings []string) {
	t.Helper()
	var in check.Input
	for name, o := range c {
		var out strings.Builder
		counts, err := admin.RunScript(t.Context(), o.qm.Admin(), strings.NewReader(script), &out, "")
		require.NoError(t, err)
		require.Zero(t, counts.SyntaxErrors+counts.Failed, out.String())
		require.NoError(t, in.Read(name, strings.NewReader(out.String())))
	}
	report = in.Check()
	require.Empty(t, report.Doubts)
	for _, f := range report.Findings {
		findings = append(findings, f.Name+" on "+f.QueueManager)
	}
	return report, findings
}

func TestEachWrongWiringIsFoundAndMended(t *testing.T) {
	for name, test := range map[string]struct {
		senders map[string]string
		then    []string // run on TILL
		want    string
	}{
		"a partial repository sends to another": {senders: map[string]string{"TILL": "DEPOT"}, want: check.SenderToPartial + " on TILL"},
		"a full repository sends to a partial":  {senders: map[string]string{"HUB1": "HUB2 DEPOT"}, want: check.SenderToPartial + " on HUB1"},
		"a partial repository has two senders":  {senders: map[string]string{"TILL": "HUB1 HUB2"}, want: check.ExtraSender + " on TILL"},
		"a full repository has no sender":       {senders: map[string]string{"HUB2": ""}, want: check.MissingRepositorySender + " on HUB2"},
		"one of three lacks a sender": {
			senders: map[string]string{"HUB1": "HUB2 HUB3", "HUB3": "HUB1 HUB2"}, want: check.MissingRepositorySender + " on HUB2",
		},
		"a sender never ran": {
			senders: map[string]string{"TILL": ""}, want: check.HandshakeIncomplete + " on TILL",
			then: []string{"DEFINE CHANNEL(TO.HUB1) CHLTYPE(CLUSSDR) CONNAME(HUB1)", "STOP CHANNEL(TO.HUB1)", "ALTER CHANNEL(TO.HUB1) CLUSTER(SHOPS)"},
		},
		"a partial repository never had a sender": {senders: map[string]string{"TILL": ""}, want: check.NoSender + " on TILL"},
		"its sender was deleted": {
			then: []string{"STOP CHANNEL(TO.HUB1)", "DELETE CHANNEL(TO.HUB1)"}, want: check.NoSender + " on TILL",
		},
	} {
		t.Run(name, func(t *testing.T) {
			mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
				senders := map[string]string{"HUB1": "HUB2", "HUB2": "HUB1", "TILL": "HUB1", "DEPOT": "HUB2"}
				maps.Copy(senders, test.senders)
				c := wire(r, senders)
				c["TILL"].do(test.then...)
				settle()
				_, findings := c.check(t, filteredDisplays)
				require.Equal(t, []string{test.want}, findings)
				report, findings := c.check(t, check.Display)
				require.Equal(t, []string{test.want}, findings)

				fill := strings.NewReplacer("<receiver channel of a full repository>", "TO.HUB1", "<host(port)>", "HUB1")
				for _, command := range report.Findings[0].Commands {
					c[command.QueueManager].do(fill.Replace(command.MQSC))
				}
				c["DEPOT"].do("DEFINE QLOCAL(ORDERS) CLUSTER(SHOPS)")
				settle()
				report, findings = c.check(t, check.Display)
				require.Equal(t, check.Sound, report.Verdict, findings)
				for _, o := range c {
					require.NoError(t, o.qm.Put(t.Context(), "ORDERS", store.Message{}))
				}
				settle()
				c["DEPOT"].shows("DIS QL(ORDERS) CURDEPTH", fmt.Sprintf("[[QUEUE ORDERS CURDEPTH %d]]", len(c)))
			})
		})
	}
}

func TestAClusterIsOperatedByMQSC(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		c := wire(r, map[string]string{"HUB": "", "TILL": "HUB", "DEPOT": "HUB"})
		hub, till, depot := c["HUB"], c["TILL"], c["DEPOT"]
		depot.do("DEF NL(ALL) NAMES(SHOPS, OTHER)", "DEF QL(ORDERS) CLUSNL(ALL) DEFBIND(NOTFIXED)")
		settle()
		put := func(name string) error {
			q, err := till.qm.Admin().OpenQueue(t.Context(), name, true)
			require.NoError(t, err)
			_, err = q.Put(t.Context(), [][]byte{nil})
			return err
		}
		require.NoError(t, put("ORDERS"))
		require.ErrorIs(t, put("NOWHERE"), store.ErrNoObject)
		settle()
		till.refuses("DIS QL(ORDERS)", "not found")
		till.refuses("DIS QL(NOWHERE)", "not found")
		depot.shows("DIS QL(ORDERS) CURDEPTH CLUSNL", "[[QUEUE ORDERS CURDEPTH 1 CLUSNL ALL]]")
		till.shows("DIS QC(*) CLUSTER(SH*)", "[[QUEUE ORDERS TYPE QCLUSTER CLUSTER SHOPS CLUSQMGR DEPOT]]")
		till.shows("DIS CLUSQMGR(*) CHANNEL(TO.D*) DEFTYPE", "[[CLUSQMGR DEPOT CLUSTER SHOPS CHANNEL TO.DEPOT DEFTYPE CLUSSDRA]]")
		till.shows("DIS CLUSQMGR(*) CLUSTER(OTHER)", "[]")
		till.do("DEF CHL(TO.TYPO) CHLTYPE(CLUSSDR) CONNAME(HUB) CLUSTER(SHOP)")
		assert.Contains(t, till.do("DIS CLUSQMGR(*) CLUSTER(SHOP)")[0].Get("REASON"), "no CLUSRCVR channel in cluster SHOP;")
		till.do("DELETE CHL(TO.TYPO)")

		automatic, err := till.qm.Channels().Definition("TO.DEPOT")
		require.NoError(t, err)
		assert.Equal(t, 7<<10, automatic.BatchBytes)
		till.shows("DIS CHL(*) CHLTYPE(CLUSSDR) CLUSTER", "[[CHANNEL TO.HUB CLUSTER SHOPS]]")
		till.shows("DIS CHS(TO.DEPOT) STATUS", "[[CHANNEL TO.DEPOT STATUS RUNNING]]")
		till.refuses("ALT CHL(TO.DEPOT) BATCHSZ(1)", "not found")

		hub.do("RESET CLUSTER(SHOPS) ACTION(FORCEREMOVE) QMNAME(DEPOT) QUEUES(YES)")
		till.refuses("RESET CLUSTER(SHOPS) ACTION(FORCEREMOVE) QMNAME(HUB)", "only a full repository")
		settle()
		till.shows("DIS QC(*)", "[]")
		depot.do("REFRESH CLUSTER(*)")
		depot.refuses("REFRESH CLUSTER(OTHER)", "not in cluster")
		settle()
		assert.Len(t, till.do("DIS QC(ORDERS)"), 1)

		till.do(sender("DEPOT"), "DEF QL(ORDERS)")
		require.NoError(t, put("ORDERS"))
		till.shows("DIS QL(ORDERS) CURDEPTH", "[[QUEUE ORDERS CURDEPTH 1]]")
	})
}

func TestClusterDefinitionsAreChecked(t *testing.T) {
	o := operate(t, "QM1")
	o.do("DEF NAMELIST(A) NAMES(X, 'y') DESCR(D)", "DEF NAMELIST(B) LIKE(A)", "ALT NAMELIST(A) NAMES()", "ALT QMGR REPOSNL(B)", "DEF QL(Q) CLUSTER(X)")
	o.shows("DIS NAMELIST(*)", "[[NAMELIST A NAMCOUNT 0 NAMES  DESCR D] [NAMELIST B NAMCOUNT 2 NAMES X,y DESCR D]]")
	o.refuses("DEF NAMELIST(A)", "exists already")
	o.refuses("ALT NAMELIST(A) NAMES('a=b')", "cluster name")
	o.do("DELETE NAMELIST(A)")
	o.refuses("ALT NAMELIST(A) NAMES(X)", "not found")

	o.refuses("ALT QMGR REPOS(X) MAXCHL(3)", "cannot both")
	o.do("ALT QMGR REPOS(X) REPOSNL(' ')")
	o.shows("DIS QMGR REPOS REPOSNL MAXCHL", "[[QMNAME QM1 MAXCHL 200 REPOS X REPOSNL ]]")

	o.refuses("ALT QL(Q) USAGE(XMITQ)", "cannot be a cluster queue")
	o.refuses("ALT QL(Q) DEFBIND(OPEN)", "NOTFIXED")
	o.do("ALT QL(Q) CLUSTER(' ') DEFBIND(OPEN)")
	o.refuses("DEF CHL(C) CHLTYPE(RCVR) CLUSTER(X)", "not an attribute")
	o.refuses("DEF CHL(C) CHLTYPE(CLUSSDR) CONNAME(LOCALHOST) XMITQ(Q)", "not an attribute")
	o.refuses("DEF CHL(C) CHLTYPE(CLUSRCVR) CLUSTER(X)", "CONNAME")
}
