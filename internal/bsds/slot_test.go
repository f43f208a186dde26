package bsds

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

func sampleState() *State {
	const size = DataSetBytesMin
	return &State{
		Sequence: 77, ID: 0xFEDCBA9876543211, Phase: Closed, Width: rba.Width6,
		Owner: "/log", Mirror: "/mirror/é", Retired: Mirror,
		DataSetBytes: size,
		DataSets: []DataSet{
			{Number: 3},
			{Number: 1, Range: rba.Range{Start: size, End: 2 * size}, Written: size},
			{Number: 2, Range: rba.Range{Start: 2 * size, End: 3 * size}},
		},
		Ancestors: []Era{{ID: 5, End: size + format.BlockBytes}},
		Epoch:     0xA1B2C3D4, EpochStart: size + format.BlockBytes, Durable: 2 * size, LRSN: 1 << 60,
		Released: size + 200, Unreleased: size + 300, Mark: size + 40,
		Holds: []Hold{{"audit", size + 40}, {"backup", size + 100}},
	}
}

// resum makes the length and checksum of a slot right for its bytes.
func resum(b []byte) []byte {
	if len(b) >= slotHeaderBytes {
		le.PutUint32(b[12:], uint32(len(b)))
		le.PutUint32(b[8:], format.Checksum(b[12:]))
	}
	return b
}

func requireRoundTrip(t *testing.T, s *State, c Copy) {
	t.Helper()
	got, gotCopy, err := decodeSlot(append(encodeSlot(s, c), "left from a longer state"...))
	require.NoError(t, err)
	require.Equal(t, s, got)
	require.Equal(t, c, gotCopy)
}

func TestASlotRoundTrips(t *testing.T) {
	requireRoundTrip(t, sampleState(), Primary)
	requireRoundTrip(t, sampleState(), Mirror)
}

func TestASlotThatIsCutShortOrHasAFlippedBitIsInvalid(t *testing.T) {
	b := encodeSlot(sampleState(), Primary)
	for i := range b {
		flipped := bytes.Clone(b)
		flipped[i] ^= 1 << (i % 8)
		for _, spoilt := range [][]byte{flipped, b[:i], resum(bytes.Clone(b[:i]))} {
			_, _, err := decodeSlot(spoilt)
			require.ErrorIs(t, err, errSlotInvalid, "byte %d", i)
		}
	}
}

func TestANewerVersionIsRefusedByName(t *testing.T) {
	b := encodeSlot(sampleState(), Primary)
	b[16] = format.Version + 1
	_, _, err := decodeSlot(resum(b))
	require.ErrorIs(t, err, format.ErrVersion)
	require.ErrorContains(t, err, fmt.Sprintf("has version %d, and this reclog reads version %d", format.Version+1, format.Version))
}

func FuzzSlot(f *testing.F) {
	f.Add(encodeSlot(sampleState(), Primary))
	f.Add([]byte(slotMagic))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, b := range [][]byte{data, resum(bytes.Clone(data))} {
			if s, c, err := decodeSlot(b); err == nil {
				requireRoundTrip(t, s, c)
				requireUsable(t, s)
			}
		}
	})
}

func requireUsable(t *testing.T, s *State) {
	t.Helper()
	assigned := s.Assigned()
	for _, at := range []rba.RBA{assigned.Start - 1, assigned.Start, assigned.End - 1, assigned.End, s.Durable, s.Mark} {
		_, ok := s.Find(at)
		require.Equal(t, assigned.Contains(at), ok, "RBA %v", at)
	}
	require.GreaterOrEqual(t, s.Limit(), assigned.End)
	require.LessOrEqual(t, s.First(), s.Released)
	require.NotEmpty(t, s.Copies())
	require.NotEmpty(t, s.Holder())
	require.Zero(t, s.Sound(make([]byte, format.BlockBytes), s.Durable))
	if i, ok := s.FindHold("audit"); ok {
		require.Equal(t, "audit", s.Holds[i].Name)
	}

	next := s.Clone()
	next.settle()
	require.GreaterOrEqual(t, next.Mark, s.Mark)
	if next.AssignNext() {
		require.Equal(t, assigned.End, next.DataSets[len(next.DataSets)-1].Range.Start)
	}
}
