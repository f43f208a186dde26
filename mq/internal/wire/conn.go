// Package wire is the protocol of channels and clients, as docs/protocol.md describes it.
package wire

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"example.com/reclog/internal/format"
)

// Each side starts with the magic and its version. A frame is then its length, a checksum, its kind and its body.
const (
	magic       = "reclogMQ"
	version     = 1
	headerBytes = 8

	helloBytesMax = 32 << 10
	overheadBytes = headersBytesMax + 64<<10 // what a frame may hold besides a message's body
	flushBytes    = 64 << 10
	stepBytes     = 256 << 10 // of a write, which must make this much progress within the patience
)

// HandshakeTime bounds a connection's set-up: TCP, TLS and the hellos.
const HandshakeTime = 10 * time.Second

// ErrProtocol means that the partner sent what it should not have.
var ErrProtocol = errors.New("mq: protocol error")

// A Conn carries frames. One goroutine may send while another receives.
type Conn struct {
	conn  net.Conn
	ctx   context.Context
	abort context.CancelCauseFunc
	cut   chan struct{} // closed once an abort has interrupted all I/O

	in       *bufio.Reader
	greeted  bool
	limit    int
	patience time.Duration
	large    *[]byte // the last frame, if it did not fit in the reader

	out       *[]byte
	turns     bool // nobody here reads during a write, and the partner does nothing else
	writing   chan struct{}
	handshake *time.Timer
	heartbeat *time.Timer
}

// An idle connection has no buffer but its small reader.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func recycle(b **[]byte) {
	if *b != nil && cap(**b) <= 1<<20 {
		**b = (**b)[:0]
		buffers.Put(*b)
	}
	*b = nil
}

// New starts the protocol on a connection, which is aborted when ctx ends, or if Agree is not called in time.
func New(ctx context.Context, conn net.Conn) *Conn {
	start := append([]byte(magic), version)
	c := &Conn{conn: conn, limit: helloBytesMax, out: &start, writing: make(chan struct{}, 1), cut: make(chan struct{})}
	c.ctx, c.abort = context.WithCancelCause(ctx)
	c.in = bufio.NewReader(patient{c})
	c.handshake = time.AfterFunc(HandshakeTime, func() { c.abort(fmt.Errorf("mq: no handshake within %v", HandshakeTime)) })
	context.AfterFunc(c.ctx, func() {
		_ = conn.SetDeadline(time.Now())
		close(c.cut)
	})
	return c
}

// Context ends when the connection does, with the cause.
func (c *Conn) Context() context.Context { return c.ctx }

// Abort interrupts all that uses the connection.
func (c *Conn) Abort(cause error) { c.abort(cause) }

// Agree ends the handshake. From now on a heartbeat is sent at each interval, and two of silence end the connection.
func (c *Conn) Agree(terms *Hello) {
	c.handshake.Stop()
	c.limit, c.patience = terms.MessageBytes+overheadBytes, 2*terms.Heartbeat
	c.turns = terms.Type == ServerConnection
	if interval := terms.Heartbeat; interval > 0 {
		c.writing <- struct{}{} // so that the first sees its timer
		defer func() { <-c.writing }()
		c.heartbeat = time.AfterFunc(interval, func() {
			if c.Signal(KindHeartbeat) == nil {
				c.heartbeat.Reset(interval)
			}
		})
	}
}

type patient struct{ *Conn }

func (c patient) Read(b []byte) (int, error) {
	if c.patience > 0 {
		_ = c.conn.SetReadDeadline(time.Now().Add(c.patience))
	}
	if err := c.ctx.Err(); err != nil { // or that may have undone an abort's deadline
		return 0, err
	}
	return c.conn.Read(b)
}

// fail aborts the connection, and returns the first reason for that.
func (c *Conn) fail(err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded) && c.ctx.Err() == nil:
		err = fmt.Errorf("mq: nothing came from the partner for %v", c.patience)
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("mq: the partner closed the connection: %w", io.ErrUnexpectedEOF)
	}
	c.abort(err)
	return context.Cause(c.ctx)
}

// A Frame is valid until the next is received.
type Frame struct {
	Kind Kind
	data []byte
}

// Decode fills a zero body, which must be of the frame's kind.
func (f Frame) Decode(b Body) error {
	if f.Kind != b.kind() {
		return fmt.Errorf("%w: a frame of kind %d came in place of one of kind %d", ErrProtocol, f.Kind, b.kind())
	}
	c := format.Coder{Bytes: f.data, Decoding: true}
	b.code(&c)
	if !c.Done() {
		return fmt.Errorf("%w: a frame of kind %d is malformed", ErrProtocol, f.Kind)
	}
	return nil
}

// Receive returns the next frame that is no heartbeat. An [End] is its error. Any error aborts the connection.
func (c *Conn) Receive() (Frame, error) {
	for {
		f, err := c.read()
		if err == nil && f.Kind == KindEnd {
			end := new(End)
			err = cmp.Or(f.Decode(end), error(end))
		}
		if err != nil {
			return Frame{}, c.fail(err)
		} else if f.Kind != KindHeartbeat {
			return f, nil
		}
	}
}

// Expect receives a frame into a zero body.
func (c *Conn) Expect(b Body) error {
	f, err := c.Receive()
	if err != nil {
		return err
	} else if err := f.Decode(b); err != nil {
		return c.fail(err)
	}
	return nil
}

func (c *Conn) readGreeting() error {
	switch b, err := c.take(len(magic) + 1); {
	case err != nil && c.ctx.Err() == nil:
		return fmt.Errorf("mq: no greeting came, perhaps because TLS is not set up alike at both ends: %s", err.Error())
	case err != nil:
		return err
	case string(b[:len(magic)]) != magic:
		return fmt.Errorf("%w: the partner is not reclog, or only one end uses TLS", ErrProtocol)
	case b[len(magic)] != version:
		return fmt.Errorf("%w: versions %d and %d cannot talk", ErrProtocol, b[len(magic)], version)
	}
	return nil
}

func (c *Conn) read() (Frame, error) {
	recycle(&c.large)
	if !c.greeted {
		if err := c.readGreeting(); err != nil {
			return Frame{}, err
		}
		c.greeted = true
	}
	header, err := c.take(headerBytes)
	if err != nil {
		return Frame{}, err
	}
	length, sum := int64(binary.LittleEndian.Uint32(header)), binary.LittleEndian.Uint32(header[4:])
	if length == 0 || length > int64(c.limit) {
		return Frame{}, fmt.Errorf("%w: a frame of %d bytes; want 1 to %d", ErrProtocol, length, c.limit)
	}
	b, err := c.take(int(length))
	if err != nil {
		return Frame{}, err
	} else if format.Checksum(b) != sum {
		return Frame{}, fmt.Errorf("%w: a frame was damaged on its way", ErrProtocol)
	}
	return Frame{Kind(b[0]), b[1:]}, nil
}

func (c *Conn) take(n int) ([]byte, error) {
	if n <= c.in.Size() {
		b, err := c.in.Peek(n)
		_, _ = c.in.Discard(len(b))
		return b, err
	}
	c.large = buffers.Get().(*[]byte)
	*c.large = slices.Grow(*c.large, n)[:n]
	_, err := io.ReadFull(c.in, *c.large)
	return *c.large, err
}

func appendFrame(b []byte, kind Kind, body Body) []byte {
	c := format.Coder{Bytes: append(append(b, make([]byte, headerBytes)...), byte(kind))}
	if body != nil {
		body.code(&c)
	}
	frame := c.Bytes[len(b):]
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-headerBytes))
	binary.LittleEndian.PutUint32(frame[4:], format.Checksum(frame[headerBytes:]))
	return c.Bytes
}

// Queue adds a frame to those that the next Send sends, unless they are many already.
func (c *Conn) Queue(b Body) error {
	if c.out == nil {
		c.out = buffers.Get().(*[]byte)
	}
	*c.out = appendFrame(*c.out, b.kind(), b)
	if len(*c.out) < flushBytes {
		return nil
	}
	return c.Flush()
}

// Flush sends what is queued. An error aborts the connection.
func (c *Conn) Flush() error {
	if c.out == nil {
		return nil
	}
	defer recycle(&c.out)
	return c.write(*c.out, c.turns && c.patience > 0 && len(*c.out) > c.in.Size())
}

// Send sends what is queued, and a frame.
func (c *Conn) Send(b Body) error {
	if err := c.Queue(b); err != nil {
		return err
	}
	return c.Flush()
}

// Signal sends a frame with no body. Any goroutine may call it.
func (c *Conn) Signal(kind Kind) error { return c.write(appendFrame(nil, kind, nil), false) }

// write must be watched if it can fill the network's buffers while no reader would notice the partner's silence.
func (c *Conn) write(b []byte, watched bool) error {
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	var watch *time.Timer
	if watched {
		watch = time.AfterFunc(c.patience, func() { c.abort(fmt.Errorf("mq: the partner took nothing for %v", c.patience)) })
		defer watch.Stop()
	}
	for step := range slices.Chunk(b, stepBytes) {
		if c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		} else if _, err := c.conn.Write(step); err != nil {
			return c.fail(err)
		} else if watched {
			watch.Reset(c.patience)
		}
	}
	return nil
}

// Close tells the partner why, if that can be done within a second, and closes the connection.
func (c *Conn) Close(end End) {
	c.abort(net.ErrClosed)
	<-c.cut
	c.writing <- struct{}{}
	defer func() { <-c.writing }()
	c.handshake.Stop()
	if c.heartbeat != nil {
		c.heartbeat.Stop()
	}
	_ = c.conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = c.conn.Write(appendFrame(*cmp.Or(c.out, new([]byte)), KindEnd, &end))
	_ = c.conn.Close()
}
