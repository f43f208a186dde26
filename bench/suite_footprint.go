package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"example.com/reclog/logmgr"
)

var footprintSuite = suite{
	name:       "footprint",
	title:      "allocations, memory, and the time to create and to reopen a log",
	contenders: []contender{{name: reclogName}},
	examine:    examineFootprint,
}

func examineFootprint(ctx context.Context, s site) ([]verdict, error) {
	verdicts, err := s.allocations(ctx)
	if err != nil {
		return nil, err
	}
	usual, long := s.logOptions(), s.logOptions()
	long.DataSets, long.DataSetSize = 310, usual.DataSetSize/16 // at full size it would reserve 19 GiB
	for _, opts := range []logmgr.Options{usual, long} {
		shape := fmt.Sprintf(", %d data sets of %s", opts.DataSets, sizeString(int(opts.DataSetSize)))
		bytes, err := s.memory(ctx, opts)
		if err != nil {
			return nil, err
		}
		createMs, reopenMs, err := s.openTimes(ctx, opts)
		if err != nil {
			return nil, err
		}
		create, reopen := figure("create"+shape, createMs, "ms"), figure("reopen"+shape, reopenMs, "ms")
		if opts.DataSets == usual.DataSets {
			create, reopen = create.under(50), reopen.under(10)
		}
		verdicts = append(verdicts, figure("memory"+shape, bytes/mib, "MiB").under(32), create, reopen)
	}
	return verdicts, nil
}

// withRing runs f on a new log, which it then deletes.
func (s site) withRing(opts logmgr.Options, f func(*ring) error) error {
	r, err := s.openRing(opts)
	if err != nil {
		return err
	}
	return errors.Join(f(r), r.Close(), os.RemoveAll(s.path))
}

// allocations counts them in the best of a few passes, to two decimals a record. That leaves out buffers growing
// and what a scan or a data set allocates once, but nothing that comes with each record or block.
//
// Append and Scan have goroutines that work for them, so the whole process counts. A lone Write does all its own
// work, and is so slow that the background's timers would show, and the more the slower the disk.
func (s site) allocations(ctx context.Context) (verdicts []verdict, err error) {
	const size, passes = 128, 3
	appends, writes := s.dataSetBytes/size/2, s.dataSetBytes/blockBytes/8
	err = s.withRing(s.logOptions(), func(r *ring) error {
		write := func(data []byte) error { _, err := r.Write(ctx, data); return err }
		for _, op := range []struct {
			name    string
			records int
			count   func(work func() error) (int64, error)
			run     func() error
		}{
			{"Append", appends, allAllocations, func() error { return r.fill(ctx, appends, size) }},
			{"Write", writes, ownAllocations, func() error { return s.feed(writes, size, write) }},
			{"Scan", passes * (appends + writes), allAllocations, func() error { _, err := r.scan(ctx); return err }},
		} {
			least := int64(math.MaxInt64)
			for range passes {
				n, err := op.count(op.run)
				if err != nil {
					return err
				}
				least = min(least, n)
			}
			each := math.Round(100*float64(least)/float64(op.records)) / 100
			verdicts = append(verdicts, figure("allocations in "+op.name, each, "a record").atMost(0))
		}
		return nil
	})
	return verdicts, err
}

// memory returns the most that a log adds to the live heap: after many writers, after a stream, and in a scan.
func (s site) memory(ctx context.Context, opts logmgr.Options) (float64, error) {
	heap := watchHeap()
	err := s.withRing(opts, func(r *ring) error {
		if _, err := r.commits(ctx, cell{Writers: 512, Bytes: 64 * kib}); err != nil {
			return err
		}
		heap.look()
		if _, err := r.stream(ctx, s.ringBytes()/(4*kib), 4*kib); err != nil {
			return err
		}
		if err := errors.Join(r.Release(ctx, r.Bounds().Durable), r.fill(ctx, s.dataSetBytes/(4*kib), 4*kib)); err != nil {
			return err
		}
		heap.look()
		for _, err := range r.Scan(ctx, 0) {
			heap.look()
			return err
		}
		return errors.New("the scan found no record")
	})
	return heap.most, err
}

// openTimes returns the median times to create a log, and to reopen it closed with a data set and a half of records.
func (s site) openTimes(ctx context.Context, opts logmgr.Options) (createMs, reopenMs float64, err error) {
	var creates, reopens []float64
	visit := func(times *[]float64, use func(*ring) error) error {
		start := time.Now()
		r, err := s.openRing(opts)
		if err != nil {
			return err
		}
		*times = append(*times, time.Since(start).Seconds()*1e3)
		return errors.Join(use(r), r.Close())
	}
	for range s.rounds {
		if err := visit(&creates, func(r *ring) error { return r.fill(ctx, int(opts.DataSetSize)*3/2/kib, kib) }); err != nil {
			return 0, 0, err
		}
		if err := errors.Join(visit(&reopens, func(*ring) error { return nil }), os.RemoveAll(s.path)); err != nil {
			return 0, 0, err
		}
	}
	return median(creates), median(reopens), nil
}
