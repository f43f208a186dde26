package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// restoreAll replaces each member of a group with what its archives restore.
func (p *sysplex) restoreAll(names string) {
	p.t.Helper()
	all := members(p.disk, names)
	for _, m := range all {
		require.NoError(p.t, p.Member(m.Name).Log().Offload(p.t.Context()))
	}
	require.NoError(p.t, p.Close())
	for i, m := range all {
		all[i].Dir += "2"
		must(store.Restore(p.t.Context(), m.Dir+"/archive", all[i].Dir, logmgr.RestoreOptions{Log: m.Options.Log}))
	}
	p.Group = must(store.OpenGroup(all...))
}

func TestAStructureOfRestoredMembersStaysFailedUntilItIsDeleted(t *testing.T) {
	p := newSysplex(t, 1)
	p.put("A", "job")
	p.restoreAll("ABC")
	app := must(p.Member("A").Structure(t.Context(), "APP"))
	require.ErrorIs(t, app.Info().Err, store.ErrStructureFailed)
	require.ErrorContains(t, app.Info().Err, "restored")
	require.NoError(t, app.Delete(t.Context()))
	require.NoError(t, must(p.Member("A").Structure(t.Context(), "APP")).Info().Err)
}

func TestAFeedThatARestoreHasCutOffSaysSoUntilItIsDropped(t *testing.T) {
	p := newSysplex(t, 1)
	must(p.Member("A").Feed(t.Context(), "index"))
	must(p.Member("A").Table(t.Context(), "UNREAD"))
	p.restoreAll("ABC")
	failure := func() error {
		for _, err := range must(p.Member("A").Feed(t.Context(), "index")).Commits(t.Context()) {
			return err
		}
		return nil
	}
	require.ErrorContains(t, failure(), "restored")
	require.NoError(t, must(p.Member("A").Feed(t.Context(), "index")).Drop(t.Context()))
	require.NoError(t, failure())
}
