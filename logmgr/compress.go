package logmgr

import (
	"context"

	"example.com/reclog/compress"
	"example.com/reclog/internal/bsds"
)

// SetCompression changes how records are compressed from now on, durably. Those already written stay readable.
func (l *Log) SetCompression(ctx context.Context, mode compress.Mode) error {
	if !mode.Valid() {
		return badCompression(mode)
	}
	return l.update(ctx, 0, func(s *bsds.State) error {
		s.Compression = mode
		return nil
	})
}

// compress returns data as it is to be stored, in b if that is compressed.
func (l *Log) compress(b *batch, data []byte, mode compress.Mode) (stored []byte, codec compress.Codec) {
	start := len(b.compressed)
	if b.compressed, codec = compress.Encode(b.compressed, data, mode); codec == compress.Raw {
		stored = data
	} else {
		stored = b.compressed[start:]
	}
	l.compression.Add(len(data), len(stored), codec == compress.Raw)
	return stored, codec
}

func (l *Log) compressParts(parts [3][]byte, mode compress.Mode) (stored []byte, codec compress.Codec, done func()) {
	b := batches.Get().(*batch)
	b.joined = append(append(append(b.joined[:0], parts[0]...), parts[1]...), parts[2]...)
	stored, codec = l.compress(b, b.joined, mode)
	return stored, codec, func() { b.recycle() }
}
