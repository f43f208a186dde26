package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// A busyGroup has three members. A put "one" and B "two" on the shared queue WORK, C backed it up and took "one",
// and A put "own" on its private WORK.
type busyGroup struct {
	*store.Group
	work *store.Queue
	logs []Input
}

func newBusyGroup(t *testing.T) busyGroup {
	t.Helper()
	ctx, opts := t.Context(), store.Options{Log: logmgr.Options{DataSets: 2, DataSetSize: 1 << 20}}
	var members []store.Member
	for _, name := range []string{"A", "B", "C"} {
		members = append(members, store.Member{Name: name, Dir: t.TempDir(), Options: opts})
	}
	group, err := store.OpenGroup(members...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = group.Close() })
	g := busyGroup{Group: group}
	app, err := g.Member("C").Structure(ctx, "APP")
	require.NoError(t, err)
	g.work, err = app.Queue(ctx, "WORK")
	require.NoError(t, err)
	for i, body := range []string{"one", "two"} {
		require.NoError(t, g.Member(members[i].Name).Update(ctx, func(tx *store.Tx) error {
			return tx.Enqueue(g.work, store.Message{ID: "id " + body, Body: []byte(body)})
		}))
	}
	require.NoError(t, app.Backup(ctx))
	require.NoError(t, g.Member("C").Update(ctx, func(tx *store.Tx) error {
		_, err := tx.Dequeue(g.work)
		return err
	}))
	require.NoError(t, enqueue(t, g.Member("A"), "WORK", store.Message{Body: []byte("own")}).Commit())
	for _, m := range members {
		g.logs = append(g.logs, Input{m.Name, inspect(t, m.Dir).Log})
	}
	return g
}

func (g busyGroup) printed(t *testing.T, control string, opts Options) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, opts.ReadControl(control))
	require.NoError(t, Print(t.Context(), &out, opts, g.logs...))
	return out.String()
}

func TestThreeMembersLogsPrintAsOneHistory(t *testing.T) {
	g := newBusyGroup(t)
	story := func(control string) (lines []string) {
		for _, m := range regexp.MustCompile(`log=(.) .* did=("[^"]*"(?: structure="APP")?)`).FindAllStringSubmatch(g.printed(t, control, Options{}), -1) {
			lines = append(lines, m[1]+" "+m[2])
		}
		return lines
	}
	all := []string{
		`C "define queue WORK" structure="APP"`,
		`A "enqueue on WORK, 3 bytes" structure="APP"`,
		`B "enqueue on WORK, 3 bytes" structure="APP"`,
		`C "dequeue from WORK" structure="APP"`,
		`A "define queue WORK"`,
		`A "enqueue on WORK, 3 bytes"`,
	}
	assert.Equal(t, all, story("QUEUE(WORK)"))
	assert.Equal(t, []string{all[1], all[3]}, story("MSGID(id one)"))
	assert.Equal(t, all[4:], story("QUEUE(WORK) PAGESET(0)"))
	assert.Contains(t, g.printed(t, "QUEUE(WORK) SUMMARY(ONLY)", Options{}), "units: 6 committed")

	backups := g.printed(t, "TYPE(STRUCTURE)", Options{})
	assert.Regexp(t, `log=C .* did="part of backup" structure="APP" taken=\S+ entries=3\n`, backups)
	assert.Len(t, regexp.MustCompile(`did="end of backup" .* member="C"\n`).FindAllString(backups, -1), 6, "two backups end in each log")
	for line := range strings.Lines(g.printed(t, "", Options{Format: JSON})) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
}

func TestASharedMessageIsReplayedOnlyWhereItCameFrom(t *testing.T) {
	g, out := newBusyGroup(t), t.TempDir()
	g.printed(t, "EXTRACT(YES)", Options{ExtractDir: out})
	file, err := os.ReadFile(filepath.Join(out, "CSQCMT.jsonl"))
	require.NoError(t, err)
	replay, err := NewReplay(bytes.NewReader(file), true)
	require.NoError(t, err)
	assert.Equal(t, map[Destination]int{{"WORK", "APP"}: 1, {"WORK", ""}: 1}, replay.Counts())

	require.NoError(t, replay.Into(t.Context(), g.Member("B")))
	assert.EqualValues(t, 2, g.work.Depth())
	assert.EqualValues(t, 1, g.Member("B").Queues()[0].Entries)

	alone, _ := openStore(t)
	require.ErrorContains(t, replay.Into(t.Context(), alone), "WORK in structure APP")
	assert.Empty(t, alone.Queues())
	replay.Private = true
	require.NoError(t, replay.Into(t.Context(), alone))
	assert.EqualValues(t, 2, alone.Queues()[0].Entries)
}
