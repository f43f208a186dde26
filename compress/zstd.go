package compress

import (
	"encoding/binary"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// These bound a codec's memory, however long the records are, and the number of decoders.
const (
	zstdWindow   = 1 << 20
	zstdParallel = 8
)

// A channel that is made inside a testing/synctest bubble is fatal to use outside it. So the decoder, which has
// one and costs little, is made at the start; and encoders are used as streams, which need none.
var (
	zstdDecoder = must(zstd.NewReader(nil,
		zstd.WithDecoderConcurrency(min(runtime.GOMAXPROCS(0), zstdParallel)),
		zstd.WithDecoderMaxWindow(zstdWindow),
		zstd.WithDecodeAllCapLimit(true)))
	zstdEncoders = sync.Pool{New: func() any {
		return &zstdEncoder{stream: must(zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(zstdWindow),
			zstd.WithEncoderCRC(false)))} // The log has its own checksums.
	}}
)

type zstdEncoder struct {
	stream *zstd.Encoder
	out    []byte
}

func (e *zstdEncoder) Write(p []byte) (int, error) {
	e.out = append(e.out, p...)
	return len(p), nil
}

// must is for constructors that fail only when their constant options are wrong.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func appendZstd(dst, src []byte) []byte {
	e := zstdEncoders.Get().(*zstdEncoder)
	defer zstdEncoders.Put(e)
	e.out = binary.AppendUvarint(dst, uint64(len(src)))
	e.stream.ResetContentSize(e, int64(len(src)))
	_, _ = e.stream.Write(src) // Only our own Write could fail these.
	_ = e.stream.Close()
	dst, e.out = e.out, nil
	return dst
}

// expandZstd fills record, which has no spare capacity, from frame.
func expandZstd(record, frame []byte) error {
	out, err := zstdDecoder.DecodeAll(frame, record[:0])
	if err != nil {
		return err
	}
	if len(out) != len(record) {
		return errLength
	}
	copy(record, out) // This costs nothing unless the decoder moved to a buffer of its own.
	return nil
}
