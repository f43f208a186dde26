package logmgr_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
)

func padded(i int) []byte { return fmt.Appendf(nil, "%-3000d%-5000s", i, "SMITH") }

func TestCompressionChangesWhileRunningAndAllStaysReadable(t *testing.T) {
	r := newRig(t)
	require.Equal(t, compress.None, r.Map().Compression)
	for i, mode := range []compress.Mode{compress.RLE, compress.None, compress.Zstd, compress.Any} {
		require.NoError(t, r.SetCompression(t.Context(), mode))
		before := r.Bounds().End
		r.writeData(padded(i))
		require.Equal(t, mode != compress.None, r.Bounds().End-before == block, mode)
		r.write(1, 500)
		r.writeData(nil)
		ats, err := r.AppendBatch(t.Context(), nil, padded(1), noise(1, 50), padded(2))
		require.NoError(t, err)
		for i, data := range [][]byte{padded(1), noise(1, 50), padded(2)} {
			r.acked = append(r.acked, logmgr.Record{RBA: ats[i], Data: data})
		}
		require.NoError(t, r.Force(t.Context(), ats[0]))
	}
	r.disk.PowerCut()
	r.open()
	require.Equal(t, compress.Any, r.Map().Compression)
	r.requireAcked()
	got, err := collect(r.inspect().All(t.Context(), 0))
	require.NoError(t, err)
	requireSame(t, r.acked, got)
	require.Error(t, r.SetCompression(t.Context(), 9))
}

func TestCompressionIsCountedAndOneAppendCanOptOut(t *testing.T) {
	r := newRig(t, func(o *logmgr.Options) { o.Compression = compress.RLE })
	r.writeData(padded(1))
	r.write(1, 1000)
	_, err := r.AppendRaw(t.Context(), padded(2))
	require.NoError(t, err)
	r.requireAcked()

	s := r.Stats()
	shrunk := s.Expansion.BytesIn
	require.Less(t, shrunk, uint64(200))
	require.Equal(t, compress.Stats{Requests: 2, Failures: 1, BytesIn: 9000, BytesOut: shrunk + 1000}, s.Compression)
	require.Equal(t, compress.Stats{Requests: 1, BytesIn: shrunk, BytesOut: 8000}, s.Expansion)
	require.Equal(t, shrunk+1000+8000, s.AppendBytes)
}

func TestZstdWorksInOneBubbleAfterAnother(t *testing.T) {
	for range 3 {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(o *logmgr.Options) { o.Compression = compress.Zstd })
			r.writeData(padded(1))
			r.writeData(make([]byte, 3<<20))
			r.requireAcked()
		})
	}
}
