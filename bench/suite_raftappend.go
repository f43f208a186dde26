package main

import (
	"context"
	"errors"
	"time"
)

// In these cells the writers are the entries of a batch, which raft gathers and stores from one goroutine.

var raftAppendSuite = suite{
	name:       "raft-append",
	title:      "StoreLogs of large batches, with head truncations",
	cells:      []cell{{16, kib, 0}, {64, kib, 0}, {256, kib, 0}, {16, 4 * kib, 0}, {64, 4 * kib, 0}, {16, 16 * kib, 0}, {64, 16 * kib, 0}},
	takes:      largeBatch,
	contenders: append(raftContenders(wholeSuite, openRaftAppends), deviceCommits(1)),
	judge:      eachAgainstPeer(func(v verdict) verdict { return v.atLeast(2) }),
}

var raftSmallSuite = suite{
	name:       "raft-small",
	title:      "StoreLogs of single or small entries, with head truncations",
	cells:      []cell{{1, 128, 0}, {1, kib, 0}, {1, 4 * kib, 0}, {1, 16 * kib, 0}, {16, 128, 0}, {64, 128, 0}, {256, 128, 0}},
	takes:      func(c cell) bool { return c.Pause == 0 && !largeBatch(c) },
	contenders: raftContenders(wholeSuite, openRaftAppends),
	judge:      eachAgainstPeer(func(v verdict) verdict { return v.atLeast(1) }),
}

func largeBatch(c cell) bool { return c.Writers >= 16 && c.Bytes >= kib && c.Pause == 0 }

// Raft's defaults: a snapshot is due after so many entries, and leaves so many behind it.
const (
	snapshotThreshold = 8192
	trailingLogs      = 10240
)

func openRaftAppends(ctx context.Context, s site, _ cell, kind raftKind) (engine, error) {
	l, err := s.openRaftLog(ctx, kind, 0, kib)
	if err != nil {
		return nil, err
	}
	compact := func(context.Context) error { return l.compact(s.scaled(trailingLogs), s.scaled(snapshotThreshold)) }
	// A lap of the ring has every store reusing what space it can.
	for left := s.ringBytes(); left > 0; left -= mib {
		if err := errors.Join(ctx.Err(), l.append(mib/(4*kib), 4*kib), compact(ctx)); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	s.turn /= 2
	return newEngine(l, func(ctx context.Context, c cell) (sample, error) {
		began := time.Now()
		got, err := tending(ctx, compact, func(ctx context.Context) (sample, error) {
			return s.measureCommits(ctx, cell{1, c.Bytes, 0}, func(int, []byte) error { return l.append(c.Writers, c.Bytes) })
		})
		appending := time.Since(began)
		err = errors.Join(err, l.settle(ctx))
		got.Rate *= float64(appending) / float64(time.Since(began)) // the wait counts
		return got.times(float64(c.Writers)), err
	}), l.settle(ctx)
}
