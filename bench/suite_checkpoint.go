package main

import (
	"context"
	"errors"
)

var checkpointSuite = suite{
	name:  "checkpoint",
	title: "commits during checkpoints and shunts, against commits without",
	cells: []cell{{1, 128, 0}, {64, 128, 0}},
	takes: anyCell,
	contenders: []contender{
		besideLongUnit(reclogName, commitsInCheckpoints),
		besideLongUnit("reclog-quiet", func(ctx context.Context, l *tableLog, c cell) (sample, error) {
			return l.site.measureCommits(ctx, c, l.unitCommit(ctx))
		}),
	},
	judge: func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			if peer := c.bestPeer(); peer != nil && peer.P99Ratio != nil {
				verdicts = append(verdicts, p99Against(c, peer).atMost(2))
			}
		}
		return verdicts
	},
}

// besideLongUnit takes its turns on a log in which a long unit is open.
func besideLongUnit(name string, turn func(context.Context, *tableLog, cell) (sample, error)) contender {
	return contender{name: name, open: func(ctx context.Context, s site, _ cell) (engine, error) {
		opts := s.logOptions()
		opts.LogLoad = logLoadMax
		l, err := s.openLappedTable(ctx, opts)
		if err != nil {
			return nil, err
		}
		return newEngine(l, func(ctx context.Context, c cell) (sample, error) {
			got, err := turn(ctx, l, c)
			return got, errors.Join(err, l.Checkpoint(ctx))
		}), l.closeOn(l.change(ctx, l.Begin(), 0, s.longUnitChanges(), 128))
	}}
}

// commitsInCheckpoints runs checkpoints back to back, so that every commit is during one. The turn lasts at
// least until one has shunted.
func commitsInCheckpoints(ctx context.Context, l *tableLog, c cell) (sample, error) {
	before := l.Stats().Shunts
	return l.site.measureCommitsBeside(ctx, c, l.unitCommit(ctx), func() (bool, error) {
		err := l.Checkpoint(ctx)
		return l.Stats().Shunts > before, err
	})
}
