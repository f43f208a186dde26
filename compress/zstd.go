package compress

import (
	"encoding/binary"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// These bound the codecs' memory, however long the records are and however many callers there are.
const (
	zstdWindow   = 1 << 20
	zstdParallel = 8
)

// The shared codecs only ever work on whole buffers, which starts no goroutine.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), zstdParallel)),
			zstd.WithWindowSize(zstdWindow),
			zstd.WithEncoderCRC(false))) // The log has its own checksums.
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(min(runtime.GOMAXPROCS(0), zstdParallel)),
			zstd.WithDecoderMaxWindow(zstdWindow),
			zstd.WithDecodeAllCapLimit(true)))
	})
)

// must is for constructors that fail only when their constant options are wrong.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func appendZstd(dst, src []byte) []byte {
	return zstdEncoder().EncodeAll(src, binary.AppendUvarint(dst, uint64(len(src))))
}

// expandZstd fills record, which has no spare capacity, from frame.
func expandZstd(record, frame []byte) error {
	out, err := zstdDecoder().DecodeAll(frame, record[:0])
	if err != nil {
		return err
	}
	if len(out) != len(record) {
		return errLength
	}
	copy(record, out) // This costs nothing unless the decoder moved to a buffer of its own.
	return nil
}
