package offload

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/rba"
)

func TestExpirySparesWhatIsHeldAndTheHistoryThatFits(t *testing.T) {
	// Four archives of 10 bytes end at RBAs 100 to 400. The first is four hours old, and the last one hour.
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var archives []bsds.Archive
	for i := range 4 {
		start, age := rba.RBA(100*i), time.Duration(4-i)*time.Hour
		archives = append(archives, bsds.Archive{Range: rba.Range{Start: start, End: start + 100}, Bytes: 10, LRSN: rba.LRSNAt(now.Add(-age))})
	}
	for _, c := range []struct {
		name         string
		mark         rba.RBA
		keepFor      time.Duration
		historyBytes int64
		limit        int
		uncatalogued int
		want         rba.RBA
	}{
		{name: "nothing is released", limit: 4},
		{name: "the mark is a byte short of an archive's end", mark: 199, limit: 4, want: 100},
		{name: "the mark is at an archive's end", mark: 200, limit: 4, want: 200},
		{name: "all is released", mark: 500, limit: 4, want: 400},
		{name: "history fits exactly", mark: 400, historyBytes: 40, limit: 4},
		{name: "history is a byte over", mark: 400, historyBytes: 39, limit: 4, want: 100},
		{name: "held archives take none of the history", mark: 200, historyBytes: 10, limit: 4, want: 100},
		{name: "an archive has just come of age", mark: 400, keepFor: 3 * time.Hour, limit: 4, want: 200},
		{name: "an archive is just under age", mark: 400, keepFor: 3*time.Hour + 1, limit: 4, want: 100},
		{name: "age does not override the mark", mark: 100, keepFor: time.Second, limit: 4, want: 100},
		{name: "the limit cuts history", mark: 400, historyBytes: 40, limit: 3, want: 100},
		{name: "held archives count towards the limit", mark: 200, historyBytes: 40, limit: 2, want: 200},
		{name: "the limit spares what the mark holds", mark: 100, limit: 1, want: 100},
		{name: "the limit spares what age holds", mark: 400, keepFor: 5 * time.Hour, limit: 1},
		{name: "none goes before an older, uncatalogued one", mark: 400, limit: 3, uncatalogued: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &bsds.State{
				Mark:      c.mark,
				Archiving: bsds.Archiving{MaxArchives: c.limit, KeepFor: c.keepFor},
				Catalog:   bsds.Catalog{Kept: rba.Range{End: 400}, Archives: archives[c.uncatalogued:]},
			}
			require.Equal(t, c.want, expiry(s, now, c.historyBytes))
		})
	}
}
