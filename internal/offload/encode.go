package offload

import (
	"context"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A compressor is the zstd state and the buffer that one archive after another uses.
type compressor struct {
	zstd *zstd.Encoder
	out  []byte
}

func (c *compressor) encode(blocks []byte) {
	if c.zstd == nil { // the blocks and frames have checksums of their own, so zstd's is off
		c.zstd, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(format.FrameBytes))
	}
	c.out = c.zstd.EncodeAll(blocks, c.out[:0])
}

// An encoder reads as the archive of a range of the log.
type encoder struct {
	*compressor
	second  *compressor // takes the next frame at the same time, if the log is idle
	ctx     context.Context
	blocks  Blocks
	hurried func() bool
	idle    func() bool
	index   format.Index

	next    rba.RBA
	piece   []byte // blocks from next on
	unread  []byte
	bytes   int64
	futile  int  // frames to store before compressing is tried again
	early   bool // second has the next frame
	indexed bool
	blanks  bool // some blocks are lost from the ring
}

func (e *encoder) Read(p []byte) (int, error) {
	if len(e.unread) == 0 {
		if err := e.produce(); err != nil {
			return 0, err
		}
	}
	n := copy(p, e.unread)
	e.unread = e.unread[n:]
	return n, nil
}

func (e *encoder) produce() error {
	switch {
	case e.indexed:
		return io.EOF
	case e.next == e.index.Range.End:
		e.out, e.indexed = e.index.Append(e.out[:0]), true
	default:
		blocks, err := e.nextFrame()
		if err != nil {
			return err
		}
		e.compress(blocks)
		runtime.Gosched() // a committer may be waiting for this processor, which a system call does not give up
		e.index.Frames = append(e.index.Frames, format.Frame{Offset: e.bytes, Bytes: len(e.out), Checksum: format.Checksum(e.out)})
	}
	e.unread, e.bytes = e.out, e.bytes+int64(len(e.out))
	return nil
}

func (e *encoder) nextFrame() (blocks []byte, err error) {
	if len(e.piece) == 0 {
		if e.piece, err = e.blocks.Next(e.ctx); err != nil {
			return nil, err
		}
	}
	n := min(len(e.piece), format.FrameBytes)
	blocks, e.piece, e.next = e.piece[:n], e.piece[n:], e.next+rba.RBA(n)
	e.index.Add(blocks)
	for at := 0; at < n; at += format.BlockBytes {
		e.blanks = e.blanks || format.BlockAt(blocks, at).Header() == format.BlockHeader{}
	}
	return blocks, nil
}

func (e *encoder) compress(blocks []byte) {
	switch {
	case e.early:
		e.out, e.second.out, e.early = e.second.out, e.out, false
	case e.futile > 0 || e.hurried():
		e.futile = max(e.futile-1, 0)
		e.out = format.AppendStoredFrame(e.out[:0], blocks)
		return
	default:
		var both sync.WaitGroup
		if e.early = len(e.piece) >= format.FrameBytes && e.idle(); e.early {
			both.Go(func() { e.second.encode(e.piece[:format.FrameBytes]) })
		}
		e.encode(blocks)
		both.Wait()
	}

	used := 0
	for at := 0; at < len(blocks); at += format.BlockBytes {
		used += format.BlockAt(blocks, at).Header().Used
	}
	if len(e.out) > used-used/16 { // random, encrypted or compressed already; so, most likely, is what follows
		e.futile = 15
	}
}

// describe reads the rest of the range, for the index's digest alone.
func (e *encoder) describe() error {
	for e.next < e.index.Range.End {
		if _, err := e.nextFrame(); err != nil {
			return err
		}
	}
	return nil
}
