package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// feed reads the feed to its end, and is done with so many commits.
func (r rig) feed(done int) (commits []string) {
	r.t.Helper()
	f := must(r.Feed(r.t.Context(), "test"))
	for c, err := range f.Commits(r.t.Context()) {
		require.NoError(r.t, err)
		var changes []string
		for change, err := range c.Changes(r.t.Context()) {
			require.NoError(r.t, err)
			changes = append(changes, fmt.Sprintf("%s %s%s", change.Action, change.Key, change.Message.ID))
		}
		if commits = append(commits, strings.Join(changes, ", ")); len(commits) <= done {
			require.NoError(r.t, f.Done(r.t.Context(), c))
		}
	}
	return commits
}

func TestAFeedGivesCommittedChangesInCommitOrderAndResumes(t *testing.T) {
	for _, size := range []int{10, 3 << 20} { // kept in memory, and read again
		r := newRig(t, store.Options{Log: logmgr.Options{Archive: archive.Options{HistoryBytes: -1}}})
		q, tb, value := r.q(), r.tb(), make([]byte, size)
		r.set("before", "")
		early, rolledBack := r.begin(), r.begin()
		require.NoError(t, early.Set(tb, []byte("early"), value))
		require.Empty(t, r.feed(0))

		require.NoError(t, errors.Join(rolledBack.Set(tb, []byte("never"), nil), rolledBack.Rollback()))
		r.enqueue(store.Message{ID: "m"})
		sp := early.Savepoint()
		require.NoError(t, errors.Join(early.Set(tb, []byte("undone"), value), early.Delete(tb, []byte("before")), early.RollbackTo(sp)))
		must(early.Dequeue(q))
		require.NoError(t, errors.Join(early.Set(tb, []byte("kept"), value), early.Commit(), r.ClearTable(t.Context(), tb)))

		want := []string{"enqueue m", "set early, dequeue m, set kept", "clear "}
		for i := range want {
			require.Equal(t, want[i:], r.feed(1))
			require.NoError(t, errors.Join(r.Log().Checkpoint(t.Context()), r.Log().Offload(t.Context())))
			r.PowerCut()
		}
		require.Empty(t, r.feed(0))
		require.NoError(t, must(r.Feed(t.Context(), "test")).Drop(t.Context()))
		require.Empty(t, r.Log().Holds())
	}
}

func FuzzParseChange(f *testing.F) {
	f.Add([]byte("\x03\x01\x00\x01Q\x0a\x01\x09\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x01m\x01\x00\x01\x01k\x01vbody"))
	f.Add([]byte("\x02\x01\x00\x01T\x01k\x00value"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if c, err := store.ParseChange(b); err == nil {
			require.NotEmpty(t, c.Action)
			require.LessOrEqual(t, len(c.Key)+len(c.Value)+len(c.Message.Body), len(b))
		}
	})
}
