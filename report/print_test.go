package report

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

func openStore(t *testing.T) (*store.Store, string) {
	t.Helper()
	dir := t.TempDir()
	s, err := store.Open(dir, store.Options{Log: logmgr.Options{DataSets: 2, DataSetSize: 1 << 20}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s, dir
}

func inspect(t *testing.T, dir string) Input {
	t.Helper()
	log, err := logmgr.Inspect(dir, logmgr.InspectOptions{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return Input{dir, log}
}

func printed(t *testing.T, dir, control string, opts Options) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, opts.ReadControl(control))
	require.NoError(t, Print(t.Context(), &out, opts, inspect(t, dir)))
	return out.String()
}

func enqueue(t *testing.T, s *store.Store, queue string, messages ...store.Message) *store.Tx {
	t.Helper()
	q, err := s.Queue(t.Context(), queue)
	require.NoError(t, err)
	tx, err := s.Begin(t.Context())
	require.NoError(t, err)
	for _, m := range messages {
		require.NoError(t, tx.Enqueue(q, m))
	}
	return tx
}

func TestExtractSortsMessagesByOutcome(t *testing.T) {
	s, dir := openStore(t)
	tx := enqueue(t, s, "Q", store.Message{ID: "kept"})
	q, err := s.FindQueue("Q")
	require.NoError(t, err)
	savepoint := tx.Savepoint()
	require.NoError(t, tx.Enqueue(q, store.Message{ID: "undone"}))
	require.NoError(t, tx.RollbackTo(savepoint))
	require.NoError(t, tx.Enqueue(q, store.Message{ID: "kept too"}))
	open := enqueue(t, s, "Q", store.Message{ID: "open"})
	require.NoError(t, tx.Commit())
	require.NoError(t, enqueue(t, s, "Q", store.Message{ID: "first"}, store.Message{ID: "second"}).Rollback())
	require.NoError(t, enqueue(t, s, "Q", store.Message{ID: "doubtful"}).Prepare("x"))

	out := t.TempDir()
	text := printed(t, dir, "EXTRACT(YES) SUMMARY(ONLY) QUEUE(Q)", Options{ExtractDir: out})
	assert.Contains(t, text, "units: 2 committed, 1 backed out, 1 in flight, 1 in doubt\n")
	for name, want := range map[string]string{
		"CSQCMT":   "kept COMMITTED;kept too COMMITTED;",
		"CSQBACK":  "undone BACKED OUT;first BACKED OUT;second BACKED OUT;",
		"CSQBOTH":  "kept COMMITTED;undone BACKED OUT;kept too COMMITTED;first BACKED OUT;second BACKED OUT;",
		"CSQINFLT": "open IN FLIGHT;doubtful IN DOUBT;",
	} {
		file, err := os.ReadFile(filepath.Join(out, name+".jsonl"))
		require.NoError(t, err)
		var got strings.Builder
		require.NoError(t, readMessages(bytes.NewReader(file), func(_ int, m *message) error {
			_, err := got.WriteString(string(m.ID) + " " + m.Outcome + ";")
			return err
		}))
		assert.Equal(t, want, got.String(), name)
	}
	require.NoError(t, open.Rollback())
}

func TestReplayKeepsEveryByte(t *testing.T) {
	s, dir := openStore(t)
	want := store.Message{
		Body: []byte("\xff\x00\x1b"), ID: "\xfe", CorrelationID: "é\u202e", Priority: 7, Headers: map[string]string{"\x80": "v", "k": "\x81"},
	}
	require.NoError(t, enqueue(t, s, "Q", want).Commit())
	out := t.TempDir()
	printed(t, dir, "EXTRACT(YES)", Options{ExtractDir: out})
	file, err := os.ReadFile(filepath.Join(out, "CSQCMT.jsonl"))
	require.NoError(t, err)
	replay, err := NewReplay(bytes.NewReader(file), false)
	require.NoError(t, err)

	other, _ := openStore(t)
	require.NoError(t, replay.Into(t.Context(), other))
	q, err := other.FindQueue("Q")
	require.NoError(t, err)
	require.NoError(t, other.Update(t.Context(), func(tx *store.Tx) error {
		got, err := tx.Dequeue(q)
		got.Enqueued = time.Time{}
		assert.Equal(t, want, got)
		return err
	}))
}

func TestPageSetsComeFromEarlierDefinitions(t *testing.T) {
	s, dir := openStore(t)
	require.NoError(t, s.DefineBufferPool(t.Context(), 2, 1<<20))
	require.NoError(t, s.DefinePageSet(t.Context(), 3, 2))
	_, err := s.DefineQueue(t.Context(), "FAR", store.QueueOptions{PageSet: 3, MaxAttempts: 4, DeadLetter: "D", Notes: "n"})
	require.NoError(t, err)
	from := "ST(" + s.Log().Bounds().End.String() + ") "
	require.NoError(t, enqueue(t, s, "FAR", store.Message{}).Commit())
	require.NoError(t, enqueue(t, s, "NEAR", store.Message{}).Commit())

	all := printed(t, dir, "SUMMARY(YES)", Options{Format: JSON})
	for line := range strings.Lines(all) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
	assert.Contains(t, all, `"did":"buffer pool","pool":2,"pool_bytes":1048576}`)
	assert.Contains(t, all, `"did":"page set","page_set":3,"pool":2}`)
	assert.Contains(t, all, `"page_set":3,"max_attempts":4,"dead_letter":"D","notes":"n"}`)
	assert.Regexp(t, `^.* did="enqueue on FAR.*\nunit .* page_sets=\[3\]\nunits: 1 `, printed(t, dir, from+"PAGESET(3) SUMMARY(YES)", Options{}))
	assert.NotContains(t, printed(t, dir, from+"PAGESET(0)", Options{}), "FAR")
}

func TestSummaryFindsAUnitInDoubtFromBeforeItsStart(t *testing.T) {
	s, dir := openStore(t)
	require.NoError(t, enqueue(t, s, "Q", store.Message{}).Prepare("old"))
	from := "ST(" + s.Log().Bounds().End.String() + ") "
	require.NoError(t, enqueue(t, s, "Q", store.Message{}).Commit())
	require.NoError(t, s.Log().Checkpoint(t.Context()))
	assert.Regexp(t, `IN DOUBT +xid="old" .* records=2 `, printed(t, dir, from+"SUMMARY(ONLY)", Options{}))
}

func TestRecordsAndUnitsCostNoAllocation(t *testing.T) {
	const units = 2000
	s, dir := openStore(t)
	for i := range units {
		require.NoError(t, enqueue(t, s, "QUEUE", store.Message{Body: []byte(strconv.Itoa(i)), Headers: map[string]string{"k": "v"}}).Rollback())
	}
	require.NoError(t, enqueue(t, s, "QUEUE", store.Message{}).Commit())
	in := inspect(t, dir)
	for _, opts := range []Options{{Summary: SummaryYes}, {Summary: SummaryYes, Format: JSON}, {Stats: true, Filter: Filter{Queues: []string{"Q*"}}}} {
		run := func() { require.NoError(t, Print(t.Context(), io.Discard, opts, in)) }
		all := testing.AllocsPerRun(1, run)
		opts.RBAEnd = 1
		assert.Less(t, all-testing.AllocsPerRun(1, run), float64(units/2), "%+v", opts)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestFollowPrintsNewRecordsAndSumsUpWhenStopped(t *testing.T) {
	s, dir := openStore(t)
	require.NoError(t, enqueue(t, s, "Q", store.Message{ID: "early"}).Commit())
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var out strings.Builder
	require.NoError(t, Print(ctx, writerFunc(func(b []byte) (int, error) {
		if bytes.Contains(b, []byte("early")) {
			require.NoError(t, enqueue(t, s, "Q", store.Message{ID: "late"}).Commit())
		} else {
			stop()
		}
		return out.Write(b)
	}), Options{Follow: true, Summary: SummaryYes}, inspect(t, dir)))
	assert.Regexp(t, `(?s)id="late".*units: 3 committed`, out.String())
}
