package main

import (
	"math"
	"slices"
	"time"
)

// percentile returns the least of the sorted values that p percent of them do not exceed.
func percentile(sorted []time.Duration, p int) time.Duration {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[(len(sorted)*p+99)/100-1]
}

func median(values []float64) float64 {
	v := slices.Sorted(slices.Values(values))
	return (v[(len(v)-1)/2] + v[len(v)/2]) / 2
}

func geometricMean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}

// An entry is one contender's results in one cell.
type entry struct {
	Name   string   `json:"name"`
	Median sample   `json:"median"`
	Rounds []sample `json:"rounds"`
	// Ratio and P99Ratio are reclog's figure over this contender's. They are absent for reclog, and without it.
	Ratio    *ratio `json:"rate_ratio,omitempty"`
	P99Ratio *ratio `json:"p99_ratio,omitempty"`
}

// A ratio sums up the quotients of two contenders' figures, taken round by round so that drift cancels.
type ratio struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

func pairedRatio(ours, theirs []float64) *ratio {
	if slices.Contains(theirs, 0) {
		return nil
	}
	quotients := make([]float64, len(ours))
	for i := range ours {
		quotients[i] = ours[i] / theirs[i]
	}
	return &ratio{median(quotients), slices.Min(quotients), slices.Max(quotients)}
}

// columns returns each figure's values, round by round.
func (e entry) columns() (rate, p50, p99, cpu []float64) {
	for _, s := range e.Rounds {
		rate, p50, p99, cpu = append(rate, s.Rate), append(p50, s.P50), append(p99, s.P99), append(cpu, s.CPU)
	}
	return rate, p50, p99, cpu
}

// A cellResult is every contender's results in one cell.
type cellResult struct {
	cell
	Entries []entry `json:"contenders"`
}

func summarize(c cell, entries []entry) cellResult {
	us := slices.IndexFunc(entries, func(e entry) bool { return e.Name == reclogName })
	for i := range entries {
		e := &entries[i]
		rate, p50, p99, cpu := e.columns()
		e.Median = sample{median(rate), median(p50), median(p99), median(cpu)}
		if us >= 0 && i != us {
			ourRate, _, ourP99, _ := entries[us].columns()
			e.Ratio, e.P99Ratio = pairedRatio(ourRate, rate), pairedRatio(ourP99, p99)
		}
	}
	return cellResult{c, entries}
}

// bestPeer returns the peer against which reclog does worst, or nil if it met none.
func (c cellResult) bestPeer() *entry {
	var best *entry
	for _, e := range c.Entries {
		if e.Ratio != nil && e.Name != deviceName && e.Name != bareName && (best == nil || e.Ratio.Median < best.Ratio.Median) {
			best = &e
		}
	}
	return best
}

// met returns a contender's entry, or nil if reclog did not meet it.
func (c cellResult) met(name string) *entry {
	for _, e := range c.Entries {
		if e.Ratio != nil && e.Name == name {
			return &e
		}
	}
	return nil
}

func (c cellResult) device() *entry { return c.met(deviceName) }
