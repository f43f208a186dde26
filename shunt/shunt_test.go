package shunt_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/format"
	"example.com/reclog/internal/unit"
	"example.com/reclog/shunt"
)

func TestUnitIsDueAtEveryThirdCheckpoint(t *testing.T) {
	for status, want := range map[unit.Status][]int{unit.InFlight: {3, 6, 9}, unit.InDoubt: {3, 6, 9}, unit.InBackout: nil} {
		u := unit.State{URID: 40, Status: status}
		var got []int
		for n := 1; n <= 10; n++ {
			if u.Checkpoints++; shunt.Due(&u, 0) {
				got = append(got, n)
				u.Shunted(100, unit.Shunt{})
			}
		}
		assert.Equal(t, want, got, "status %d", status)
	}
}

func TestUnitThatCrowdsTheRingIsDueEarly(t *testing.T) {
	u := unit.State{URID: 40, Checkpoints: 1}
	assert.False(t, shunt.Due(&u, 40))
	assert.True(t, shunt.Due(&u, 41))
	u.Shunted(200, unit.Shunt{Began: 100})
	assert.False(t, shunt.Due(&u, 41))
}

func unpack(data []byte) (ops []shunt.Op, _ error) {
	for op, err := range shunt.Unpack(data) {
		if err != nil {
			return ops, err
		}
		ops = append(ops, op)
	}
	return ops, nil
}

func TestStackUnpacksAsPackedAndFitsItsCost(t *testing.T) {
	const recordHeaderBytes = 22
	rng := rand.New(rand.NewPCG(1, 2))
	var (
		packer         shunt.Packer
		u              unit.State
		want, got      []shunt.Op
		spent, records int64
	)
	for depth := 500; depth > 0; depth-- {
		op := shunt.Op{Depth: depth, RM: format.RM(2 + rng.IntN(250)), Bytes: bytes.Repeat([]byte{byte(depth)}, 1+rng.IntN(1<<rng.IntN(17)))}
		want, u.Cost = append(want, op), u.Cost+unit.OpCost(op.Bytes)
		if packer.Add(op) || depth == 1 {
			data, cost := packer.Take()
			assert.LessOrEqual(t, unit.Spread(recordHeaderBytes+len(data)), cost)
			ops, err := unpack(bytes.Clone(data))
			require.NoError(t, err)
			got, spent, records = append(got, ops...), spent+cost, records+1
		}
	}
	assert.Equal(t, want, got)
	assert.Equal(t, shunt.Cost(&u), spent+shunt.Overhead)
	assert.Greater(t, records, int64(10))
}

var malformed = map[string][]byte{
	"no length":           {1, 2},
	"short operation":     {1, 2, 3, 'a'},
	"depth 0":             {0, 2, 1, 'a'},
	"below the stack":     {1, 2, 1, 'a', 2, 1, 'b'},
	"depth cut short":     {0x80, 0x80},
	"length over 63 bits": {1, 2, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1},
}

func TestMalformedRecordIsRefused(t *testing.T) {
	for name, data := range malformed {
		_, err := unpack(data)
		assert.ErrorIs(t, err, format.ErrRecord, name)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add([]byte{2, 2, 1, 'a', 3, 2, 'b', 'c'})
	for _, data := range malformed {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		ops, _ := unpack(data)
		var packer shunt.Packer
		for _, op := range ops {
			require.Positive(t, op.Depth)
			packer.Add(op)
		}
		packed, _ := packer.Take()
		again, err := unpack(packed)
		require.NoError(t, err)
		assert.Equal(t, ops, again)
	})
}
