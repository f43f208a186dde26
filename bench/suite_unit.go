package main

import (
	"cmp"
	"context"
	"fmt"

	"example.com/reclog/logmgr"
)

var unitSuite = suite{
	name:       "unit",
	title:      "units of one change and their commits, against plain Write",
	cells:      []cell{{1, 128, 0}, {64, 128, 0}},
	takes:      anyCell,
	contenders: []contender{{name: reclogName, open: openUnits}, {name: "reclog-write", open: reclogCommits.open}, {name: bareName, open: openBareUnits}},
	judge:      eachAgainstPeer(func(v verdict) verdict { return v.atLeast(0.85) }),
	examine:    examineForces,
}

func openUnits(ctx context.Context, s site, _ cell) (engine, error) {
	l, err := s.openLappedTable(ctx, s.logOptions())
	if err != nil {
		return nil, err
	}
	return newEngine(l, func(ctx context.Context, c cell) (sample, error) {
		return l.working(ctx, func(ctx context.Context) (sample, error) {
			return s.measureCommits(ctx, c, l.unitCommit(ctx))
		})
	}), nil
}

// openBareUnits adds to a plain Write only the resource's own work.
func openBareUnits(ctx context.Context, s site, _ cell) (engine, error) {
	r, err := s.openLappedRing(ctx, s.logOptions())
	var mu logmgr.Mutex
	t := new(table)
	return newEngine(r, func(ctx context.Context, c cell) (sample, error) {
		return r.working(ctx, func(ctx context.Context) (sample, error) {
			return s.measureCommits(ctx, c, func(_ int, data []byte) error {
				mu.Lock()
				failure := t.Apply(data)
				mu.Unlock()
				_, err := r.Write(ctx, data)
				return cmp.Or(failure, err)
			})
		})
	}), err
}

// examineForces counts over too few units to fill a data set, whose checkpoint would force as well.
func examineForces(ctx context.Context, s site) ([]verdict, error) {
	const units, size = 100, 128
	l, err := openTable(s.logOptions(), s.openRing)
	if err != nil {
		return nil, err
	}
	before, commit := l.Stats(), l.unitCommit(ctx)
	if err := s.feed(units, size, func(data []byte) error { return commit(0, data) }); err != nil {
		return nil, l.closeOn(err)
	}
	after := l.Stats()
	each := func(what string, count uint64) verdict {
		return figure(fmt.Sprintf("%s, 1x%d", what, size), float64(count)/units, "a unit").atMost(1)
	}
	return []verdict{each("forces", after.Forces-before.Forces), each("writes", after.Writes-before.Writes)}, l.Close()
}
