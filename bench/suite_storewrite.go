package main

import (
	"context"
	"encoding/binary"
)

var storeWriteCells = []cell{{1, rowBytes, 0}, {8, rowBytes, 0}, {64, rowBytes, 0}, {512, rowBytes, 0}}

var storeSetSuite = suite{
	name:       "store-set",
	title:      "durable sets of random rows",
	cells:      storeWriteCells,
	takes:      anyCell,
	contenders: append(workload(setRows).contenders(0), bareCommits(1, 1)),
	judge:      judgeStoreWrites,
}

var storeQueueSuite = suite{
	name:       "store-queue",
	title:      "a durable enqueue, then a durable dequeue, counted as one",
	cells:      storeWriteCells,
	takes:      anyCell,
	contenders: append(workload(passMessages).contenders(0), bareCommits(2, 1)),
	judge:      judgeStoreWrites,
}

const jobsWaiting = 1024

var storeJobSuite = suite{
	name:       "store-job",
	title:      "a dequeue, an update of a random row and an enqueue, in one durable transaction",
	cells:      []cell{{64, rowBytes, 0}},
	takes:      func(c cell) bool { return c.Writers <= jobsWaiting },
	contenders: append(workload(runJobs).contenders(jobsWaiting), bareCommits(1, 1)),
	judge:      eachAgainstPeer(func(v verdict) verdict { return v.atLeast(2) }),
}

func setRows(ctx context.Context, s site, c cell, db database, rows int) (sample, error) {
	return s.measureCommits(ctx, c, setRandomRow(db, rows))
}

func setRandomRow(db database, rows int) commitFunc {
	return func(_ int, data []byte) error {
		return db.update(func(tx txn) error { return tx.set(randomKey(rows), data) })
	}
}

func passMessages(ctx context.Context, s site, c cell, db database, _ int) (sample, error) {
	return s.measureCommits(ctx, c, func(_ int, data []byte) error {
		if err := db.update(func(tx txn) error { return tx.enqueue(data) }); err != nil {
			return err
		}
		return db.update(func(tx txn) error { _, err := tx.dequeue(); return err })
	})
}

func runJobs(ctx context.Context, s site, c cell, db database, rows int) (sample, error) {
	return s.measureCommits(ctx, c, func(_ int, data []byte) error {
		return db.update(func(tx txn) error { _, err := runJob(tx, randomKey(rows), data); return err })
	})
}

// runJob takes a job, counts it in a row, and enqueues the next.
func runJob(tx txn, key uint64, next []byte) (job []byte, err error) {
	if job, err = tx.dequeue(); err != nil {
		return nil, err
	}
	row, err := tx.getForUpdate(key)
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint64(row, binary.BigEndian.Uint64(row)+1)
	if err := tx.set(key, row); err != nil {
		return nil, err
	}
	return job, tx.enqueue(next)
}

func judgeStoreWrites(cells []cellResult) (verdicts []verdict) {
	var ratios []verdict
	for _, c := range cells {
		peer := c.bestPeer()
		if peer == nil {
			continue
		}
		v := against(c, peer)
		if lone(c.cell) {
			v = v.atLeast(1.1)
		} else if c.Pause == 0 && c.Writers >= 8 && c.Writers <= 512 {
			ratios = append(ratios, v)
		}
		verdicts = append(verdicts, v)
	}
	return append(verdicts, judgeMean(ratios)...)
}
