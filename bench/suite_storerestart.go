package main

import (
	"context"
	"errors"
	"io"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

var storeRestartSuite = suite{
	name:  "store-restart",
	title: "opening after a kill, with committed sets to replay, " + scanCache,
	cells: []cell{{1, rowBytes, 0}},
	contenders: []contender{
		{name: reclogName, life: oneTurn, open: openKilledStore},
		{name: pebbleName, life: oneCell, open: pebbleReplay(site.restartRows, readOnly)},
		{name: "pebble-writable", life: oneTurn, open: pebbleReplay(site.restartRows, writable)},
		bareScan(site.restartRows, vfs.Direct, true),
	},
	judge: eachAgainst(map[string]float64{pebbleName: 2}),
}

// restartRows fit in one data set, since a switch would take a checkpoint.
func (s site) restartRows(c cell) int { return s.dataSetBytes / (2 * c.Bytes) / redoGroup * redoGroup }

// openKilledStore gives the store's log a table as well, only to crash it with.
func openKilledStore(ctx context.Context, s site, c cell) (engine, error) {
	fuse := new(table)
	resources := map[string]logmgr.Resource{tableName: fuse}
	db, err := s.openStore(ctx, resources)
	if err != nil {
		return nil, err
	}
	rows, size, checkpoints := s.restartRows(c), c.Bytes-keyBytes, db.Log().Stats().Checkpoints
	if err = s.load(ctx, db, rows, redoGroup, size, txn.set); err == nil {
		err = (&tableLog{&ring{Log: db.Log(), site: s}, fuse}).crash(ctx)
	}
	_ = db.Close() // it reports the crash
	if err == nil && db.Log().Stats().Checkpoints != checkpoints {
		err = errors.New("it took a checkpoint, and so would not replay every set")
	}
	return newEngine(io.NopCloser(nil), func(ctx context.Context, _ cell) (sample, error) {
		if err := dropCache(s.path); err != nil {
			return sample{}, err
		}
		got, err := measureBulk(rows, func() (err error) { db, err = s.openStore(ctx, resources); return err })
		if err != nil {
			return got, err
		}
		length, err := db.scan(0, rows)
		return got, errors.Join(checkLength(length, rows*size, err), db.Close())
	}), err
}
