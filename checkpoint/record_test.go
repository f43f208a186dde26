package checkpoint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/checkpoint"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/unit"
	"example.com/reclog/rba"
)

var busy = checkpoint.Record{
	From:      9000,
	Resources: []string{"accounts", "stock"},
	Units: []unit.State{
		{
			URID: 40, Last: 8000, Status: unit.InDoubt, XID: "order\x00\xff", Depth: 7, Top: 7500, Cost: 420, Checkpoints: 2,
			Shunt: unit.Shunt{Began: 6000, Records: rba.Range{Start: 6100, End: 6200}, Through: 5},
		},
		{URID: 7000, Last: 1 << 63, Status: unit.InBackout},
	},
}

func TestRecordDecodesAsItWas(t *testing.T) {
	for _, want := range []checkpoint.Record{{}, busy} {
		got, err := checkpoint.Decode(want.Encode())
		require.NoError(t, err)
		assert.Equal(t, want, *got)
	}
}

func TestRecordOfTheWrongLengthIsRefused(t *testing.T) {
	data := busy.Encode()
	for n := range data {
		_, err := checkpoint.Decode(data[:n])
		assert.ErrorIs(t, err, format.ErrRecord, "%d bytes", n)
	}
	_, err := checkpoint.Decode(append(data, 0))
	assert.ErrorIs(t, err, format.ErrRecord)
}

func TestRestartHoldsWhatItsOldestUnitNeeds(t *testing.T) {
	assert.EqualValues(t, 6000, busy.Hold(), "the shunt, and not the unit's first record")
	assert.EqualValues(t, 50, (&checkpoint.Record{From: 50}).Hold())
	assert.EqualValues(t, 50, (&checkpoint.Record{From: 50, Units: busy.Units}).Hold())
}

func FuzzDecode(f *testing.F) {
	f.Add(busy.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		record, err := checkpoint.Decode(data)
		if err != nil {
			require.ErrorIs(t, err, format.ErrRecord)
			return
		}
		again, err := checkpoint.Decode(record.Encode())
		require.NoError(t, err)
		assert.Equal(t, record, again)
	})
}
