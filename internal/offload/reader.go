package offload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"example.com/reclog/archive"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A reader reads one archive in one place, for one goroutine at a time.
type reader struct {
	path   string
	object archive.Object
	index  *format.Index
	stream *stream // nil until frames are read in order

	zstd       *zstd.Decoder
	frame      int          // the last that was asked for
	streak     int          // how many before that were asked for in order
	expansions [3]expansion // frame i's is at i%3
}

// An expansion is a frame that is being expanded, or has been.
type expansion struct {
	holds  rba.Range
	stored []byte
	blocks []byte // short if the frame is bad
	done   sync.WaitGroup
}

// openReader returns a [fault.DamageError] if the archive is missing or is not the one that its name says.
func openReader(ctx context.Context, p place, log format.LogID, r rba.Range) (_ *reader, err error) {
	name := format.ArchiveName(log, r)
	rd := &reader{path: p.path(name), frame: -2}
	if rd.object, err = p.Open(ctx, name); errors.Is(err, fs.ErrNotExist) {
		return nil, rd.damage(r, "the archive is missing")
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			rd.close()
		}
	}()
	tail := make([]byte, min(format.IndexBytes(r), rd.object.Size()))
	offset := rd.object.Size() - int64(len(tail))
	if err := rd.object.ReadAt(ctx, tail, offset); err != nil {
		return nil, err
	}
	if rd.index, err = format.ParseIndex(tail, offset); errors.Is(err, format.ErrVersion) {
		return nil, fmt.Errorf("%s: %w", rd.path, err)
	} else if err != nil {
		return nil, rd.damage(r, err.Error())
	}
	if rd.index.Log != log || rd.index.Range != r {
		return nil, rd.damage(r, "it holds the archive "+format.ArchiveName(rd.index.Log, rd.index.Range))
	}
	return rd, nil
}

func (rd *reader) close() {
	for i := range rd.expansions {
		rd.expansions[i].done.Wait()
	}
	rd.closeStream()
	_ = rd.object.Close()
}

func (rd *reader) closeStream() {
	if rd.stream != nil {
		rd.stream.close()
		rd.stream = nil
	}
}

func (rd *reader) damage(r rba.Range, cause string) error {
	return &fault.DamageError{File: rd.path, Range: r, Cause: cause, Lost: true}
}

// stored returns frame i as it is stored, checked, in buf if that has room. With inOrder set, it fetches ahead.
func (rd *reader) stored(ctx context.Context, buf []byte, i int, inOrder bool) (_ []byte, err error) {
	f := rd.index.Frames[i]
	if inOrder && (rd.stream == nil || rd.stream.offset != f.Offset) {
		rd.closeStream()
		rd.stream = newStream(ctx, rd.object, f.Offset)
	}
	if buf = slices.Grow(buf[:0], f.Bytes)[:f.Bytes]; inOrder {
		rd.stream.ctx = ctx
		if _, err = io.ReadFull(rd.stream, buf); err != nil || i == len(rd.index.Frames)-1 {
			rd.closeStream()
		}
	} else {
		err = rd.object.ReadAt(ctx, buf, f.Offset)
	}
	if err == nil && format.Checksum(buf) != f.Checksum {
		err = rd.damage(rd.index.FrameRange(i), format.ErrChecksum.Error())
	}
	return buf, err
}

// from returns the blocks from at to the end of their frame, which are valid until the next call. If frames are read in
// order, other processors expand the next ones meanwhile.
func (rd *reader) from(ctx context.Context, at rba.RBA) ([]byte, error) {
	i := int((at - rd.index.Range.Start) / format.FrameBytes)
	if i == rd.frame+1 {
		rd.streak++
	} else if i != rd.frame {
		rd.streak = 0
	}
	inOrder := rd.streak >= 2 // a rollback, which reads backwards, takes one step forward
	rd.frame = i
	x, err := rd.expand(ctx, i, inOrder)
	if err != nil {
		return nil, err
	}
	for j := i + 1; inOrder && err == nil && j < min(i+len(rd.expansions), len(rd.index.Frames)); j++ {
		if _, err = rd.expand(ctx, j, true); err != nil {
			rd.streak = 0 // the fault is met again in its turn
		}
	}
	if x.done.Wait(); int64(len(x.blocks)) != x.holds.Bytes() {
		return nil, rd.damage(x.holds, "a frame does not expand")
	}
	return x.blocks[at-x.holds.Start:], nil
}

// expand starts expanding frame i, unless that has been seen to.
func (rd *reader) expand(ctx context.Context, i int, inOrder bool) (_ *expansion, err error) {
	x, r := &rd.expansions[i%len(rd.expansions)], rd.index.FrameRange(i)
	if x.holds == r {
		return x, nil
	}
	x.done.Wait()
	if x.stored, err = rd.stored(ctx, x.stored, i, inOrder); err != nil {
		return nil, err
	}
	if rd.zstd == nil {
		rd.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(len(rd.expansions)), zstd.WithDecoderMaxMemory(2*format.FrameBytes))
	}
	work := func() {
		const slack = 64 // lets zstd copy whole words
		blocks, err := rd.zstd.DecodeAll(x.stored, slices.Grow(x.blocks[:0], format.FrameBytes+slack))
		if x.blocks = blocks; err != nil {
			x.blocks = nil
		}
	}
	if x.holds = r; inOrder && len(x.stored) < format.FrameBytes*7/8 {
		x.done.Go(work)
	} else { // it is wanted at once, or is little more than a copy
		work()
	}
	return x, nil
}

// checkStored reads the whole archive back, without expanding it.
func (rd *reader) checkStored(ctx context.Context) (err error) {
	var buf []byte
	for i := 0; i < len(rd.index.Frames) && err == nil; i++ {
		buf, err = rd.stored(ctx, buf, i, true)
		runtime.Gosched()
	}
	return err
}

// verify reads an archive back, and returns its index if it is as it was stored.
func verify(ctx context.Context, p place, log format.LogID, r rba.Range) (*format.Index, error) {
	rd, err := openReader(ctx, p, log, r)
	if err != nil {
		return nil, err
	}
	defer rd.close()
	if err := rd.checkStored(ctx); err != nil {
		return nil, err
	}
	return rd.index, nil
}
