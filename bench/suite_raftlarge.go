package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var raftLargeSuite = suite{
	name:       "raft-large",
	title:      "memory and the time to reopen, with a long raft log",
	contenders: []contender{{name: reclogName}},
	examine:    examineLongRaftLog,
}

func examineLongRaftLog(ctx context.Context, s site) ([]verdict, error) {
	const size, stride = 32, 5000
	entries := s.scaled(10_000_000)
	heap := watchHeap()
	l, err := s.openRaftLog(ctx, raftReclog, entries, size)
	if err != nil {
		return nil, err
	}
	written := heap.look()
	if err := errors.Join(l.Close(), dropCache(s.path)); err != nil {
		return nil, err
	}
	start := time.Now()
	if l.raftStore, err = raftReclog.open(s); err != nil {
		return nil, err
	}
	defer l.Close()
	reopen := time.Since(start)
	for index := entries; index > 0; index -= stride {
		if err := errors.Join(ctx.Err(), l.read(index, size)); err != nil {
			return nil, err
		}
	}
	return []verdict{
		figure(fmt.Sprintf("memory, having written %d entries", entries), written/float64(entries), "bytes an entry").under(16),
		figure("memory, having read from every part", heap.look()/float64(entries), "bytes an entry").under(16),
		figure("reopen", reopen.Seconds()*1e3, "ms").under(1000),
	}, nil
}
