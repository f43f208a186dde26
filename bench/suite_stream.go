package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/record"

	"example.com/reclog/vfs"
)

var streamSuite = suite{
	name:  "stream",
	title: "appends from one writer, with one sync at the end",
	cells: []cell{{1, 128, 0}, {1, 4 * kib, 0}},
	takes: lone,
	contenders: []contender{
		{name: reclogName, open: openReclogStream},
		pebbleStream(pebbleName, writeRecords),
		pebbleStream("pebble-logwriter", logRecords),
		{name: deviceName, open: openDeviceStream},
	},
	judge: func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			switch peer, device := c.bestPeer(), c.device(); {
			case peer == nil:
			case c.Bytes == 128:
				verdicts = append(verdicts, against(c, peer).atLeast(3))
			case c.Bytes == 4*kib && device == nil:
				verdicts = append(verdicts, against(c, peer).atLeast(1.5))
			case c.Bytes == 4*kib:
				verdicts = append(verdicts, either(against(c, peer).atLeast(1.5), against(c, device).atLeast(0.9)))
			}
		}
		return verdicts
	},
}

func openReclogStream(ctx context.Context, s site, _ cell) (engine, error) {
	r, err := s.openLappedRing(ctx, s.logOptions())
	if err != nil {
		return nil, err
	}
	return newEngine(r, func(ctx context.Context, c cell) (sample, error) { return r.stream(ctx, s.bulkRecords(c), c.Bytes) }), nil
}

// openDeviceStream writes as many bytes as reclog does, in large direct writes.
func openDeviceStream(_ context.Context, s site, _ cell) (engine, error) {
	f, err := s.openBareFile("stream", s.ringBytes(), vfs.Write)
	if err != nil {
		return nil, err
	}
	return newEngine(f, func(_ context.Context, c cell) (sample, error) {
		n := s.bulkRecords(c)
		return measureBulk(n, func() error { return errors.Join(f.write(paddedBytes(n, c.Bytes)), f.Sync()) })
	}), nil
}

// A recordWriter writes a turn's records to f in Pebble's format, and syncs them.
type recordWriter func(s site, c cell, f *os.File) error

// pebbleStream overwrites one file each turn, as Pebble does with a recycled log.
func pebbleStream(name string, write recordWriter) contender {
	return contender{name: name, life: oneCell, open: func(_ context.Context, s site, c cell) (engine, error) {
		f, err := s.createRecordFile(c, write)
		if err != nil {
			return nil, err
		}
		return newEngine(f, func(_ context.Context, c cell) (sample, error) {
			if _, err := f.Seek(0, io.SeekStart); err != nil {
				return sample{}, err
			}
			return measureBulk(s.bulkRecords(c), func() error { return write(s, c, f) })
		}), nil
	}}
}

func (s site) createRecordFile(c cell, write recordWriter) (*os.File, error) {
	f, err := createPrivate(filepath.Join(s.path, "records"))
	if err != nil {
		return nil, err
	}
	if err := write(s, c, f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// writeRecords uses record.Writer, which writes in the caller's goroutine.
func writeRecords(s site, c cell, f *os.File) error {
	w := record.NewWriter(f)
	err := s.feed(s.bulkRecords(c), c.Bytes, func(data []byte) error {
		// Not WriteRecord, which makes a system call for each record.
		rec, err := w.Next()
		if err == nil {
			_, err = rec.Write(data)
		}
		return err
	})
	return errors.Join(err, w.Close(), f.Sync())
}

// logRecords uses record.LogWriter, which writes in a goroutine of its own and syncs when it is closed.
func logRecords(s site, c cell, f *os.File) error {
	w := record.NewLogWriter(keptOpen{f}, 1, record.LogWriterConfig{WriteWALSyncOffsets: func() bool { return false }})
	err := s.feed(s.bulkRecords(c), c.Bytes, func(data []byte) error {
		_, err := w.WriteRecord(data)
		return err
	})
	return errors.Join(err, w.Close())
}

type keptOpen struct{ *os.File }

func (keptOpen) Close() error { return nil }
