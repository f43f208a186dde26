package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"example.com/reclog/vfs"
)

// A bareFile takes direct writes of noise, round and round over space that has
// been written before. It stands for the device: there is no copy, checksum or lock.
type bareFile struct {
	vfs.File
	noise        noise
	size, offset int
}

func (s site) openBareFile(name string, size int, mode vfs.Mode) (*bareFile, error) {
	f, err := vfs.OS{}.Open(filepath.Join(s.path, name), vfs.Write|vfs.Create|vfs.Direct|mode)
	if err != nil {
		return nil, err
	}
	b := &bareFile{File: f, noise: s.noise, size: size}
	if err := errors.Join(f.Allocate(int64(b.size)), b.write(b.size), f.Sync()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return b, nil
}

// write writes a whole number of blocks, in one call unless they straddle the end of the noise.
func (b *bareFile) write(bytes int) error {
	for bytes > 0 {
		from := b.noise[b.offset%len(b.noise):]
		n, err := b.WriteAt(from[:min(bytes, len(from))], int64(b.offset))
		if err != nil {
			return err
		}
		b.offset, bytes = (b.offset+n)%b.size, bytes-n
	}
	return nil
}

type bareFiles []*bareFile

// openBareFiles returns durable ones, each as large as reclog's ring.
func (s site) openBareFiles(copies int) (files bareFiles, _ error) {
	for i := range copies {
		f, err := s.openBareFile(fmt.Sprint("copy", i+1), s.ringBytes(), vfs.Durable)
		if err != nil {
			return nil, errors.Join(err, files.Close())
		}
		files = append(files, f)
	}
	return files, nil
}

// writeInStep writes blocks to every file at once, and waits for all.
func (files bareFiles) writeInStep(blocks []byte) error {
	f := files[0]
	if f.offset+len(blocks) > f.size {
		f.offset = 0
	}
	var others chan error
	if len(files) > 1 {
		others = make(chan error)
		go func() { others <- files[1:].writeInStep(blocks) }()
	}
	n, err := f.WriteAt(blocks, int64(f.offset))
	if f.offset += n; others != nil {
		err = errors.Join(err, <-others)
	}
	return err
}

func (files bareFiles) Close() (err error) {
	for _, f := range files {
		err = errors.Join(err, f.Close())
	}
	return err
}

// deviceCommits is the perfect group commit: each synchronous write is as large as one record from every
// writer, padded as reclog pads. The copies are written side by side and never wait for one another, so
// that no cost of waking a thread is charged to the device.
func deviceCommits(copies int) contender {
	open := func(_ context.Context, s site, _ cell) (engine, error) {
		files, err := s.openBareFiles(copies)
		return newEngine(files, func(ctx context.Context, c cell) (sample, error) {
			bytes := paddedBytes(c.Writers, c.Bytes)
			got, err := s.measureCommits(ctx, cell{Writers: copies}, func(i int, _ []byte) error { return files[i].write(bytes) })
			return got.times(float64(c.Writers) / float64(copies)), err
		}), err
	}
	return contender{name: deviceName, open: open, takes: func(c cell) bool { return c.Pause == 0 }}
}
