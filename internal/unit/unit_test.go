package unit_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/format"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
)

func encode(st unit.Step) []byte { return slices.Concat(st.AppendHead(nil), st.Op, st.Undo) }

func change(s *unit.State, at rba.RBA, undo string) {
	s.Changed(at, &unit.Step{Depth: s.Depth + 1, Below: s.Top, Undo: []byte(undo)})
}

func TestCompensationPopsWhatAChangePushed(t *testing.T) {
	s := unit.State{URID: 100}
	change(&s, 100, "a")
	want := s
	change(&s, 200, "bb")
	assert.Equal(t, unit.State{URID: 100, Last: 200, Depth: 2, Top: 200, Cost: want.Cost + unit.OpCost([]byte("bb"))}, s)

	s.Compensated(300, &unit.Step{Depth: 1, Below: 100, Op: []byte("bb")})
	want.Last = 300
	assert.Equal(t, want, s)

	s.Compensated(400, &unit.Step{Final: true, Op: []byte("a")})
	assert.Equal(t, unit.State{URID: 100, Last: 400, Status: unit.InBackout}, s)
}

func TestChangeWithNoUndoPushesNothing(t *testing.T) {
	s := unit.State{URID: 100}
	change(&s, 100, "")
	assert.Equal(t, unit.State{URID: 100, Last: 100}, s)
}

func TestShuntStandsOnlyForWhatHasNotBeenPopped(t *testing.T) {
	s := unit.State{URID: 100}
	change(&s, 100, "a")
	change(&s, 200, "b")
	assert.EqualValues(t, 100, s.Hold())
	s.Shunted(600, unit.Shunt{Began: 500, Through: 2})
	assert.EqualValues(t, 500, s.Hold())

	s.Compensated(700, &unit.Step{Depth: 1, Op: []byte("b")})
	change(&s, 800, "c")
	assert.Equal(t, 2, s.Depth)
	assert.Equal(t, 1, s.Shunt.Through)
}

func TestOpCostCoversACompensationWhereverItFalls(t *testing.T) {
	header := (&format.Header{URID: 1}).Bytes(8)
	for _, size := range []int{1, 100, 4000, 4096, 1 << 20} {
		step := unit.Step{Depth: 1 << 32, Below: 1 << 62, Op: make([]byte, size)}
		const records = 1000 // a block's header, and the gap before it, are shared among its records
		start := rba.RBA(format.BlockHeaderBytes)
		end, bytes := start, len(encode(step))
		for range records {
			_, end = format.Place(end, header, bytes)
		}
		assert.LessOrEqual(t, int64(end-start), records*unit.OpCost(step.Op), "%d bytes", size)
	}
}

var largest = unit.State{
	URID: math.MaxUint64, Last: math.MaxUint64, Status: unit.InDoubt, XID: strings.Repeat("x", unit.XIDBytesMax),
	Depth: math.MaxInt, Top: math.MaxUint64, Cost: math.MaxInt64, Checkpoints: math.MaxInt,
	Shunt: unit.Shunt{Began: math.MaxUint64, Records: rba.Range{Start: math.MaxUint64, End: math.MaxUint64}, Through: math.MaxInt},
}

func encodeState(s unit.State) []byte {
	var c format.Coder
	s.Code(&c)
	return c.Bytes
}

func decodeState(data []byte) (s unit.State, ok bool) {
	c := format.Coder{Bytes: data, Decoding: true}
	s.Code(&c)
	return s, c.Done()
}

func TestLargestStateFitsItsBound(t *testing.T) {
	data := encodeState(largest)
	assert.LessOrEqual(t, len(data), unit.StateBytesMax+unit.XIDBytesMax)
	got, ok := decodeState(data)
	assert.True(t, ok)
	assert.Equal(t, largest, got)
}

func TestStepParsesAsItWasUnlessCutShort(t *testing.T) {
	want := unit.Step{Depth: math.MaxInt, Below: math.MaxUint64, Final: true, Op: []byte("do"), Undo: []byte("undo")}
	assert.LessOrEqual(t, len(want.AppendHead(nil)), unit.HeadBytesMax)
	data := encode(want)
	var got unit.Step
	require.NoError(t, got.Parse(data))
	assert.Equal(t, want, got)
	for n := range len(data) - len(want.Undo) {
		assert.ErrorIs(t, got.Parse(data[:n]), format.ErrRecord, "%d bytes", n)
	}
}

func FuzzStep(f *testing.F) {
	f.Add(encode(unit.Step{Depth: 3, Below: 4136, Op: []byte("do"), Undo: []byte("undo")}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var step, again unit.Step
		if step.Parse(data) == nil {
			require.NoError(t, again.Parse(encode(step)))
			assert.Equal(t, step, again)
		}
	})
}

// FuzzState covers the decoding of a shunt too, which a state contains.
func FuzzState(f *testing.F) {
	f.Add(encodeState(largest))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, ok := decodeState(data); ok {
			again, ok := decodeState(encodeState(s))
			require.True(t, ok)
			assert.Equal(t, s, again)
		}
	})
}
