// Package compress shrinks single records, with run-length encoding or Zstandard.
//
// An encoded record is its original length as a uvarint, then one Zstandard frame or a series of RLE steps.
// A step is
//
//	L R F [uvarint] [uvarint] literals
//
// and stands for its L literal bytes followed by R copies of the byte F. L, R and F take one byte each, so a
// padded field costs its text and three bytes. A count of 255 is increased by a uvarint, L's before R's.
package compress

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Codec says how one record is stored. It fits in two bits.
type Codec uint8

// The codecs. Their numbers are stored on disk.
const (
	Raw Codec = iota
	CodecRLE
	CodecZstd
)

// ErrCorrupt means that the bytes given to [Decode] are not an encoded record of an allowed length.
var ErrCorrupt = errors.New("compressed record is corrupt")

// Stats counts the work of compression or of expansion.
type Stats struct {
	Requests uint64 `json:"requests"`
	Failures uint64 `json:"failures"` // records that would not shrink, or would not expand
	BytesIn  uint64 `json:"bytes_in"`
	BytesOut uint64 `json:"bytes_out"`
}

// Encode appends the encoded form of src to dst. If that would not be shorter than src, or m asks for no
// compression, it returns dst at its old length and [Raw].
//
// It may use all of dst's spare capacity, which must not overlap src. RLE allocates nothing if len(src) bytes are
// spare; Zstandard needs a little more. Encode is safe for concurrent use.
func Encode(dst, src []byte, m Mode) ([]byte, Codec) {
	if len(src) > math.MaxInt32 {
		return dst, Raw
	}
	out, codec := dst, Raw
	switch m {
	case RLE, Any:
		out, codec = appendRLE(dst, src, haveAVX2), CodecRLE
	case Zstd:
		out, codec = appendZstd(dst, src), CodecZstd
	}
	if n := len(out) - len(dst); n == 0 || n >= len(src) {
		return out[:len(dst)], Raw
	}
	return out, codec
}

// Decode appends the record that src encodes to dst; with [Raw], that is src itself. If src is malformed, states
// a length over limit or does not expand to exactly the length that it states, Decode returns dst at its old
// length and an error that wraps [ErrCorrupt]. It is safe for concurrent use.
func Decode(dst, src []byte, c Codec, limit int) ([]byte, error) {
	size, width := uint64(len(src)), 0
	if c > CodecZstd {
		return dst, fmt.Errorf("%w: unknown codec %d", ErrCorrupt, c)
	}
	if c != Raw {
		if size, width = binary.Uvarint(src); width <= 0 {
			return dst, fmt.Errorf("%w: its length is unreadable", ErrCorrupt)
		}
	}
	if limit = min(limit, math.MaxInt32); limit < 0 || size > uint64(limit) {
		return dst, fmt.Errorf("%w: its length of %d bytes is over the limit of %d", ErrCorrupt, size, limit)
	}

	dst = slices.Grow(dst, int(size))
	end := len(dst) + int(size)
	record, body := dst[len(dst):end:end], src[width:]
	var err error
	switch c {
	case Raw:
		copy(record, body)
	case CodecRLE:
		err = expandRLE(record, body)
	case CodecZstd:
		err = expandZstd(record, body)
	}
	if err != nil {
		return dst, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return dst[:end], nil
}

var errLength = errors.New("it does not expand to the length that it states")
