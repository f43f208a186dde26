package store

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStampsThatShareASlotAreAllFound(t *testing.T) {
	var s stamps
	model, random := map[uint64]*holder{}, rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		stamp := random.Uint64N(3) + random.Uint64N(4)*uint64(len(s.recent))
		h := model[stamp]
		if require.Same(t, h, s.find(stamp)); h == nil {
			model[stamp] = &holder{stamp: stamp}
			s.add(model[stamp])
		} else {
			delete(model, stamp)
			s.remove(h)
		}
		require.ElementsMatch(t, slices.Collect(maps.Values(model)), slices.Collect(s.all))
	}
}
