package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

const (
	tableName = "table"
	tableRows = 1 << 16
	keyBytes  = 8

	// changeOverheadBytes bounds what the log adds to an operation, with an undo that is only a key.
	changeOverheadBytes = 48
	logLoadMax          = 16_000_000
)

// A table is a resource in memory. An operation is a key, and the value to copy into that key's row. Saving
// keeps only the LRSN, so that the suites time the log and not a resource's own file.
type table struct {
	rows    [tableRows][]byte
	applied int
	saved   rba.LRSN
	broken  bool
}

var errBroken = errors.New("broken on purpose")

func (t *table) Load(vfs.FS) (rba.LRSN, error) { return t.saved, nil }

func (t *table) Apply(op []byte) error {
	if t.broken {
		return errBroken
	}
	var key [keyBytes]byte
	value := op[copy(key[:], op):]
	row := &t.rows[binary.BigEndian.Uint64(key[:])%tableRows]
	*row = append((*row)[:0], value...)
	t.applied++
	return nil
}

func (t *table) Snapshot(asOf rba.LRSN) func() error {
	return func() error { t.saved = asOf; return nil }
}

// A tableLog is a ring that protects a table.
type tableLog struct {
	*ring
	table *table
}

func openTable(opts logmgr.Options, open func(logmgr.Options) (*ring, error)) (*tableLog, error) {
	t := new(table)
	opts.Resources = map[string]logmgr.Resource{tableName: t}
	r, err := open(opts)
	return &tableLog{r, t}, err
}

// openLappedTable is openLappedRing with a table, and nothing left that holds the log.
func (s site) openLappedTable(ctx context.Context, opts logmgr.Options) (*tableLog, error) {
	l, err := openTable(opts, func(opts logmgr.Options) (*ring, error) { return s.openLappedRing(ctx, opts) })
	if err != nil {
		return nil, err
	}
	return l, l.closeOn(l.Release(ctx, l.Bounds().Durable))
}

// feedKeyed is feed, with each record starting with the next key.
func (s site) feedKeyed(first, n, size int, add func([]byte) error) error {
	op := make([]byte, size)
	return s.feed(n, size, func(data []byte) error {
		copy(op, data)
		binary.BigEndian.PutUint64(op, uint64(first))
		first++
		return add(op)
	})
}

// change adds n changes to a unit, each undone by emptying its row.
func (l *tableLog) change(ctx context.Context, u *logmgr.Unit, first, n, size int) error {
	return l.site.feedKeyed(first, n, size, func(op []byte) error { return u.Change(ctx, tableName, op, op[:keyBytes]) })
}

// commit makes a whole unit of n changes.
func (l *tableLog) commit(ctx context.Context, first, n, size int) error {
	u := l.Begin()
	if err := l.change(ctx, u, first, n, size); err != nil {
		return err
	}
	return u.Commit(ctx)
}

// unitCommit is a commitFunc whose every record is a unit of one change.
func (l *tableLog) unitCommit(ctx context.Context) commitFunc {
	return func(_ int, data []byte) error {
		u := l.Begin()
		if err := u.Change(ctx, tableName, data, data[:min(keyBytes, len(data))]); err != nil {
			return err
		}
		return u.Commit(ctx)
	}
}

// crash leaves the files as a kill would: a log whose resource has failed writes nothing more.
func (l *tableLog) crash(ctx context.Context) error {
	if err := l.Force(ctx, l.Bounds().End-1); err != nil {
		return l.closeOn(err)
	}
	l.table.broken = true
	err := errors.Join(l.commit(ctx, 0, 1, keyBytes), l.Close())
	if l.table.broken = false; !errors.Is(err, errBroken) {
		return errors.Join(errors.New("the log did not fail with its resource"), err)
	}
	return nil
}

// restart crashes the log, and times Open, which must apply an operation for each of so many records.
func (l *tableLog) restart(ctx context.Context, records int) (sample, error) {
	if err := errors.Join(l.crash(ctx), dropCache(l.site.path)); err != nil {
		return sample{}, err
	}
	l.table.applied = 0
	got, err := measureBulk(records, l.reopen)
	if err == nil && l.table.applied < records {
		err = fmt.Errorf("restart applied %d operations, for %d records", l.table.applied, records)
	}
	return got, err
}
