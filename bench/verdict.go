package main

import (
	"cmp"
	"fmt"
)

// A verdict is a figure and, if it has a target, whether it meets it.
type verdict struct {
	What    string  `json:"what"`
	Value   float64 `json:"value"`
	Unit    string  `json:"unit"`
	Target  string  `json:"target,omitempty"`
	Outcome outcome `json:"outcome"`
	// Ceiling is the figure that the bare contender, or else the device, has in reclog's place.
	Ceiling float64 `json:"ceiling,omitempty"`
}

type outcome string

const (
	met      outcome = "met"
	missed   outcome = "missed"
	beyond   outcome = "missed, by the ceiling too"
	reported outcome = "reported"
)

func figure(what string, value float64, unit string) verdict {
	return verdict{What: what, Value: value, Unit: unit, Outcome: reported}
}

// against is the figure of reclog's rate in a cell over another contender's.
func against(c cellResult, e *entry) verdict {
	v := figure(fmt.Sprintf("%s against %s", c.cell, e.Name), e.Ratio.Median, "x")
	if best := cmp.Or(c.met(bareName), c.device()); best != nil && best.Name != e.Name {
		ours, _, _, _ := best.columns()
		theirs, _, _, _ := e.columns()
		v.Ceiling = pairedRatio(ours, theirs).Median
	}
	return v
}

// p99Against is against, for the p99 of the latencies.
func p99Against(c cellResult, e *entry) verdict {
	return figure(fmt.Sprintf("%s p99 against %s", c.cell, e.Name), e.P99Ratio.Median, "x")
}

func (v verdict) atLeast(limit float64) verdict {
	return v.judged("at least", limit, func(x float64) bool { return x >= limit })
}

func (v verdict) atMost(limit float64) verdict {
	return v.judged("at most", limit, func(x float64) bool { return x <= limit })
}

func (v verdict) over(limit float64) verdict {
	return v.judged("over", limit, func(x float64) bool { return x > limit })
}

func (v verdict) under(limit float64) verdict {
	return v.judged("under", limit, func(x float64) bool { return x < limit })
}

func (v verdict) judged(relation string, limit float64, meets func(float64) bool) verdict {
	v.Target, v.Outcome = fmt.Sprintf("%s %g%s", relation, limit, v.suffix()), missed
	if meets(v.Value) {
		v.Outcome = met
	} else if v.Ceiling != 0 && !meets(v.Ceiling) {
		v.Outcome = beyond
	}
	return v
}

// either joins two verdicts of which one must be met: it returns the one that is, or else the first.
func either(a, b verdict) verdict {
	if a.Outcome != met && b.Outcome == met {
		a, b = b, a
	}
	a.Target += fmt.Sprintf(", or %s for %s (%s)", b.Target, b.What, b.valueString())
	return a
}

func (v verdict) valueString() string { return fmt.Sprintf("%.2f%s", v.Value, v.suffix()) }

func (v verdict) suffix() string {
	if v.Unit == "x" {
		return v.Unit
	}
	return " " + v.Unit
}

// eachAgainstPeer makes a suite's judge of a function that is given each cell's figure against the best peer.
func eachAgainstPeer(judge func(verdict) verdict) func([]cellResult) []verdict {
	return func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			if peer := c.bestPeer(); peer != nil {
				verdicts = append(verdicts, judge(against(c, peer)))
			}
		}
		return verdicts
	}
}

// eachAgainst makes a suite's judge of the least ratio to each of some peers.
func eachAgainst(limits map[string]float64) func([]cellResult) []verdict {
	return func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			for _, e := range c.Entries {
				if limit, ok := limits[e.Name]; ok && e.Ratio != nil {
					verdicts = append(verdicts, against(c, &e).atLeast(limit))
				}
			}
		}
		return verdicts
	}
}

// judgeMean wants twice the best peer's rate over several cells.
func judgeMean(cells []verdict) []verdict {
	if len(cells) < 2 {
		return nil
	}
	var ratios, ceilings []float64
	for _, v := range cells {
		ratios, ceilings = append(ratios, v.Value), append(ceilings, v.Ceiling)
	}
	mean := figure(fmt.Sprintf("geometric mean of %d cells", len(cells)), geometricMean(ratios), "x")
	mean.Ceiling = geometricMean(ceilings)
	return []verdict{mean.atLeast(2)}
}
