package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"

	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

var (
	backupSuite  = imageSuite("backup", "backing up a table", openBackup)
	restoreSuite = imageSuite("restore", "restoring a table from its backup", openRestore)
)

func imageSuite(name, title string, open func(context.Context, site, cell) (engine, error)) suite {
	return suite{
		name:       name,
		title:      title + ", against bbolt's WriteTo and a sync",
		cells:      []cell{{1, kib, 0}},
		contenders: []contender{{name: reclogName, life: oneCell, open: open}, {name: boltName, life: oneCell, open: openBoltCopy}},
		judge: func(cells []cellResult) (verdicts []verdict) {
			for _, c := range cells {
				if peer := c.bestPeer(); peer != nil {
					verdicts = append(verdicts, either(payloadRate(c).atLeast(500), against(c, peer).atLeast(2)))
				}
			}
			return verdicts
		},
	}
}

var logApplySuite = suite{
	name:       "log-apply",
	title:      "restoring a queue from archives alone",
	cells:      []cell{{1, 4 * kib, 0}},
	contenders: []contender{{name: reclogName, life: oneCell, open: openLogApply}},
	judge: func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			verdicts = append(verdicts, payloadRate(c).atLeast(250))
		}
		return verdicts
	},
}

var backupCommitSuite = suite{
	name:  "backup-commit",
	title: "sets during backups, against sets without",
	cells: []cell{{1, rowBytes, 0}, {64, rowBytes, 0}},
	takes: anyCell,
	contenders: []contender{
		besideImage(reclogName, setsInBackups),
		besideImage("reclog-quiet", func(ctx context.Context, s site, c cell, db *storeDB) (sample, error) {
			return setRows(ctx, s, c, db, s.imageRows(kib))
		}),
	},
	judge: eachAgainstPeer(func(v verdict) verdict { return v.atLeast(0.7) }),
}

var backupMemorySuite = suite{
	name:       "backup-memory",
	title:      "memory in a backup and a restore, as the store grows",
	contenders: []contender{{name: reclogName}},
	examine:    examineBackupMemory,
}

// payloadRate is reclog's rate in a cell, counting only the bytes of the rows or messages.
func payloadRate(c cellResult) verdict {
	var rate float64
	for _, e := range c.Entries {
		if e.Name == reclogName {
			rate = e.Median.Rate
		}
	}
	return figure(c.String()+" of payload", rate*float64(c.Bytes)/1e6, "MB/s")
}

// imageRows is how many rows or messages of a size make twice the buffer pool.
func (s site) imageRows(size int) int { return 2 * s.poolBytes() / size }

// openLoadedStore returns a store that keeps one backup and no history, so that the archives before it go.
func (s site) openLoadedStore(ctx context.Context, n, size int, add func(txn, uint64, []byte) error) (*storeDB, error) {
	opts := s.defaultOptions()
	opts.Backup.Keep, opts.Archive.HistoryBytes = 1, -1
	db, err := s.openStoreWith(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.load(ctx, db, n, loadGroup, size, add), db.settle()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *storeDB) backUp() error {
	_, err := db.Backup(db.ctx)
	return err
}

func openBackup(ctx context.Context, s site, c cell) (engine, error) {
	rows := s.imageRows(c.Bytes)
	db, err := s.openLoadedStore(ctx, rows, c.Bytes, txn.set)
	return newEngine(db, func(context.Context, cell) (sample, error) {
		got, err := measureBulk(rows, db.backUp)
		return got, errors.Join(err, db.settle())
	}), err
}

func openBoltCopy(ctx context.Context, s site, c cell) (engine, error) {
	rows := s.imageRows(c.Bytes)
	db, err := queued(openBolt)(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := s.load(ctx, db, rows, 10*loadGroup, c.Bytes, setPacked); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return newEngine(db, func(context.Context, cell) (sample, error) {
		f, err := os.Create(filepath.Join(s.path, "copy"))
		if err != nil {
			return sample{}, err
		}
		got, err := measureBulk(rows, func() error {
			return db.(*queuedKV).kv.(boltKV).View(func(tx *bbolt.Tx) error {
				_, err := tx.WriteTo(f)
				return errors.Join(err, f.Sync())
			})
		})
		return got, errors.Join(err, f.Close(), os.Remove(f.Name()))
	}), nil
}

// setPacked has bbolt fill its pages, which it otherwise leaves half empty for ascending keys.
func setPacked(tx txn, key uint64, value []byte) error {
	tx.(*queuedTxn).kvTxn.(boltTxn).FillPercent = 1
	return tx.set(key, value)
}

func openRestore(ctx context.Context, s site, c cell) (engine, error) {
	rows := s.imageRows(c.Bytes)
	db, err := s.openLoadedStore(ctx, rows, c.Bytes, txn.set)
	if err != nil {
		return nil, err
	}
	return s.restoring(rows), errors.Join(db.backUp(), db.settle(), db.Close())
}

func openLogApply(ctx context.Context, s site, c cell) (engine, error) {
	messages := s.imageRows(c.Bytes)
	db, err := s.openLoadedStore(ctx, messages, c.Bytes, addMessage)
	if err != nil {
		return nil, err
	}
	if len(db.Log().Backups()) > 0 {
		err = errors.New("it took a backup, and so would not apply all of the log")
	}
	return s.restoring(messages), errors.Join(err, db.Close())
}

// restoring restores the site's store in each turn, and checks that it has n rows and messages.
func (s site) restoring(n int) engine {
	return newEngine(io.NopCloser(nil), func(ctx context.Context, _ cell) (sample, error) {
		got, err := measureBulk(n, func() error { return s.restore(ctx) })
		if err != nil {
			return got, err
		}
		restored, err := store.Open(s.restoredDir(), store.Options{})
		if err != nil {
			return got, err
		}
		if has := restored.Tables()[0].Entries + restored.Queues()[0].Entries; has != int64(n) {
			err = fmt.Errorf("%d entries were restored, and not %d", has, n)
		}
		return got, errors.Join(err, restored.Close(), os.RemoveAll(s.restoredDir()))
	})
}

func (s site) restoredDir() string { return filepath.Join(s.path, "restored") }

func (s site) restore(ctx context.Context) error {
	_, err := store.Restore(ctx, filepath.Join(s.path, "store", "archive"), s.restoredDir(), logmgr.RestoreOptions{Log: s.defaultOptions()})
	return err
}

// besideImage takes its turns on a store that is large enough for a backup to take a while.
func besideImage(name string, turn func(context.Context, site, cell, *storeDB) (sample, error)) contender {
	return contender{name: name, open: func(ctx context.Context, s site, _ cell) (engine, error) {
		db, err := s.openLoadedStore(ctx, s.imageRows(kib), kib, txn.set)
		if err != nil {
			return nil, err
		}
		if err := s.lap(ctx, db); err != nil {
			return nil, errors.Join(err, db.Close())
		}
		return newEngine(db, func(ctx context.Context, c cell) (sample, error) {
			got, err := turn(ctx, s, c, db)
			return got, errors.Join(err, db.settle())
		}), nil
	}}
}

// setsInBackups takes backups back to back, so that every commit is during one. The turn lasts at least until one has
// ended.
func setsInBackups(ctx context.Context, s site, c cell, db *storeDB) (sample, error) {
	return s.measureCommitsBeside(ctx, c, setRandomRow(db, s.imageRows(kib)), func() (bool, error) { return true, db.backUp() })
}

func examineBackupMemory(ctx context.Context, s site) (verdicts []verdict, _ error) {
	const growth = 4
	var backup, restore [2]float64
	for i, rows := range []int{s.imageRows(kib), growth * s.imageRows(kib)} {
		db, err := s.openLoadedStore(ctx, rows, kib, txn.set)
		if err != nil {
			return nil, err
		}
		backup[i], err = heapAdded(db.backUp)
		if err = errors.Join(err, db.settle(), db.Close()); err == nil {
			restore[i], err = heapAdded(func() error { return s.restore(ctx) })
		}
		if err = errors.Join(err, os.RemoveAll(s.path)); err != nil {
			return nil, err
		}
	}
	judge := func(what string, most [2]float64) {
		verdicts = append(verdicts, figure(fmt.Sprintf("memory in a %s of %s", what, sizeString(s.imageRows(kib)*kib)), most[0]/mib, "MiB"),
			figure(fmt.Sprintf("more in a %s %d times as large", what, growth), (most[1]-most[0])/mib, "MiB").atMost(8))
	}
	judge("backup", backup)
	judge("restore", restore)
	return verdicts, nil
}

// heapAdded returns the most that work adds to the live heap.
func heapAdded(work func() error) (float64, error) {
	heap, done := watchHeap(), make(chan error, 1)
	go func() { done <- work() }()
	for len(done) == 0 { // with no pause, since the peak of a restore is brief
		heap.look()
	}
	return heap.most, <-done
}
