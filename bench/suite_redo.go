package main

import (
	"context"

	"example.com/reclog/vfs"
)

var redoSuite = suite{
	name:  "redo",
	title: "opening after a crash, and replaying committed changes into memory, " + scanCache,
	cells: []cell{{1, 128, 0}},
	contenders: []contender{
		{name: reclogName, life: oneTurn, open: openRedo},
		{name: pebbleName, life: oneCell, open: pebbleReplay(site.redoRecords, readOnly)},
		bareScan(site.redoRecords, vfs.Direct, false),
	},
	judge: eachAgainstPeer(func(v verdict) verdict { return v.atLeast(5) }),
}

// redoGroup is the number of records in a unit, and in a batch of Pebble's.
const redoGroup = 100

// redoBytes is the size of the data set that holds all the records, since a switch would take a checkpoint.
func (s site) redoBytes() int { return 2 * s.dataSetBytes }

func (s site) redoRecords(c cell) int {
	return s.redoBytes() / (redoGroup*(c.Bytes+changeOverheadBytes) + blockBytes) * redoGroup
}

func openRedo(ctx context.Context, s site, c cell) (engine, error) {
	opts := s.logOptions()
	opts.DataSets, opts.DataSetSize, opts.LogLoad = 2, int64(s.redoBytes()), logLoadMax
	l, err := openTable(opts, s.openRing)
	if err != nil {
		return nil, err
	}
	records := s.redoRecords(c)
	for n := 0; n < records && err == nil; n += redoGroup {
		err = l.commit(ctx, n, redoGroup, c.Bytes)
	}
	return newEngine(l, func(ctx context.Context, _ cell) (sample, error) { return l.restart(ctx, records) }), l.closeOn(err)
}
