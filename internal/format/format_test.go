package format

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/rba"
)

func sampleHeader() BlockHeader {
	return BlockHeader{
		Log: 0x1122334455667788, RBA: 9 * BlockBytes, Durable: 7 * BlockBytes, LRSN: 0x0102030405060708,
		Epoch: 0xA1B2C3D4, Width: rba.Width8, First: 50, Used: 100,
	}
}

func sealed(h BlockHeader) Block {
	b := Block(bytes.Repeat([]byte{0xEE}, BlockBytes))
	b.Seal(&h)
	return b
}

func resum(b Block) { le.PutUint32(b, Checksum(b[4:])) }

func TestASealedBlockKeepsItsHeaderAndPayloadAndIsPadded(t *testing.T) {
	full, empty := sampleHeader(), sampleHeader()
	full.RBA, full.Durable, full.First, full.Used = Floor(^rba.RBA(0)), Floor(^rba.RBA(0))-8<<20, BlockBytes-1, BlockBytes
	empty.RBA, empty.Durable, empty.First, empty.Used, empty.Width = 0, 0, 0, BlockHeaderBytes, rba.Width6
	for _, h := range []BlockHeader{sampleHeader(), full, empty} {
		b := sealed(h)
		require.NoError(t, b.Check(h.Log, h.RBA))
		require.Equal(t, h, b.Header())
		require.Equal(t, bytes.Repeat([]byte{0xEE}, h.Used-BlockHeaderBytes), []byte(b[BlockHeaderBytes:h.Used]))
		require.Equal(t, make([]byte, BlockBytes-h.Used), []byte(b[h.Used:]))
	}
}

func TestCheckSaysWhyABlockIsNotTheOneWanted(t *testing.T) {
	h := sampleHeader()
	set := func(offset int, value uint16) func(Block) {
		return func(b Block) { le.PutUint16(b[offset:], value); resum(b) }
	}
	for name, c := range map[string]struct {
		spoil func(Block)
		want  error
	}{
		"zeros":                {func(b Block) { clear(b) }, ErrBlank},
		"another log":          {set(16, 1), ErrForeign},
		"another RBA":          {set(24, BlockBytes), ErrMisplaced},
		"a flipped bit":        {func(b Block) { b[60] ^= 1 }, ErrChecksum},
		"another version":      {func(b Block) { b[4]++; resum(b) }, ErrMalformed},
		"an odd width":         {func(b Block) { b[5] = 7; resum(b) }, ErrMalformed},
		"used inside the head": {func(b Block) { set(8, 0)(b); set(6, BlockHeaderBytes-1)(b) }, ErrMalformed},
		"used past the end":    {set(6, BlockBytes+1), ErrMalformed},
		"first in the head":    {set(8, BlockHeaderBytes-1), ErrMalformed},
		"first in the padding": {set(8, uint16(h.Used)), ErrMalformed},
	} {
		b := sealed(h)
		c.spoil(b)
		require.ErrorIs(t, b.Check(h.Log, h.RBA), c.want, name)
	}
}

func TestEveryByteOfABlockIsChecked(t *testing.T) {
	h := sampleHeader()
	b := sealed(h)
	for i := range b {
		b[i] ^= 1 << (i % 8)
		require.Error(t, b.Check(h.Log, h.RBA), "byte %d", i)
		b[i] ^= 1 << (i % 8)
	}
}

func sampleRecords(width rba.Width) []Header {
	return []Header{
		{},
		{LRSN: ^rba.LRSN(0), Length: RecordBytesMax, Type: Plain, RM: Application},
		{LRSN: 1, URID: width.Stop() - 1, Length: 1, Type: 200, RM: 100},
		{LRSN: 2, Length: 2, BatchBlocks: 1<<32 - 1},
		{LRSN: 3, URID: BlockHeaderBytes, Length: 3, BatchBlocks: 1},
	}
}

func encode(h Header, width rba.Width) []byte {
	b := make([]byte, h.Bytes(width))
	h.Put(b, width)
	return b
}

func TestARecordHeaderRoundTripsAndNoPartOfOneParses(t *testing.T) {
	for _, width := range []rba.Width{rba.Width6, rba.Width8} {
		for _, want := range sampleRecords(width) {
			b := encode(want, width)
			var got Header
			n, err := got.Parse(b, width)
			require.NoError(t, err)
			require.Equal(t, want, got)
			require.Len(t, b, n)
			for short := range n {
				_, err := got.Parse(b[:short], width)
				require.ErrorIs(t, err, ErrRecord, "%d bytes of %+v", short, want)
			}
		}
	}
}

func TestAFlagThatIsUnknownOrLacksItsFieldIsRefused(t *testing.T) {
	for _, flag := range []uint32{flagInUnit, flagBatched, 3 << 30} {
		b := make([]byte, 64)
		le.PutUint32(b, flag)
		_, err := new(Header).Parse(b, rba.Width8)
		require.ErrorIs(t, err, ErrRecord, "flag %#x", flag)
	}
}

func placeByteByByte(next rba.RBA, headerBytes, dataBytes int) (start, end rba.RBA) {
	for next%BlockBytes < BlockHeaderBytes || int(next%BlockBytes)+headerBytes > BlockBytes {
		next++
	}
	end = next
	for range headerBytes + dataBytes {
		if end%BlockBytes == 0 {
			end += BlockHeaderBytes
		}
		end++
	}
	return next, end
}

func TestPlaceAgreesWithLayingBytesOutOneByOne(t *testing.T) {
	for _, headerBytes := range []int{14, 26} {
		for _, room := range []int{0, 1, headerBytes - 1, headerBytes, headerBytes + 1, 1000, PayloadBytes} {
			next := rba.RBA(3*BlockBytes - room)
			for blocks := range 3 {
				for _, edge := range []int{blocks * PayloadBytes, blocks*PayloadBytes + room} {
					for size := max(0, edge-headerBytes-2); size <= edge+2; size++ {
						var want, got rba.Range
						want.Start, want.End = placeByteByByte(next, headerBytes, size)
						got.Start, got.End = Place(next, headerBytes, size)
						require.Equal(t, want, got, "%d+%d bytes at %v", headerBytes, size, next)
					}
				}
			}
		}
	}
}

func FuzzBlock(f *testing.F) {
	f.Add([]byte(sealed(sampleHeader())[:100]), false)
	f.Add([]byte(sealed(sampleHeader())[:BlockHeaderBytes]), true)
	f.Add([]byte{}, true)
	f.Fuzz(func(t *testing.T, data []byte, fixChecksum bool) {
		b := make(Block, BlockBytes)
		if copy(b, data); fixChecksum {
			resum(b)
		}
		h := b.Header()
		if b.Check(h.Log, h.RBA) != nil {
			return
		}
		require.LessOrEqual(t, h.Durable, h.RBA)
		require.Less(t, h.First, h.Used)
		again := make(Block, BlockBytes)
		copy(again[BlockHeaderBytes:], b[BlockHeaderBytes:h.Used])
		again.Seal(&h)
		require.NoError(t, again.Check(h.Log, h.RBA))
	})
}

func FuzzRecordHeader(f *testing.F) {
	for _, width := range []rba.Width{rba.Width6, rba.Width8} {
		for _, h := range sampleRecords(width) {
			f.Add(encode(h, width), width == rba.Width6)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, narrow bool) {
		width := rba.Width8
		if narrow {
			width = rba.Width6
		}
		var h Header
		n, err := h.Parse(data, width)
		if err != nil {
			require.ErrorIs(t, err, ErrRecord)
			return
		}
		require.Equal(t, data[:n], encode(h, width))
	})
}
