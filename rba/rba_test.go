package rba_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/rba"
)

func ExampleParse() {
	at, err := rba.Parse("0x1a028")
	fmt.Println(at, err)
	// Output: 000000000001A028 <nil>
}

func TestTextIsSixteenHexDigits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 10_000 {
		n := r.Uint64() >> r.IntN(65)
		want := fmt.Sprintf("%016X", n)
		require.Equal(t, want, rba.RBA(n).String())
		require.Equal(t, want, rba.LRSN(n).String())
	}
}

func TestAppendTextKeepsThePrefixAndDoesNotAllocate(t *testing.T) {
	b := append(make([]byte, 0, 64), "at "...)
	require.Zero(t, testing.AllocsPerRun(10, func() { b, _ = rba.RBA(0xABC).AppendText(b[:3]) }))
	require.Equal(t, "at 0000000000000ABC", string(b))
}

func TestParseTakesEitherCaseAndAPrefix(t *testing.T) {
	for text, want := range map[string]rba.RBA{
		"0": 0, "10": 16, "aB": 0xAB, "0xff": 255, "0XFF": 255, "\t28\r\n": 0x28, "FFFFFFFFFFFFFFFF": math.MaxUint64,
	} {
		got, err := rba.Parse(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
}

func TestParseNamesWhatItRefuses(t *testing.T) {
	for _, text := range []string{"", "0x", "-1", "+1", "1_0", "g", "1 2", "0x0x1", "10000000000000000", "\x1b[2J"} {
		_, err := rba.Parse(text)
		require.ErrorContains(t, err, strconv.Quote(text)+" is not an RBA")
		_, err = rba.ParseLRSN(text)
		require.ErrorContains(t, err, strconv.Quote(text)+" is not an LRSN")
	}
}

func TestJSONCarriesAddressesAsText(t *testing.T) {
	type place struct {
		Range rba.Range
		LRSN  rba.LRSN
	}
	want := place{rba.Range{Start: 0x28, End: math.MaxUint64}, 0xA}
	text, err := json.Marshal(want)
	require.NoError(t, err)
	require.JSONEq(t, `{"Range":{"start":"0000000000000028","end":"FFFFFFFFFFFFFFFF"},"LRSN":"000000000000000A"}`, string(text))

	var got place
	require.NoError(t, json.Unmarshal(text, &got))
	require.Equal(t, want, got)
	require.Error(t, json.Unmarshal([]byte(`{"LRSN":"soon"}`), &got))
	require.Error(t, json.Unmarshal([]byte(`{"Range":{"end":"far"}}`), &got))
}

func TestRangesAreHalfOpenSets(t *testing.T) {
	require.Equal(t, "0000000000000001-000000000000000F", rba.Range{Start: 1, End: 15}.String())
	r := rand.New(rand.NewPCG(1, 1))
	random := func() rba.Range { return rba.Range{Start: rba.RBA(r.IntN(8)), End: rba.RBA(r.IntN(8))} }
	for range 500 {
		a, b := random(), random()
		var members int64
		for at := range rba.RBA(9) {
			require.Equal(t, a.Contains(at) && b.Contains(at), a.Intersect(b).Contains(at))
			if a.Contains(at) {
				members++
			}
		}
		require.False(t, a.Contains(a.End))
		require.Equal(t, members, a.Bytes())
		require.Equal(t, members == 0, a.Empty())
	}
}

func TestLRSNsFollowTheClockWithinItsRange(t *testing.T) {
	now := time.Date(2031, 5, 6, 7, 8, 9, 10, time.FixedZone("east", 3600))
	require.Equal(t, now.UTC(), rba.LRSNAt(now).Time())
	require.Equal(t, rba.LRSNAt(now)+1, rba.LRSNAt(now.Add(time.Nanosecond)))
	require.Zero(t, rba.LRSNAt(time.Time{}))
	require.Equal(t, rba.LRSN(math.MaxInt64), rba.LRSNAt(now.AddDate(500, 0, 0)))
}

func TestWidthsStopShortOfTheirRange(t *testing.T) {
	for w := range rba.Width(16) {
		require.Equal(t, w == 6 || w == 8, w.Valid())
	}
	require.Equal(t, "0000FFF800000000", rba.Width6.Stop().String())
	require.Equal(t, "FFFFFFC000000000", rba.Width8.Stop().String())
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", "0", "0xAbC", "FFFFFFFFFFFFFFFF", " 1 ", "1_0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		at, err := rba.Parse(text)
		lrsn, lrsnErr := rba.ParseLRSN(text)
		require.Equal(t, err == nil, lrsnErr == nil)
		if err != nil {
			return
		}
		require.Equal(t, uint64(at), uint64(lrsn))
		require.Contains(t, strings.ToUpper(text), strings.TrimLeft(at.String(), "0"))
		again, err := rba.Parse(at.String())
		require.NoError(t, err)
		require.Equal(t, at, again)
	})
}
