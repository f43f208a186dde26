package check_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"example.com/reclog/mq/cluster/check"
)

// pastes returns one state of one queue manager, in several layouts.
func pastes(t testing.TB) map[string]string {
	names, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	texts := map[string]string{}
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		texts[filepath.Base(name)] = string(text)
	}
	return texts
}

func replacing(pattern, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
}

func TestLayoutsSurviveHowTheyAreSaved(t *testing.T) {
	changes := map[string]func(string) string{
		"as is":           strings.Clone,
		"CRLF":            replacing(`\n`, "\r\n"),
		"BOM":             replacing(`^`, "\ufeff"),
		"quoted":          replacing(`(?m)^`, "> > "),
		"unindented":      replacing(`(?m)^ +`, ""),
		"joined":          replacing(`\s+`, " "),
		"wrapped in name": replacing(`FREIGHT\.`, "FREIGHT.\n> "),
		"no-break spaces": replacing(` `, "\u00a0"),
		"no headings":     replacing(`(?m)^AMQ8441.*\n`, ""),
		"lower case":      strings.ToLower,
		"twice":           func(text string) string { return text + text },
		"in a letter":     func(text string) string { return "Hello,\nis CHANNEL(X) right?\n\n" + text + "\nThanks (again)\n" },
		"UTF-16": func(text string) string {
			saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			require.NoError(t, err)
			return saved
		},
	}
	for name, text := range pastes(t) {
		for how, change := range changes {
			r := judge(t, change(text))
			assert.Empty(t, r.Doubts, "%s, %s", name, how)
			assert.Equal(t, "sender-to-partial north freight depot; missing-repository-sender north freight south",
				strings.ToLower(summary(r)), "%s, %s", name, how)
		}
	}
}

func TestCutPasteIsNeverSound(t *testing.T) {
	text := listing("*", "EDGE C CLUSRCVR NORMAL", "HUB C CLUSSDRB REPOS", "YARD C CLUSSDRB NORMAL")
	for end := strings.LastIndex(text, "AMQ8441") + len("AMQ8441"); end < len(text); end++ {
		assert.NotEqual(t, check.Sound, judge(t, text[:end]).Verdict, text[:end])
	}
}

func TestWhatCannotBeJudged(t *testing.T) {
	const own, hub = "EDGE C CLUSRCVR NORMAL", "HUB C CLUSSDRB REPOS"
	sound := listing("*", own, hub)
	require.Equal(t, check.Sound, judge(t, sound).Verdict)
	for _, c := range []struct{ reason, text string }{
		{"has no output", ""},
		{"has no output", "DISPLAY CLUSQMGR(*) ALL"},
		{"ended with AMQ8135", sound + "DISPLAY CLUSQMGR(*) ALL\nAMQ8135E: Not authorized."},
		{"ended with AMQ8146", sound + "AMQ8146E: Not available."},
		{"no entry is shown", listing("*")},
		{"HUB has no DEFTYPE", listing("*", own, "HUB C - REPOS")},
		{"HUB has no QMTYPE", listing("*", own, "HUB C CLUSSDRB -")},
		{"EDGE has no QMTYPE", listing("*", "EDGE C CLUSRCVR -", hub)},
		{"role is unknown", listing("*", hub)},
		{"hidden", listing("E*", own)},
		{"hidden", listing("*) CHANNEL(TO.*", own, hub)},
		{"hidden", listing("*) WHERE(STATUS EQ RUNNING", own, hub)},
		{"hidden", listing("*)\n> where (deftype ne\n> clussdr", own, hub)},
		{"hidden", listing("*) WHERE(DEFTYPE EQ CLUSRCVR", own)},
		{"hidden", listing("*) WHERE(QMTYPE EQ REPOS", "EDGE C CLUSRCVR REPOS", hub)},
		{"hidden", listing("*) WHERE(DEFTYPE EQ CLUSRCVR", own) + "DISPLAY CLUSQMGR(*) ALL\n"},
		{"hidden", entries(own) + "CSQ9022I\n" + entries(hub)},
		{"hidden", entries("EDGE C CLUSRCVR REPOS")},
		{"hidden", "$ runmqsc EDGE < show | head -8\n" + entries(own, hub)},
		{"line 2 of paste0: DEFTYPE(CLUSSDRX)", listing("*", "X C CLUSSDRX REPOS", own, hub)},
		{"lacks CLUSQMGR", sound + "DEFTYPE(CLUSSDR) QMTYPE(REPOS)"},
		{"left out", sound + "[...]\n"},
		{"ended with AMQ8145", sound + "AMQ8145E: Connection broken."},
		{"3 entries were announced", "CSQM293I +A CSQMDRTC 3 CLUSQMGR FOUND\n" + entries(own, hub)},
		{"two states", sound + listing("*", own, "HUB C CLUSSDRA REPOS")},
		{"together", entries(own, hub, "YARD C CLUSRCVR NORMAL")},
	} {
		r := judge(t, c.text)
		assert.Equal(t, check.CannotJudge, r.Verdict, c.text)
		assert.Empty(t, r.Findings, c.text)
		if assert.NotEmpty(t, r.Doubts, c.text) {
			assert.Contains(t, r.Doubts[0].Reason, c.reason, c.text)
			assert.Equal(t, check.Display, r.Doubts[0].Run)
		}
	}
}

func TestCommandsThatAreEnoughTogether(t *testing.T) {
	const own, hub = "EDGE C CLUSRCVR NORMAL", "HUB C CLUSSDRB REPOS"
	for _, text := range []string{
		entries(own, hub),
		listing("*) CLUSTER(C", own, hub),
		listing("*", own, hub, "YARD C CLUSSDRA -"),
		listing("*", "EDGE C CLUSRCVR -", "HUB C CLUSSDRB -") + listing("*", "EDGE C - NORMAL", "HUB C - REPOS"),
		listing("EDGE", own) + listing("*) WHERE(DEFTYPE NE CLUSRCVR", hub),
		listing("*) WHERE(DEFTYPE EQ CLUSRCVR", "EDGE C - NORMAL") + listing("*) WHERE(DEFTYPE EQ CLUSSDRB", "HUB C - REPOS") +
			listing("*) WHERE(DEFTYPE EQ CLUSSDR") + listing("*", "EDGE C - -", "HUB C - -", "YARD C - -"),
	} {
		assert.Equal(t, check.Sound, judge(t, text).Verdict, text)
	}
}

func TestEachQueueManagerIsJudged(t *testing.T) {
	one := []string{"HUB1 C CLUSRCVR REPOS", "HUB2 C CLUSSDRB REPOS"}
	two := []string{"HUB1 C CLUSSDRA REPOS", "HUB2 C CLUSRCVR REPOS"}
	for _, files := range [][]string{
		{listing("*", one...), listing("*", two...)},
		{listing("*", one...) + listing("*", two...)},
		{entries(one...) + entries(two...)},
	} {
		r := judge(t, files...)
		assert.Equal(t, "missing-repository-sender HUB2 C HUB1", summary(r))
		require.Len(t, r.Clusters, 2)
		assert.Equal(t, []check.Verdict{check.Sound, check.Faulty}, []check.Verdict{r.Clusters[0].Verdict, r.Clusters[1].Verdict})
	}
}

func TestOutputOfAnotherQueueManagerFillsNoGap(t *testing.T) {
	r := judge(t, "Iniciando MQSC para EDGE.\n"+listing("*) WHERE(DEFTYPE EQ CLUSRCVR", "EDGE C CLUSRCVR NORMAL")+
		"Iniciando MQSC para YARD.\n"+listing("*) WHERE(DEFTYPE NE CLUSRCVR", "HUB C CLUSSDRB REPOS"))
	require.Len(t, r.Clusters, 2)
	assert.Len(t, r.Doubts, 2)
}

func FuzzPaste(f *testing.F) {
	for _, text := range pastes(f) {
		f.Add(text)
	}
	f.Add(listing("*", "A\x1b[2J\"\\ C\xff CLUSRCVR NORMAL", "B\u202e C\xff CLUSSDR REPOS"))
	f.Fuzz(func(t *testing.T, text string) {
		r := judge(t, text)
		var out bytes.Buffer
		require.NoError(t, r.WriteJSON(&out))
		require.True(t, json.Valid(out.Bytes()))
		require.NoError(t, r.WriteText(&out))
		require.NoError(t, r.WriteDot(&out))
		require.True(t, utf8.Valid(out.Bytes()))
		require.False(t, strings.ContainsFunc(out.String(), func(r rune) bool { return !strconv.IsPrint(r) && r != '\n' && r != '\t' }))
		for _, c := range r.Clusters {
			require.True(t, c.Verdict != check.Sound || c.Role != "")
		}
	})
}
