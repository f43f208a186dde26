package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/reclog/shunt"
)

var hugeUnitSuite = suite{
	name:       "huge-unit",
	title:      "memory, shunt, rollback and restart with a unit of 10 million changes",
	contenders: []contender{{name: reclogName}},
	examine:    examineHugeUnit,
}

// unitCosts are the rates at which a unit is handled, and the most that the log adds to the live heap meanwhile.
type unitCosts struct {
	shunt, rollback, restart sample
	heapBytes                float64
}

// examineHugeUnit takes a cost to be linear if a change costs at most half as much again in a unit ten times the size.
func examineHugeUnit(ctx context.Context, s site) ([]verdict, error) {
	changes := s.scaled(10_000_000)
	small, err := s.unitCosts(ctx, changes/10)
	if err != nil {
		return nil, err
	}
	huge, err := s.unitCosts(ctx, changes)
	if err != nil {
		return nil, err
	}
	size := fmt.Sprintf(", %s changes", humanize.Comma(int64(changes)))
	verdicts := []verdict{figure("memory"+size, huge.heapBytes/mib, "MiB").under(64)}
	linear := func(what string, small, huge sample) {
		verdicts = append(verdicts, figure(what+size, 1e9/huge.Rate, "ns a change"),
			figure(what+", time a change against a tenth the size", small.Rate/huge.Rate, "x").atMost(1.5))
	}
	linear("shunt", small.shunt, huge.shunt)
	linear("rollback", small.rollback, huge.rollback)
	linear("restart", small.restart, huge.restart)
	return verdicts, nil
}

func (s site) unitCosts(ctx context.Context, changes int) (costs unitCosts, _ error) {
	heap := watchHeap()
	l, err := openTable(s.defaultOptions(), s.openRing)
	if err != nil {
		return costs, err
	}
	costs.restart, err = heap.during(ctx, 100*time.Millisecond, func(ctx context.Context) (_ sample, err error) {
		const size = 2 * keyBytes
		u := l.Begin()
		if err = l.change(ctx, u, 0, changes, size); err == nil {
			costs.shunt, err = l.nextShunt(ctx, changes)
		}
		if err == nil {
			costs.rollback, err = measureBulk(changes, u.Rollback)
		}
		if err == nil {
			err = l.change(ctx, l.Begin(), 0, changes, size)
		}
		if err == nil { // so that units of either size are read from a shunt's copies, with nothing to redo
			_, err = l.nextShunt(ctx, changes)
		}
		if err != nil {
			return sample{}, err
		}
		return l.restart(ctx, changes)
	})
	costs.heapBytes = heap.most
	return costs, errors.Join(err, l.Close(), os.RemoveAll(s.path))
}

// nextShunt takes checkpoints until one shunts the open unit, and times that one.
func (l *tableLog) nextShunt(ctx context.Context, changes int) (sample, error) {
	if err := l.Checkpoint(ctx); err != nil { // any that is under way must not be timed
		return sample{}, err
	}
	before := l.Stats().Shunts
	for range shunt.Every {
		got, err := measureBulk(changes, func() error { return l.Checkpoint(ctx) })
		if err != nil || l.Stats().Shunts > before {
			return got, err
		}
	}
	return sample{}, errors.New("the unit was not shunted")
}
