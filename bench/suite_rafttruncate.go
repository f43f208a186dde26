package main

import (
	"context"
	"os"
	"sync/atomic"
	"time"
)

var raftTruncateSuite = suite{
	name:       "raft-truncate",
	title:      "the worst StoreLogs of 16x1KiB, during head truncations and between them",
	contenders: []contender{{name: reclogName}},
	examine: func(ctx context.Context, s site) (verdicts []verdict, err error) {
		for _, kind := range raftKinds {
			during, between, err := s.worstAppends(ctx, kind)
			if err != nil {
				return nil, err
			}
			worst := figure(kind.name+", during", during.Seconds()*1e3, "ms")
			if kind.name == reclogName {
				worst = worst.under(10)
			}
			verdicts = append(verdicts, worst, figure(kind.name+", between", between.Seconds()*1e3, "ms"))
		}
		return verdicts, nil
	},
}

// worstAppends appends without a pause, while truncations each delete half a data set.
func (s site) worstAppends(ctx context.Context, kind raftKind) (during, between time.Duration, err error) {
	const truncations = 6
	if s.path, err = os.MkdirTemp(s.path, kind.name); err != nil {
		return 0, 0, err
	}
	step := s.dataSetBytes / 2 / kib
	l, err := s.openRaftLog(ctx, kind, truncations*step+1, kib)
	if err != nil {
		return 0, 0, err
	}
	defer l.Close()
	var edges atomic.Int64 // a truncation's start and its end each count, so this is odd during one
	truncate := func(context.Context) error {
		done := int(edges.Load() / 2)
		if done == truncations {
			return nil
		}
		edges.Add(1)
		defer edges.Add(1)
		return l.DeleteRange(uint64(done*step+1), uint64((done+1)*step))
	}
	_, err = tending(ctx, truncate, func(ctx context.Context) (sample, error) {
		for ctx.Err() == nil && edges.Load() < 2*truncations {
			before, start := edges.Load(), time.Now()
			if err := l.append(16, kib); err != nil {
				return sample{}, err
			} else if took := time.Since(start); before%2 == 1 || edges.Load() != before {
				during = max(during, took)
			} else {
				between = max(between, took)
			}
		}
		return sample{}, ctx.Err()
	})
	return during, between, err
}
