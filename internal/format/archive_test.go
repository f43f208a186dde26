package format

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"example.com/reclog/rba"
)

// sampleIndex describes two whole frames and a short one, and returns how many bytes they take.
func sampleIndex() (*Index, int64) {
	return &Index{
		Log: 0x1122334455667788, Range: rba.Range{Start: BlockBytes, End: 2*FrameBytes + 2*BlockBytes}, LRSN: 77, Digest: 0xA1B2C3D4,
		Frames: []Frame{{Offset: 0, Bytes: 100, Checksum: 1}, {Offset: 100, Bytes: 2000, Checksum: 2}, {Offset: 2100, Bytes: 30, Checksum: 3}},
	}, 2130
}

func TestAnIndexRoundTripsAndItsFramesTileItsRange(t *testing.T) {
	want, offset := sampleIndex()
	b := want.Append(make([]byte, offset))[offset:]
	require.Len(t, b, int(IndexBytes(want.Range)))
	got, err := ParseIndex(b, offset)
	require.NoError(t, err)
	require.Equal(t, want, got)

	at := got.Range.Start
	for i := range got.Frames {
		require.Equal(t, at, got.FrameRange(i).Start)
		at = got.FrameRange(i).End
	}
	require.Equal(t, got.Range.End, at)
}

func TestAnIndexThatIsDamagedShortOrMisplacedIsRefused(t *testing.T) {
	x, offset := sampleIndex()
	b := x.Append(nil)
	refused := func(b []byte, offset int64) {
		t.Helper()
		_, err := ParseIndex(b, offset)
		require.ErrorIs(t, err, ErrIndex)
	}
	for i := range b {
		flipped := bytes.Clone(b)
		flipped[i] ^= 1
		refused(flipped, offset)
		refused(b[:i], offset)
	}
	refused(b, offset-1)
	refused(b, offset+1)

	x.Frames[2].Bytes += frameBytesMax
	refused(x.Append(nil), offset+frameBytesMax)
}

func TestArchiveNamesParseBackAndSortByRBA(t *testing.T) {
	require.Equal(t, "00000000000000AB-0000000000001000-000000000000A000.archive", ArchiveName(0xAB, rba.Range{Start: 0x1000, End: 0xA000}))
	var names []string
	for _, start := range []rba.RBA{0, 0x9000, 0xA000, 0x10000, rba.Width8.Stop()} {
		want := rba.Range{Start: start, End: start + BlockBytes}
		name := ArchiveName(0xAB, want)
		log, got, ok := ParseArchiveName(name)
		require.True(t, ok, name)
		require.Equal(t, LogID(0xAB), log)
		require.Equal(t, want, got)
		names = append(names, name)
	}
	require.IsIncreasing(t, names)
}

func TestOtherNamesAreNotArchives(t *testing.T) {
	name := ArchiveName(0xAB, rba.Range{End: BlockBytes})
	for _, other := range []string{
		"", name[1:], name + ".X.part", strings.ToLower(name), strings.TrimSuffix(name, archiveSuffix),
		ArchiveName(0xAB, rba.Range{}), ArchiveName(0xAB, rba.Range{Start: BlockBytes}), ArchiveName(0xAB, rba.Range{End: BlockBytes + 1}),
	} {
		_, _, ok := ParseArchiveName(other)
		require.False(t, ok, other)
	}
}

func TestZstdExpandsStoredFramesAndSkipsTheIndex(t *testing.T) {
	filled := func(used int) []byte {
		h := sampleHeader()
		h.First, h.Used = 0, used
		return sealed(h)
	}
	z, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(FrameBytes))
	require.NoError(t, err)
	defer z.Close()
	x, _ := sampleIndex()
	for name, blocks := range map[string][]byte{
		"blank":   make([]byte, BlockBytes),
		"mixed":   slices.Concat(filled(BlockHeaderBytes), make([]byte, BlockBytes), filled(BlockBytes), filled(100)),
		"full":    bytes.Repeat(filled(BlockBytes), FrameBytes/BlockBytes),
		"largest": bytes.Repeat(filled(BlockBytes-1), FrameBytes/BlockBytes),
	} {
		frame := AppendStoredFrame(nil, blocks)
		require.LessOrEqual(t, len(frame), frameBytesMax, name)
		got, err := z.DecodeAll(x.Append(AppendStoredFrame(frame, blocks)), nil)
		require.NoError(t, err, name)
		require.True(t, bytes.Equal(slices.Concat(blocks, blocks), got), name)
	}
	require.Less(t, len(AppendStoredFrame(nil, filled(100))), 120, "padding is not stored")
}

func FuzzIndex(f *testing.F) {
	x, offset := sampleIndex()
	b := x.Append(nil)
	f.Add(b[:len(b)-4], offset)
	f.Fuzz(func(t *testing.T, body []byte, offset int64) {
		x, err := ParseIndex(le.AppendUint32(bytes.Clone(body), Checksum(body)), offset)
		if err != nil {
			require.True(t, errors.Is(err, ErrIndex) || errors.Is(err, ErrVersion), err)
			return
		}
		require.Len(t, x.Frames, int((x.Range.Bytes()-1)/FrameBytes+1))
		for _, frame := range x.Frames {
			require.LessOrEqual(t, frame.Bytes, frameBytesMax)
			require.LessOrEqual(t, frame.Offset+int64(frame.Bytes), offset)
		}
		again, err := ParseIndex(x.Append(nil), offset)
		require.NoError(t, err)
		require.Equal(t, x, again)
	})
}

func FuzzArchiveName(f *testing.F) {
	f.Add(ArchiveName(0xAB, rba.Range{End: BlockBytes}))
	f.Add("1-0-1000.archive")
	f.Fuzz(func(t *testing.T, name string) {
		if log, r, ok := ParseArchiveName(name); ok {
			require.Equal(t, name, ArchiveName(log, r))
			require.Less(t, r.Start, r.End)
			require.Equal(t, rba.Range{Start: Floor(r.Start), End: Floor(r.End)}, r)
		}
	})
}
