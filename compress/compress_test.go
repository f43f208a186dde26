package compress

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var codecOf = map[Mode]Codec{0: Raw, None: Raw, RLE: CodecRLE, Any: CodecRLE, Zstd: CodecZstd}

func TestEveryModeAppendsAndRoundTrips(t *testing.T) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, size := range []int{128, 1000, 1025, 64 << 10, zstdWindow, 3*zstdWindow + 1} {
		record := paddedRecords(1, size)[0]
		for mode, want := range codecOf {
			wg.Go(func() {
				out, codec := Encode([]byte("head"), record, mode)
				assert.Equal(t, want, codec)
				assert.Equal(t, "head", string(out[:4]))
				stored := out[4:]
				assert.Less(t, len(stored), size)
				if codec == Raw {
					assert.Empty(t, stored)
					stored = record
				}
				got, err := Decode([]byte("head"), stored, codec, size)
				assert.NoError(t, err)
				assert.True(t, bytes.Equal(append([]byte("head"), record...), got), "%v, %d bytes", mode, size)
			})
		}
	}
}

func TestRLEFormatIsStable(t *testing.T) {
	out, _ := Encode(nil, slices.Concat([]byte("AB      C"), make([]byte, 300), []byte("end")), RLE)
	assert.Equal(t, "\xb8\x02"+"\x02\x06 AB"+"\x01\xff\x00\x2dC"+"\x03\x00dend", string(out))
}

func TestWhatWouldNotShrinkIsLeftRaw(t *testing.T) {
	for _, record := range [][]byte{nil, {1}, blanks(4), []byte("a    b"), randomBytes(100), randomBytes(1 << 20)} {
		for mode := range codecOf {
			out, codec := Encode([]byte("head"), record, mode)
			assert.Equal(t, Raw, codec)
			assert.Equal(t, "head", string(out))
		}
	}
}

func TestRLECopiesNothingForAChanceRun(t *testing.T) {
	record := randomBytes(8 << 10)
	copy(record[4000:], blanks(minRun))
	out, _ := Encode(nil, record, RLE)
	assert.Nil(t, out)
}

func TestNothingIsAllocatedWhenThereIsRoom(t *testing.T) {
	record := paddedRecords(1, 4<<10)[0]
	packed, expanded := make([]byte, 0, len(record)), make([]byte, 0, len(record))
	for _, mode := range []Mode{RLE, Zstd} {
		counts := make([]float64, 100) // The race detector empties pools at random, so take the least.
		for i := range counts {
			counts[i] = testing.AllocsPerRun(1, func() {
				out, codec := Encode(packed, record, mode)
				must(Decode(expanded, out, codec, len(record)))
			})
		}
		assert.Zero(t, slices.Min(counts), mode)
	}
}

func TestDecodeRefusesWhatIsMalformed(t *testing.T) {
	record := paddedRecords(1, 1000)[0]
	for _, mode := range []Mode{RLE, Zstd} {
		good, codec := Encode(nil, record, mode)
		refused := func(src []byte, c Codec, limit int) {
			t.Helper()
			out, err := Decode([]byte("head"), src, c, limit)
			require.ErrorIs(t, err, ErrCorrupt)
			require.Equal(t, "head", string(out))
		}
		for n := range good {
			refused(good[:n], codec, 1000)
		}
		for _, size := range []uint64{0, 999, 1001, 1 << 63} {
			refused(append(binary.AppendUvarint(nil, size), good[2:]...), codec, 2000)
		}
		refused(append(good, 0), codec, 1000)
		refused(good, codec, 999)
		refused(good, codec, -1)
		refused(good, CodecZstd+1, 1000)
		refused(record, Raw, 999)
	}
}

func TestDecodeStopsAtTheStatedLength(t *testing.T) {
	for _, mode := range []Mode{RLE, Zstd} {
		huge, codec := Encode(nil, make([]byte, 16<<20), mode)
		_, width := binary.Uvarint(huge)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Decode(nil, append([]byte{100}, huge[width:]...), codec, 100)
		runtime.ReadMemStats(&after)
		require.ErrorIs(t, err, ErrCorrupt)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
	}
}

func FuzzDecode(f *testing.F) {
	for _, record := range [][]byte{blanks(600), paddedRecords(1, 1000)[0], append(runless(300), blanks(50)...)} {
		for _, mode := range []Mode{RLE, Zstd} {
			out, codec := Encode(nil, record, mode)
			f.Add(out, uint8(codec))
		}
	}
	const limit = 4 << 10
	f.Fuzz(func(t *testing.T, src []byte, codec uint8) {
		size, _ := binary.Uvarint(src)
		buf := runless(2 * limit)
		out, err := Decode(buf[:0], src, CodecRLE+Codec(^codec&1), limit)
		if err != nil {
			require.ErrorIs(t, err, ErrCorrupt)
			require.Empty(t, out)
		} else {
			require.Len(t, out, int(size))
		}
		size = min(size, limit)
		require.Equal(t, runless(2 * limit)[size:], buf[size:], "bytes past the stated length were written")
	})
}

func TestModesReadAsTheyPrint(t *testing.T) {
	for mode, name := range map[Mode]string{0: "", None: "NONE", RLE: "RLE", Any: "ANY", Zstd: "ZSTD"} {
		assert.Equal(t, name, mode.String())
		assert.Equal(t, name, string(must(mode.MarshalText())))
		got := Mode(9)
		require.NoError(t, got.UnmarshalText([]byte(strings.ToLower(name))))
		assert.Equal(t, mode, got)
		assert.Equal(t, mode != 0, mode.Valid())
	}
	_, err := ParseMode("")
	require.Error(t, err)
	require.EqualError(t, new(Mode).UnmarshalText([]byte("gzip")), `unknown compression "gzip": use NONE, RLE, ANY or ZSTD`)
	_, err = Mode(9).MarshalText()
	require.Error(t, err)
}
