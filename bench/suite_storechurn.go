package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

var storeChurnSuite = suite{
	name:       "store-churn",
	title:      "sets, messages and the page set's size after --churn, against a fresh store",
	contenders: []contender{{name: reclogName}},
	examine:    examineChurn,
}

const (
	churnWriters  = 8
	churnGroup    = 100 // changes in a transaction
	churnBurstMax = 2000
)

// examineChurn wears one of two like stores, so that the worn and the fresh can take turns.
func examineChurn(ctx context.Context, s site) (verdicts []verdict, err error) {
	var stores [2]*storeDB
	var sites [2]site
	rows := s.cachedRows()
	for i, name := range []string{"worn", "fresh"} {
		sites[i] = s
		sites[i].path = filepath.Join(s.path, name)
		if err := os.Mkdir(sites[i].path, 0o700); err != nil {
			return nil, err
		}
		if stores[i], err = sites[i].openLappedStore(ctx); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, stores[i].Close()) }()
		if err := errors.Join(s.load(ctx, stores[i], rows, loadGroup, rowBytes, txn.set), stores[i].settle()); err != nil {
			return nil, err
		}
	}
	worn, fresh := stores[0], stores[1]
	if err := errors.Join(s.wear(ctx, worn, rows), worn.settle()); err != nil {
		return nil, err
	}
	for i, when := range []string{fmt.Sprint("after ", s.churn, " of churn"), "when fresh"} {
		file, err := os.Stat(filepath.Join(sites[i].path, "store", "pageset.00"))
		if err != nil {
			return nil, err
		}
		use := stores[i].Usage().PageSets[0]
		verdicts = append(verdicts, figure("page set "+when, float64(file.Size())/mib, "MiB"),
			figure("its pages in use "+when, 100*float64(use.Used)/float64(use.Pages), "%"))
	}
	for _, w := range []struct {
		name string
		work workload
	}{{"sets", setRows}, {"messages", passMessages}} {
		for _, c := range []cell{{1, rowBytes, 0}, {64, rowBytes, 0}} {
			rates, err := s.takeTurns(ctx, w.work, c, rows, worn, fresh)
			if err != nil {
				return nil, err
			}
			what := fmt.Sprintf("%s %s after churn", c, w.name)
			verdicts = append(verdicts, figure(what, median(rates[0])/1e3, "k/s"),
				figure(what+" against a fresh store", pairedRatio(rates[0], rates[1]).Median, "x").atLeast(0.8))
		}
	}
	return verdicts, nil
}

// wear has several writers churn the store for as long as --churn says. It leaves the queue empty.
func (s site) wear(ctx context.Context, db *storeDB, rows int) error {
	records, end := s.noise.cursors(churnWriters), time.Now().Add(s.churn)
	_, err := s.measureCommitsWhile(ctx, cell{churnWriters, 1, 0}, func(writer int, _ []byte) error {
		return db.churn(&records[writer], rows)
	}, 1, func(time.Duration) bool { return time.Now().Before(end) })
	return err
}

// churn sets and deletes random rows, enqueues a burst of messages, and drains as many.
func (db *storeDB) churn(records *cursor, rows int) (err error) {
	value := func() []byte { return records.next(16 + rand.N(1<<rand.N(15))) } // mostly small
	burst := 1 + rand.N(min(churnBurstMax, rows/4)/churnGroup)
	for _, change := range []func(storeTxn) error{
		func(tx storeTxn) error {
			if rand.N(3) == 0 {
				return tx.Delete(db.table, encodeKey(randomKey(rows)))
			}
			return tx.set(randomKey(rows), value())
		},
		func(tx storeTxn) error { return tx.enqueue(value()) },
		func(tx storeTxn) error { _, err := tx.dequeue(); return err },
	} {
		for i := 0; i < burst && err == nil; i++ {
			err = db.update(func(tx txn) (err error) {
				for n := 0; n < churnGroup && err == nil; n++ {
					err = change(tx.(storeTxn))
				}
				return err
			})
		}
	}
	return err
}
