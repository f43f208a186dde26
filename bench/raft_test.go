package main

import (
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/raftstore"
)

func TestRaftStoresCanBeImported(t *testing.T) {
	const first, last = 101, 5000
	for _, kind := range raftKinds {
		t.Run(kind.name, func(t *testing.T) {
			old, err := testSite(t).openRaftLog(t.Context(), kind, last, 100)
			require.NoError(t, err)
			defer old.Close()
			require.NoError(t, old.DeleteRange(1, first-1))
			require.NoError(t, old.SetUint64([]byte("CurrentTerm"), 7)) // and no LastVoteTerm
			require.NoError(t, old.Set([]byte("LastVoteCand"), []byte("node 2")))

			dir := t.TempDir()
			s, err := raftstore.Import(t.Context(), dir, raftstore.Options{}, raftstore.Source{Logs: old, Stable: old, Keys: []string{"absent"}})
			require.NoError(t, err)
			require.NoError(t, s.Close())
			s, err = raftstore.Open(dir, raftstore.Options{})
			require.NoError(t, err)
			defer s.Close()

			var want, got raft.Log
			for index := uint64(first); index <= last; index++ {
				require.NoError(t, old.GetLog(index, &want))
				require.NoError(t, s.GetLog(index, &got))
				want.AppendedAt, got.AppendedAt = want.AppendedAt.UTC(), got.AppendedAt.UTC()
				require.Equal(t, want, got)
			}
			require.ErrorIs(t, s.GetLog(first-1, &got), raft.ErrLogNotFound)
			term, err := s.GetUint64([]byte("CurrentTerm"))
			require.NoError(t, err)
			assert.EqualValues(t, 7, term)
			vote, err := s.Get([]byte("LastVoteCand"))
			require.NoError(t, err)
			assert.Equal(t, "node 2", string(vote))
			_, err = s.Get([]byte("absent"))
			require.ErrorIs(t, err, raftstore.ErrKeyNotFound)
		})
	}
}
