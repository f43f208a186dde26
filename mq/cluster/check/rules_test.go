package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/internal/mqsc"
	"example.com/reclog/mq/cluster/check"
)

// entries lays out rows of name, cluster, DEFTYPE and QMTYPE. A dash is an attribute that was not asked for.
func entries(rows ...string) string {
	var text strings.Builder
	for _, row := range rows {
		f := strings.Fields(row)
		fmt.Fprintf(&text, "AMQ8441I: Details.\n CLUSQMGR(%[1]s) CHANNEL(TO.%[1]s) CLUSTER(%s) CONNAME(h(1)) DEFTYPE(%s) QMTYPE(%s)\n", f[0], f[1], f[2], f[3])
	}
	return strings.NewReplacer("DEFTYPE(-)", "", "QMTYPE(-)", "").Replace(text.String())
}

func listing(parameters string, rows ...string) string {
	echo := "     1 : DISPLAY CLUSQMGR(" + parameters + ")\n"
	if len(rows) == 0 {
		return echo + "AMQ8147E: Not found.\n"
	}
	return echo + entries(rows...)
}

func judge(t *testing.T, files ...string) check.Report {
	t.Helper()
	var in check.Input
	for i, text := range files {
		require.NoError(t, in.Read(fmt.Sprint("paste", i), strings.NewReader(text)))
	}
	return in.Check()
}

func summary(r check.Report) string {
	var all []string
	for _, f := range r.Findings {
		all = append(all, strings.Join(append([]string{f.Name, f.QueueManager, f.Cluster}, f.Partners...), " "))
	}
	return strings.Join(all, "; ")
}

func TestFindingsAndTheirCommands(t *testing.T) {
	const (
		member, repository = "ME C CLUSRCVR NORMAL", "ME C CLUSRCVR REPOS"
		defineA            = "DEFINE CHANNEL(TO.A) CHLTYPE(CLUSSDR) CONNAME('h(1)') CLUSTER(C)"
		removeB            = "STOP CHANNEL(TO.B); DELETE CHANNEL(TO.B)"
	)
	for name, c := range map[string]struct {
		rows               []string
		findings, commands string
	}{
		"sound member":     {[]string{member, "A C CLUSSDRB REPOS", "B C CLUSSDRA REPOS"}, "", ""},
		"sound repository": {[]string{repository, "A C CLUSSDRB REPOS", "B C CLUSSDRB REPOS", "D C CLUSSDRA NORMAL"}, "", ""},
		"only sender leads to a member": {[]string{member, "A C CLUSSDRA REPOS", "B C CLUSSDRB NORMAL"},
			"sender-to-partial ME C B", defineA + "; " + removeB},
		"two senders": {[]string{member, "A C CLUSSDRB REPOS", "B C CLUSSDRB REPOS"}, "extra-sender ME C A B", removeB},
		"the sender to a repository is kept": {[]string{member, "B C CLUSSDRB NORMAL", "D C CLUSSDRB REPOS"},
			"sender-to-partial ME C B; extra-sender ME C B D", removeB},
		"repository not linked": {[]string{repository, "A C CLUSSDRA REPOS"}, "missing-repository-sender ME C A", defineA},
		"handshake":             {[]string{member, "a's C CLUSSDR -"}, "handshake-incomplete ME C a's", "START CHANNEL('TO.a''s')"},
		"no sender":             {[]string{member, "A C CLUSSDRA REPOS"}, "no-sender ME C", defineA},
		"no sender, no repository known": {[]string{member}, "no-sender ME C",
			"DEFINE CHANNEL('<receiver channel of a full repository>') CHLTYPE(CLUSSDR) CONNAME('<host(port)>') CLUSTER(C)"},
		"a channel stays for its other cluster": {[]string{repository, "B C CLUSSDRB NORMAL", "ME D CLUSRCVR NORMAL", "B D CLUSSDRB REPOS"},
			"sender-to-partial ME C B", "ALTER CHANNEL(TO.B) CHLTYPE(CLUSSDR) CLUSTER(D) CLUSNL(' ')"},
		"a channel gains a cluster": {[]string{repository, "A C CLUSSDRA REPOS", "ME D CLUSRCVR REPOS", "A D CLUSSDRA REPOS"},
			"missing-repository-sender ME C A; missing-repository-sender ME D A",
			defineA + "; DEFINE NAMELIST(TO.A.CLUSTERS) NAMES(C,D) REPLACE; ALTER CHANNEL(TO.A) CHLTYPE(CLUSSDR) CLUSTER(' ') CLUSNL(TO.A.CLUSTERS)"},
	} {
		t.Run(name, func(t *testing.T) {
			r := judge(t, listing("*", c.rows...))
			assert.Empty(t, r.Doubts)
			assert.Equal(t, c.findings, summary(r))
			assert.Equal(t, c.findings == "", r.Verdict == check.Sound)
			var commands []string
			for _, f := range r.Findings {
				assert.NotEmpty(t, f.Why)
				for _, command := range f.Commands {
					_, err := mqsc.Parse(command.MQSC)
					assert.Nil(t, err)
					assert.Equal(t, "ME", command.QueueManager)
					assert.Equal(t, strings.Contains(command.MQSC, "<"), command.Placeholders)
					commands = append(commands, command.MQSC)
				}
			}
			assert.Equal(t, c.commands, strings.Join(commands, "; "))
		})
	}
}

func TestFilteredOutputStillShowsItsFaults(t *testing.T) {
	r := judge(t, "Starting MQSC for queue manager ME.\n"+listing("*) WHERE(DEFTYPE EQ CLUSSDRB", "B C CLUSSDRB NORMAL"))
	assert.Equal(t, "sender-to-partial ME C B", summary(r))
	assert.Equal(t, check.CannotJudge, r.Verdict)
}

func TestRepliesAreJudgedAsPastesAre(t *testing.T) {
	var in check.Input
	in.Add("dir", "ME", []admin.Object{{
		{Key: "CLUSQMGR", Value: "ME"}, {Key: "CLUSTER", Value: "C"}, {Key: "CHANNEL", Value: "TO.ME"}, {Key: "CONNAME", Value: "h(1)"},
		{Key: "DEFTYPE", Value: "CLUSRCVR"}, {Key: "QMTYPE", Value: "NORMAL"}, {Key: "STATUS", Value: "INACTIVE"},
	}})
	assert.Equal(t, judge(t, listing("*", "ME C CLUSRCVR NORMAL")), in.Check())
}

func TestDrawingMarksFaults(t *testing.T) {
	var out strings.Builder
	r := judge(t, listing("*", "ME C CLUSRCVR REPOS", `A"\ C CLUSSDRA REPOS`, "B C CLUSSDRB REPOS", "ME D CLUSRCVR NORMAL"))
	require.NoError(t, r.WriteDot(&out))
	for _, line := range []string{
		`n0_1 [label="A\"\\"];`,
		`n0_0 -> n0_1 [style=dotted, color=red, fontcolor=red, label="missing-repository-sender"];`,
		`n0_0 -> n0_2 [style=solid];`,
		`n1_0 [color=red, fontcolor=red, xlabel="no-sender"];`,
	} {
		assert.Contains(t, out.String(), line)
	}
}
