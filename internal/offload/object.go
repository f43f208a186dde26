package offload

import (
	"cmp"
	"context"
	"io"
	"sync"

	"example.com/reclog/archive"
	"example.com/reclog/vfs"
)

// CopyObject puts an object of one destination in another.
func CopyObject(ctx context.Context, from, to archive.Destination, name string) error {
	object, err := from.Open(ctx, name)
	if err != nil {
		return err
	}
	defer object.Close()
	content := newStream(ctx, object, 0)
	defer content.close()
	return to.Put(ctx, name, content)
}

// A stream keeps so many spans on their way.
const (
	spanBytes  = 1 << 20
	spansAhead = 4
)

// A stream's spans share one buffer, which is then large enough for huge pages.
type streamBuffer [spansAhead * spanBytes]byte

var streamBuffers = sync.Pool{New: func() any { return (*streamBuffer)(vfs.Buffer(spansAhead * spanBytes)) }}

// A stream reads an object in order, and fetches what comes next while its caller deals with what has come.
type stream struct {
	ctx    context.Context // of the caller, who may change between reads
	object archive.Object
	offset int64   // of the next byte to be read
	spans  []*span // the first has that byte
	buffer *streamBuffer

	fetching context.Context
	stop     context.CancelFunc
}

// A span starts at a multiple of its size, so that a folder reads it from the disk and leaves the page cache alone.
type span struct {
	bytes   []byte
	fetched chan struct{}
	err     error
}

func newStream(ctx context.Context, object archive.Object, offset int64) *stream {
	s := &stream{ctx: ctx, object: object, offset: offset, buffer: streamBuffers.Get().(*streamBuffer)}
	s.fetching, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	size, within := s.object.Size(), s.offset%spanBytes
	if s.offset >= size {
		return 0, io.EOF
	} else if err := cmp.Or(s.ctx.Err(), s.fetching.Err()); err != nil {
		return 0, err
	}
	for at := s.offset - within + int64(len(s.spans))*spanBytes; at < size && len(s.spans) < spansAhead; at += spanBytes {
		s.spans = append(s.spans, s.fetch(at, min(spanBytes, size-at)))
	}
	first := s.spans[0]
	select {
	case <-first.fetched:
	case <-s.ctx.Done():
		return 0, s.ctx.Err()
	}
	if first.err != nil {
		return 0, first.err
	}
	n := copy(p, first.bytes[within:])
	if s.offset += int64(n); within+int64(n) == spanBytes {
		s.dropSpan()
	}
	return n, nil
}

func (s *stream) fetch(offset, size int64) *span {
	next := &span{bytes: s.buffer[offset%int64(len(s.buffer)):][:size], fetched: make(chan struct{})}
	go func() {
		defer close(next.fetched)
		next.err = s.object.ReadAt(s.fetching, next.bytes, offset)
	}()
	return next
}

func (s *stream) dropSpan() {
	<-s.spans[0].fetched
	s.spans[0], s.spans = nil, s.spans[1:]
}

// close waits for every fetch, and is called once. It leaves the object open.
func (s *stream) close() {
	for s.stop(); len(s.spans) > 0; {
		s.dropSpan()
	}
	streamBuffers.Put(s.buffer)
}
