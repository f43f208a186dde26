package rba_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/rba"
)

func TestUrgencyRisesOneByteBeyondEachPoint(t *testing.T) {
	for _, c := range []struct {
		width                       rba.Width
		warning, half, sevenEighths rba.RBA
	}{
		{rba.Width6, 0xF000_0000_0000, 0xF7FC_0000_0000, 0xFDF9_0000_0000},
		{rba.Width8, 0xFFFF_8000_0000_0000, 0xFFFF_BFE0_0000_0000, 0xFFFF_EFC8_0000_0000},
	} {
		require.Equal(t, c.warning, c.width.Warning())
		for end, want := range map[rba.RBA]rba.Urgency{
			0:                  rba.Ample,
			c.warning:          rba.Ample,
			c.warning + 1:      rba.PlanReset,
			c.half:             rba.PlanReset,
			c.half + 1:         rba.ResetNow,
			c.sevenEighths:     rba.ResetNow,
			c.sevenEighths + 1: rba.StopAndReset,
			c.width.Stop():     rba.StopAndReset,
			math.MaxUint64:     rba.StopAndReset,
		} {
			require.Equal(t, want, c.width.Urgency(end), "width %d at %v", c.width, end)
		}
	}
}

func TestWideningALogThatHasStoppedEndsItsWarnings(t *testing.T) {
	require.Equal(t, rba.Ample, rba.Width8.Urgency(rba.Width6.Stop()))
}
