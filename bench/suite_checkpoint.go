package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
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
				verdicts = append(verdicts, figure(fmt.Sprintf("%s p99 against %s", c.cell, peer.Name), peer.P99Ratio.Median, "x").atMost(2))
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
	var enough, stop atomic.Bool
	failed := make(chan error)
	go func() {
		var err error
		for before := l.Stats().Shunts; err == nil && !stop.Load(); {
			err = l.Checkpoint(ctx)
			enough.Store(err != nil || l.Stats().Shunts > before)
		}
		failed <- err
	}()
	got, err := l.site.measureCommitsWhile(ctx, c, l.unitCommit(ctx), 1, func(counted time.Duration) bool {
		return counted < l.site.turn || !enough.Load()
	})
	stop.Store(true)
	return got, errors.Join(err, <-failed)
}
