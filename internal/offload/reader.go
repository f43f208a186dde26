package offload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"

	"github.com/klauspost/compress/zstd"

	"example.com/reclog/archive"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// spanBytes is how much of an archive is fetched at once when it is being read in order.
const spanBytes = 2 << 20

// A reader reads one archive in one place, for one goroutine at a time.
type reader struct {
	path   string
	object archive.Object
	index  *format.Index

	zstd       *zstd.Decoder
	span       []byte // stored bytes
	spanOffset int64
	blocks     []byte // frame number frame, expanded
	frame      int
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

func (rd *reader) close() { _ = rd.object.Close() }

func (rd *reader) damage(r rba.Range, cause string) error {
	return &fault.DamageError{File: rd.path, Range: r, Cause: cause, Lost: true}
}

// stored returns frame i as it is stored, checked. With ahead set, it fetches those after it too.
func (rd *reader) stored(ctx context.Context, i int, ahead bool) ([]byte, error) {
	f := rd.index.Frames[i]
	if f.Offset < rd.spanOffset || f.Offset+int64(f.Bytes) > rd.spanOffset+int64(len(rd.span)) {
		offset, size := f.Offset, int64(f.Bytes)
		if ahead { // aligned, so that a folder reads it from the disk and leaves the page cache alone
			offset &^= vfs.Alignment - 1
			size = min(spanBytes, rd.object.Size()-offset)
		}
		if int64(cap(rd.span)) < size {
			rd.span = vfs.Buffer(int(size))
		}
		rd.span, rd.spanOffset = rd.span[:size], offset
		if err := rd.object.ReadAt(ctx, rd.span, offset); err != nil {
			rd.span = rd.span[:0]
			return nil, err
		}
	}
	b := rd.span[f.Offset-rd.spanOffset:][:f.Bytes]
	if format.Checksum(b) != f.Checksum {
		rd.span = rd.span[:0]
		return nil, rd.damage(rd.index.FrameRange(i), format.ErrChecksum.Error())
	}
	return b, nil
}

// from returns the blocks from at to the end of their frame, which are valid until the next call.
func (rd *reader) from(ctx context.Context, at rba.RBA) ([]byte, error) {
	i := int((at - rd.index.Range.Start) / format.FrameBytes)
	r := rd.index.FrameRange(i)
	if i != rd.frame {
		stored, err := rd.stored(ctx, i, i == rd.frame+1)
		if err != nil {
			return nil, err
		}
		if rd.zstd == nil {
			rd.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*format.FrameBytes))
			rd.blocks = make([]byte, 0, r.Bytes()+64)
		}
		blocks, err := rd.zstd.DecodeAll(stored, rd.blocks[:0])
		if rd.frame = -2; err != nil || int64(len(blocks)) != r.Bytes() {
			return nil, rd.damage(r, "a frame does not expand")
		}
		rd.blocks, rd.frame = blocks, i
	}
	return rd.blocks[at-r.Start:], nil
}

// checkStored reads the whole archive back, without expanding it.
func (rd *reader) checkStored(ctx context.Context) error {
	for i := range rd.index.Frames {
		if _, err := rd.stored(ctx, i, true); err != nil {
			return err
		}
		runtime.Gosched()
	}
	return nil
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
