package report

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
)

// stripedLog fills several stripes with records of many sizes. One, near the end, prints more than a stripe may.
func stripedLog(t *testing.T) (dir string, records []logmgr.Record) {
	t.Helper()
	dir = t.TempDir()
	log, err := logmgr.Open(dir, logmgr.Options{DataSets: 2, DataSetSize: 16 << 20})
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1500 {
		data := fmt.Appendf(nil, "%d\t%s", i, strings.Repeat("x", random.IntN(1<<random.IntN(17))))
		if i == 1400 {
			data = bytes.Repeat([]byte{1}, 2*stripeBytes)
		}
		_, err = log.Append(t.Context(), data)
		require.NoError(t, err)
	}
	require.NoError(t, log.Close())
	for rec, err := range inspect(t, dir).Log.Records(t.Context(), 0) {
		require.NoError(t, err)
		records = append(records, rec)
	}
	require.Greater(t, int(records[1400].RBA-records[0].RBA), 4*stripeBytes)
	return dir, records
}

func TestStripesPrintWhatOneReaderDoes(t *testing.T) {
	dir, records := stripedLog(t)
	in := inspect(t, dir)
	for name, opts := range map[string]Options{
		"all":         {},
		"JSON":        {Format: JSON},
		"stats":       {Stats: true},
		"by RBA":      {Filter: Filter{RBAStart: records[100].RBA, RBAEnd: records[1200].RBA}},
		"by LRSN":     {Filter: Filter{LRSNStart: records[100].LRSN, LRSNEnd: records[1000].LRSN}},
		"one by text": {Filter: Filter{Data: [][]byte{[]byte("777\t")}}, Warn: func(reason string) { t.Error(reason) }},
	} {
		var striped, merged bytes.Buffer
		require.NoError(t, Print(t.Context(), &striped, opts, in), name)
		require.NoError(t, Print(t.Context(), &merged, opts, in, in), name) // a merge is never striped
		require.True(t, striped.Len() > 0 && bytes.Equal(striped.Bytes(), merged.Bytes()), name)
	}
}

func TestDamageInAStripeIsPrintedOnceInItsPlace(t *testing.T) {
	dir, records := stripedLog(t)
	first := inspect(t, dir).Log.Map().DataSets[0]
	f, err := os.OpenFile(filepath.Join(dir, first.Name), os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = f.WriteAt([]byte("damage"), int64(records[900].RBA-first.Range.Start))
	require.NoError(t, errors.Join(err, f.Close()))

	var striped, alone strings.Builder
	require.ErrorIs(t, Print(t.Context(), &striped, Options{}, inspect(t, dir)), logmgr.ErrCorrupt)
	require.ErrorIs(t, Print(t.Context(), &alone, Options{Summary: SummaryYes}, inspect(t, dir)), logmgr.ErrCorrupt)
	require.Equal(t, 1, strings.Count(striped.String(), "\ndamage: "))
	require.True(t, strings.HasPrefix(alone.String(), striped.String()) && strings.Contains(striped.String(), `data="1499\t`))
}

type failsAfter struct{ writes int }

func (w *failsAfter) Write(b []byte) (int, error) {
	if w.writes--; w.writes < 0 {
		return 0, os.ErrClosed
	}
	return len(b), nil
}

func TestAFailedWriteEndsEveryStripe(t *testing.T) {
	dir, _ := stripedLog(t)
	w := &failsAfter{writes: 2}
	require.ErrorIs(t, Print(t.Context(), w, Options{}, inspect(t, dir)), os.ErrClosed)
	require.Equal(t, -1, w.writes)
}

// A slowWriter has something happen before its first write is done.
type slowWriter struct {
	meanwhile func()
	once      sync.Once
}

func (w *slowWriter) Write(b []byte) (int, error) {
	w.once.Do(w.meanwhile)
	return len(b), nil
}

func TestStripesSayThatTheLogHasOvertakenThem(t *testing.T) {
	const dataSetBytes = 4 * stripeBytes
	for _, dataSetsLost := range []int{2, 4} {
		dir := t.TempDir()
		log, err := logmgr.Open(dir, logmgr.Options{DataSets: 4, DataSetSize: dataSetBytes, Archive: archive.Options{Off: true}})
		require.NoError(t, err)
		fill := func(dataSets int) {
			for range dataSets * 64 {
				at, err := log.Append(t.Context(), make([]byte, dataSetBytes/64))
				assert.NoError(t, err)
				if at%stripeBytes < dataSetBytes/64 {
					assert.NoError(t, log.Release(t.Context(), at))
				}
			}
			assert.NoError(t, log.Checkpoint(t.Context()))
		}
		fill(2)
		in := inspect(t, dir)
		err = Print(t.Context(), &slowWriter{meanwhile: func() { fill(1 + dataSetsLost) }}, Options{}, in)
		require.NoError(t, log.Close())
		require.ErrorIs(t, err, logmgr.ErrReleased, dataSetsLost)
	}
}
