package main

import (
	"context"
	"path/filepath"
)

var dualSuite = suite{
	name:  "dual",
	title: "durable commits to two copies, against two parallel bare writes",
	cells: []cell{{1, 128, 0}, {1, 64 * kib, 0}, {64, 128, 0}, {64, 4 * kib, 0}},
	takes: anyCell,
	contenders: []contender{
		{name: reclogName, open: func(ctx context.Context, s site, _ cell) (engine, error) {
			opts := s.logOptions()
			opts.MirrorDir = filepath.Join(s.path, "mirror")
			return committing(s.openLappedRing(ctx, opts))
		}},
		deviceCommits(2), bareCommits(1, 2),
	},
	judge: func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			switch device := c.device(); {
			case device == nil:
			case lone(c.cell):
				verdicts = append(verdicts, against(c, device).atLeast(0.9))
			default: // here the gap to the device is the cost of grouping as well as of the second copy
				verdicts = append(verdicts, against(c, device))
			}
		}
		return verdicts
	},
}
