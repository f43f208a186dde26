package main

import (
	"slices"
	"time"
)

var commitSuite = suite{
	name:  "commit",
	title: "durable commits from many writers",
	cells: []cell{
		{8, 128, 0}, {64, 128, 0}, {512, 128, 0}, {64, kib, 0}, {64, 4 * kib, 0}, {16, 64 * kib, 0},
		// Odd shapes and writers who pause keep the log from being tuned to the round ones.
		{11, 3000, 0}, {24, 700, 0}, {150, 300, 0}, {40, 18 * kib, 0},
		{16, kib, 200 * time.Microsecond}, {200, 128, time.Millisecond},
	},
	takes:      func(c cell) bool { return !lone(c) },
	contenders: append(slices.Clip(committers), bareCommits(1, 1)),
	judge:      judgeCommits,
}

func judgeCommits(cells []cellResult) (verdicts []verdict) {
	var ratios []verdict
	for _, c := range cells {
		peer := c.bestPeer()
		switch {
		case peer == nil:
		case c.Pause > 0 || c.Writers < 8 || c.Writers > 512 || c.Bytes < 128 || c.Bytes > 64*kib:
			verdicts = append(verdicts, against(c, peer).over(1))
		default:
			ratios = append(ratios, against(c, peer))
			verdicts = append(verdicts, against(c, peer).atLeast(1.4))
			if peer.P99Ratio != nil {
				verdicts = append(verdicts, p99Against(c, peer).atMost(1))
			}
		}
	}
	return append(verdicts, judgeMean(ratios)...)
}
