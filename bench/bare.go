package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
)

// The contender named bare does only the part of a suite's work that the machine charges for, whatever the design. A
// target that it misses too is out of reach here.

// A bareLog is the least that a group commit can do: each writer copies its record and sleeps, and the last writes them
// all. It has no format or checksum, and knows how many will come.
type bareLog struct {
	write   func([]byte) error
	writers int
	buffer  []byte

	mu     logmgr.Mutex
	served [2]sync.Cond
	joined int
	writes int

	due, ended atomic.Bool // the turn's time is up; and a write has come since, so every writer can see it
	err        error       // of the last write
}

// staysUnlocked makes a sync.Cond return from Wait without the lock.
type staysUnlocked struct{ *logmgr.Mutex }

func (staysUnlocked) Lock() {}

// bareCommits commits each record so many times over, to so many copies.
func bareCommits(times, copies int) contender {
	open := func(_ context.Context, s site, _ cell) (engine, error) {
		files, err := s.openBareFiles(copies)
		return newEngine(files, func(ctx context.Context, c cell) (sample, error) {
			return s.bareTurn(ctx, c, files.writeInStep, times, func(counted time.Duration) bool { return counted >= s.turn })
		}), err
	}
	return contender{name: bareName, open: open, takes: func(c cell) bool { return c.Pause == 0 && c.Writers*c.Bytes <= 32*mib }}
}

func (s site) bareTurn(ctx context.Context, c cell, write func([]byte) error, times int, over func(time.Duration) bool) (sample, error) {
	l := &bareLog{write: write, writers: c.Writers, buffer: vfs.Buffer(max(2*mib, paddedBytes(c.Writers, c.Bytes)))}
	l.served[0].L, l.served[1].L = staysUnlocked{&l.mu}, staysUnlocked{&l.mu}
	return s.measureCommitsWhile(context.WithoutCancel(ctx), c, func(_ int, data []byte) (err error) {
		for i := 0; i < times && err == nil; i++ {
			err = l.commit(ctx, data)
		}
		return err
	}, 1, func(counted time.Duration) bool {
		if over(counted) {
			l.due.Store(true)
		}
		return !l.ended.Load()
	})
}

// openBareSustained also writes each data set's worth of bytes to a new file, within a lap, and keeps as many of those as
// reclog keeps of history. It reads nothing, and cannot compress.
func openBareSustained(_ context.Context, s site, _ cell) (engine, error) {
	files, err := s.openBareFiles(1)
	return newEngine(files, func(ctx context.Context, c cell) (sample, error) {
		const kept = 16
		full, archived := make(chan int, ringDataSets-2), make(chan error)
		go func() {
			var err error
			for n := range full {
				err = errors.Join(err, s.fillFile(fmt.Sprint(n), s.dataSetBytes), os.RemoveAll(filepath.Join(s.path, fmt.Sprint(n-kept))))
			}
			archived <- err
		}()
		var logged atomic.Int64
		filled := 0
		got, err := s.bareTurn(ctx, c, func(blocks []byte) error {
			for total := int(logged.Add(int64(len(blocks)))); filled < total/s.dataSetBytes; filled++ {
				full <- filled
			}
			return files.writeInStep(blocks)
		}, 1, func(time.Duration) bool { return int(logged.Load()) >= sustainedLaps*s.ringBytes() })
		close(full)
		return got, errors.Join(err, <-archived)
	}), err
}

func (l *bareLog) commit(ctx context.Context, data []byte) error {
	l.mu.Lock()
	copy(l.buffer[l.joined*len(data):], data)
	served := &l.served[l.writes%2]
	if l.joined++; l.joined < l.writers {
		served.Wait()
	} else {
		l.joined, l.writes = 0, l.writes+1
		l.err = cmp.Or(ctx.Err(), l.write(l.buffer[:paddedBytes(l.writers, len(data))]))
		l.ended.Store(l.due.Load())
		l.mu.Unlock()
	}
	served.Signal() // in relay, which is the quickest way
	return l.err
}

// bareScan reads a file of so many bytes for each record, from a cold cache, and looks at none of them. If saves is set,
// it then writes the records to a new file, durably.
func bareScan(records func(site, cell) int, mode vfs.Mode, saves bool) contender {
	return contender{name: bareName, life: oneCell, open: func(_ context.Context, s site, c cell) (engine, error) {
		n, buffer := records(s, c), vfs.Buffer(2*mib)
		size := paddedBytes(n, c.Bytes)
		f, err := s.openFilled("records", size, mode)
		return newEngine(f, func(context.Context, cell) (sample, error) {
			if err := dropCache(s.path); err != nil {
				return sample{}, err
			}
			got, err := measureBulk(n, func() (err error) {
				for at := 0; at < size && err == nil; at += len(buffer) {
					_, err = f.ReadAt(buffer[:min(len(buffer), size-at)], int64(at))
				}
				if saves && err == nil {
					err = s.fillFile("saved", n*c.Bytes&^(blockBytes-1))
				}
				return err
			})
			return got, errors.Join(err, os.RemoveAll(filepath.Join(s.path, "saved")))
		}), err
	}}
}

// bareReads gives each entry new memory, and reads it from a file in a warm cache, unchecked.
func bareReads(next readOrder) contender {
	return contender{name: bareName, life: oneCell, open: func(_ context.Context, s site, c cell) (engine, error) {
		entries := s.readEntries(c)
		f, err := s.openFilled("entries", paddedBytes(entries, c.Bytes), vfs.ReadOnly)
		if err == nil {
			_, err = io.Copy(io.Discard, io.NewSectionReader(f, 0, int64(entries*c.Bytes)))
		}
		return newEngine(f, next.reader(s, entries, func(index, size int) error {
			_, err := f.ReadAt(make([]byte, size), int64((index-1)*size))
			return err
		})), err
	}}
}

func (s site) fillFile(name string, size int) error {
	f, err := s.openBareFile(name, size, vfs.Write)
	if err != nil {
		return err
	}
	return f.Close()
}

func (s site) openFilled(name string, size int, mode vfs.Mode) (vfs.File, error) {
	if err := s.fillFile(name, size); err != nil {
		return nil, err
	}
	return vfs.OS{}.Open(filepath.Join(s.path, name), mode)
}
