package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
)

var storeLargeSuite = suite{
	name:       "store-large",
	title:      "memory, random reads and random sets, with a table ten times the buffer pool",
	contenders: []contender{{name: reclogName}},
	examine:    examineLargeTable,
}

var storeDeepSuite = suite{
	name:       "store-deep",
	title:      "memory and rates with a queue 10 million deep",
	contenders: []contender{{name: reclogName}},
	examine:    examineDeepQueue,
}

var storeHugeSuite = suite{
	name:       "store-huge",
	title:      "memory with one transaction of 2 GiB",
	contenders: []contender{{name: reclogName}},
	examine:    examineHugeTransaction,
}

func examineLargeTable(ctx context.Context, s site) (verdicts []verdict, _ error) {
	rows := 10 * s.poolBytes() / kib
	s.turn *= 5 // long enough for evictions and compactions to count
	var reads, sets [2]sample
	for i, p := range products[:2] {
		memory, err := s.watchMemory(ctx, p.open, func(ctx context.Context, db database) (err error) {
			if err = errors.Join(s.load(ctx, db, rows, loadGroup, kib, txn.set), db.settle()); err == nil {
				reads[i], err = readRows(ctx, s, cell{8, kib, 0}, db, rows)
			}
			if err == nil {
				sets[i], err = setRows(ctx, s, cell{64, kib, 0}, db, rows)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		if p.name == reclogName {
			verdicts = append(verdicts, memory)
		}
	}
	beside := func(what string, got [2]sample) {
		verdicts = append(verdicts, figure(what, got[0].Rate/1e3, "k/s"),
			figure(what+" against "+pebbleName, got[0].Rate/got[1].Rate, "x"))
	}
	beside("8x1KiB random reads", reads)
	beside("64x1KiB random sets", sets)
	return verdicts, nil
}

func examineDeepQueue(ctx context.Context, s site) ([]verdict, error) {
	const size = 32
	depth := s.scaled(10_000_000)
	var verdicts []verdict
	memory, err := s.watchMemory(ctx, products[0].open, func(ctx context.Context, deep database) (err error) {
		shallow := *deep.(*storeDB)
		if shallow.queue, err = shallow.Queue(ctx, "shallow"); err != nil {
			return err
		}
		if err := errors.Join(s.load(ctx, deep, depth, loadGroup, size, addMessage), deep.settle()); err != nil {
			return err
		}
		for _, c := range []cell{{1, size, 0}, {64, size, 0}} {
			rates, err := s.takeTurns(ctx, passMessages, c, 0, deep, &shallow)
			if err != nil {
				return err
			}
			what := fmt.Sprintf("%s at a depth of %s against a shallow queue", c, humanize.Comma(int64(depth)))
			verdicts = append(verdicts, figure(what, pairedRatio(rates[0], rates[1]).Median, "x").atLeast(0.8))
		}
		return nil
	})
	return append(verdicts, memory), err
}

func examineHugeTransaction(ctx context.Context, s site) ([]verdict, error) {
	rows := 32 * (s.dataSetBytes / kib)
	var got sample
	memory, err := s.watchMemory(ctx, products[0].open, func(ctx context.Context, db database) (err error) {
		got, err = measureBulk(rows, func() error { return s.load(ctx, db, rows, rows, kib, txn.set) })
		return err
	})
	return []verdict{memory, figure(humanize.Comma(int64(rows))+" sets of 1KiB and their commit", got.Rate*kib/1e6, "MB/s")}, err
}

// watchMemory runs work on a new database, which it then deletes, and judges the most that this adds to the live heap.
func (s site) watchMemory(ctx context.Context, open func(context.Context, site) (database, error),
	work func(context.Context, database) error,
) (verdict, error) {
	heap := watchHeap()
	db, err := open(ctx, s)
	if err != nil {
		return verdict{}, err
	}
	_, err = heap.during(ctx, 250*time.Millisecond, func(ctx context.Context) (sample, error) { return sample{}, work(ctx, db) })
	what := "memory, with a pool of " + sizeString(s.poolBytes())
	return figure(what, heap.most/mib, "MiB").atMost(float64(s.poolBytes()/mib + 64)),
		errors.Join(err, db.Close(), os.RemoveAll(s.path))
}
