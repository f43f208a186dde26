package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommitsOfKnownLengthAreMeasuredExactly(t *testing.T) {
	s := testSite(t)
	s.turn = time.Second
	synctest.Test(t, func(t *testing.T) {
		got, err := s.measureCommits(t.Context(), cell{Writers: 2, Bytes: 8}, func(writer int, _ []byte) error {
			time.Sleep([]time.Duration{time.Millisecond, 10 * time.Millisecond}[writer])
			return nil
		})
		require.NoError(t, err)
		assert.Equal(t, sample{Rate: 1100, P50: 1e6, P99: 10e6, CPU: got.CPU}, got)
	})
}

func TestAverages(t *testing.T) {
	assert.InDelta(t, 2, median([]float64{9, 1, 2}), 0)
	assert.InDelta(t, 3, median([]float64{9, 1, 2, 4}), 0)
	assert.InDelta(t, 4, geometricMean([]float64{2, 8}), 1e-9)
	assert.EqualValues(t, 2, percentile([]time.Duration{1, 2, 3, 4}, 50))
	assert.EqualValues(t, 4, percentile([]time.Duration{1, 2, 3, 4}, 99))
}

func rates(name string, p99 float64, rates ...float64) entry {
	e := entry{Name: name}
	for _, rate := range rates {
		e.Rounds = append(e.Rounds, sample{Rate: rate, P99: p99})
	}
	return e
}

func TestRatiosArePairedByRound(t *testing.T) {
	c := summarize(cell{}, []entry{
		rates(reclogName, 1, 10, 40, 90), rates("slow", 1, 1, 1, 1), rates("fast", 1, 5, 40, 30), rates(deviceName, 1, 99, 99, 99),
	})
	assert.Equal(t, "fast", c.bestPeer().Name)
	assert.Equal(t, &ratio{Median: 2, Min: 1, Max: 3}, c.bestPeer().Ratio)
}

func TestCommitTargets(t *testing.T) {
	result := func(c cell, rate, p99 float64) cellResult {
		return summarize(c, []entry{rates(reclogName, p99, rate), rates("peer", 1, 1)})
	}
	var got []outcome
	for _, v := range judgeCommits([]cellResult{
		result(cell{8, 128, 0}, 1.39, 1), result(cell{64, 128, 0}, 3, 1.01), result(cell{64, 128, time.Millisecond}, 1.01, 1),
	}) {
		got = append(got, v.Outcome)
	}
	assert.Equal(t, []outcome{missed, met, met, missed, met, met}, got)
}

func TestEitherTargetWillDo(t *testing.T) {
	good, bad := figure("a", 2, "x").atLeast(1), figure("b", 2, "x").atLeast(3)
	assert.Equal(t, met, either(bad, good).Outcome)
	assert.Equal(t, met, either(good, bad).Outcome)
	assert.Equal(t, missed, either(bad, bad).Outcome)
}

func TestRecordsDoNotRecur(t *testing.T) {
	const size = 4 * kib
	n, seen := newNoise(mib), map[string]bool{}
	for _, c := range n.cursors(4) {
		for range mib / size / 4 {
			seen[string(c.next(size))] = true
		}
	}
	assert.Len(t, seen, mib/size)
}

func TestAMissIsMarkedIfTheCeilingMissesToo(t *testing.T) {
	judge := func(ceiling float64) verdict {
		c := summarize(cell{1, 128, 0}, []entry{rates(reclogName, 1, 15, 15, 15), rates("peer", 1, 10, 10, 10), rates(bareName, 1, ceiling, ceiling, ceiling)})
		return against(c, c.bestPeer()).atLeast(2)
	}
	assert.Equal(t, verdict{"1x128 against peer", 1.5, "x", "at least 2x", beyond, 1.8}, judge(18))
	assert.Equal(t, missed, judge(30).Outcome)
}
