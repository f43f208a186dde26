package record_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/raftstore/record"
	"example.com/reclog/rba"
)

type codec[T any] interface {
	*T
	Append([]byte) []byte
	Parse([]byte) error
}

// roundTrip checks that whatever parses is written so as to parse the same.
func roundTrip[T any, P codec[T]](t *testing.T, b []byte) {
	var first, second T
	if P(&first).Parse(b) == nil {
		require.NoError(t, P(&second).Parse(P(&first).Append(nil)))
		require.Equal(t, first, second)
	}
}

func FuzzParse(f *testing.F) {
	key := record.Key{Name: "CurrentTerm", Number: true}
	for _, b := range [][]byte{
		(&record.Entry{Index: 300, Term: 2, Seconds: -1, Extensions: []byte{}, Data: []byte("data")}).Append(nil),
		(&record.Setting{Key: key, Value: make([]byte, 8)}).Append(nil),
		(&record.Summary{First: 2, Settings: map[record.Key][]byte{key: make([]byte, 8)}, Segments: []record.Segment{
			{First: 1, Count: 5, Listed: 4096}, {First: 9, Count: 2, Places: []rba.RBA{5000, 5100}},
		}}).Append(nil),
	} {
		for n := range len(b) + 1 {
			f.Add(b[:n])
		}
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		roundTrip[record.Entry](t, b)
		roundTrip[record.Setting](t, b)
		roundTrip[record.Summary](t, b)
	})
}

func TestANewerFormatIsToldFromAForeignRecord(t *testing.T) {
	_, err := record.KindOf([]byte("\xF5RFT\x02E"))
	assert.ErrorContains(t, err, "format version 2")
	assert.NotErrorIs(t, err, record.ErrForeign)
	_, err = record.KindOf([]byte("hello"))
	assert.ErrorIs(t, err, record.ErrForeign)
}
