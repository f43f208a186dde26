package s3

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/archive/archivetest"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

func TestLogWrapsIntoABucket(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		ctx, dir := t.Context(), t.TempDir()
		attempts := s.spoil(func(r *http.Request) bool { return uploads(r) && isArchive(r.URL.Path) }, s.loseReply)
		log, err := logmgr.Open(dir, logmgr.Options{
			DataSets: 2, DataSetSize: 64 << 10, Archive: archive.Options{To: s.url(""), Open: Open, HistoryBytes: -1},
		})
		require.NoError(t, err)
		records := slices.Collect(slices.Chunk(archivetest.Content(600_000), 3000))
		rbas := make([]rba.RBA, len(records))
		for i, data := range records {
			rbas[i], err = log.Append(ctx, data)
			require.NoError(t, err)
		}
		require.NoError(t, log.Offload(ctx))
		require.NoError(t, log.Close())
		made := s.archives(t)
		require.GreaterOrEqual(t, len(made), 10)
		assert.Greater(t, int(attempts.Load()), len(made), "the upload whose reply was lost is repeated")

		log, err = logmgr.Open(dir, logmgr.Options{Archive: archive.Options{Open: Open}})
		require.NoError(t, err)
		defer log.Close()
		requireRecords(t, log, records)
		assert.Positive(t, log.Stats().ArchiveReads)

		half := len(records) / 2
		require.NoError(t, log.Release(ctx, rbas[half]))
		require.NoError(t, log.Offload(ctx))
		left := s.archives(t)
		assert.NotContains(t, left, made[3])
		assert.Subset(t, left, made[len(made)/2:])
		requireRecords(t, log, records[half:])
	})
}

func isArchive(name string) bool { return strings.HasSuffix(name, ".archive") }

func (s *server) archives(t *testing.T) []archive.Info {
	objects, err := s.open(t, "").List(t.Context(), "")
	require.NoError(t, err)
	return slices.DeleteFunc(objects, func(o archive.Info) bool { return !isArchive(o.Name) })
}

func requireRecords(t *testing.T, log *logmgr.Log, want [][]byte) {
	t.Helper()
	var got [][]byte
	for rec, err := range log.Records(t.Context(), 0) {
		require.NoError(t, err)
		got = append(got, slices.Clone(rec.Data))
	}
	require.True(t, assert.ObjectsAreEqual(want, got), "%d records read are not the %d written", len(got), len(want))
}
