package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/format"
	"example.com/reclog/store"
)

// A recording is a connection from which only these bytes come.
type recording struct {
	net.Conn
	from io.Reader
}

func (r recording) Read(b []byte) (int, error) { return r.from.Read(b) }
func (recording) Write(b []byte) (int, error)  { return len(b), nil }
func (recording) SetDeadline(time.Time) error  { return nil }
func (recording) Close() error                 { return nil }

func play(t *testing.T, stream []byte) *Conn {
	t.Helper()
	c := New(t.Context(), recording{from: bytes.NewReader(stream)})
	t.Cleanup(func() { c.Close(End{}) })
	return c
}

func stream(bodies ...Body) []byte {
	b := append([]byte(magic), version)
	for _, body := range bodies {
		b = appendFrame(b, body.kind(), body)
	}
	return b
}

func samples() []Body {
	m := Message{
		Body: bytes.Repeat([]byte("body"), 1100), ID: "id", CorrelationID: "order 7", Headers: map[string]string{"a": "1", "": ""},
		Priority: 9, Attempts: 2, Enqueued: time.Unix(1e9, 1), NotBefore: time.Unix(2e9, 0),
	}
	return []Body{
		&Hello{Channel: "A.B", Type: "SDR", QueueManager: "A", Ping: true, BatchSize: 50, MessageBytes: 4 << 20, Heartbeat: time.Minute, Greeting: []byte{1}},
		&Position{Batch: 1<<64 - 1, Sequence: 7, Reset: true, Fit: 3},
		&m,
		&Request{Op: Put, Queue: "Q", Message: m},
		&Reply{Err: &remoteError{"full", store.ErrQueueFull}, Message: m},
		&End{Normal: true, Reason: "done"},
	}
}

func zero(kind Kind) Body {
	return map[Kind]Body{
		KindHello: new(Hello), KindEnd: new(End), KindPosition: new(Position), KindMessage: new(Message), KindRequest: new(Request), KindReply: new(Reply),
	}[kind]
}

func TestEveryBodyArrivesAsItWasSent(t *testing.T) {
	c := play(t, stream(samples()...))
	for _, want := range samples() {
		got := zero(want.kind())
		if err := c.Expect(got); want.kind() == KindEnd {
			assert.Equal(t, want, err)
		} else {
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
}

func TestAReplyKeepsTheErrorsToDecideOn(t *testing.T) {
	for _, cause := range append([]error{io.ErrClosedPipe}, sentinels...) {
		var got Reply
		require.NoError(t, play(t, stream(&Reply{Err: fmt.Errorf("x: %w", cause)})).Expect(&got))
		require.EqualError(t, got.Err, "x: "+cause.Error())
		for _, s := range sentinels {
			assert.Equal(t, errors.Is(cause, s), errors.Is(got.Err, s), "%v as %v", cause, s)
		}
	}
}

func TestABadStreamIsNamed(t *testing.T) {
	good := stream(&Position{Batch: 1})
	flipped := bytes.Clone(good)
	flipped[len(good)-1] ^= 1
	length := func(n uint32) []byte { return binary.LittleEndian.AppendUint64(stream(), uint64(n)) }
	for want, b := range map[string][]byte{
		"the partner is not reclog":    []byte("GET / HTTP/1.1\r\n"),
		"versions 2 and 1":             []byte(magic + "\x02"),
		"no greeting came":             nil,
		"a frame of 0 bytes":           length(0),
		"a frame of 32769 bytes":       length(helloBytesMax + 1),
		"a frame of 4294967295 bytes":  length(1<<32 - 1),
		"damaged":                      flipped,
		"closed the connection":        good[:len(good)-1],
		"in place of one of kind 4":    stream(&Hello{}),
		"a frame of kind 4 is malform": appendFrame(stream(), KindPosition, &Hello{}),
	} {
		c := play(t, b)
		require.ErrorContains(t, c.Expect(new(Position)), want)
		require.ErrorContains(t, c.Send(new(Position)), want)
	}
}

func TestTheTermsBoundAFrame(t *testing.T) {
	largest := &Message{Body: make([]byte, 100), Headers: map[string]string{"k": strings.Repeat("v", 1<<20)}}
	c := play(t, stream(largest, &Message{Body: make([]byte, 100+overheadBytes)}))
	c.Agree(&Hello{MessageBytes: 100})
	require.NoError(t, c.Expect(new(Message)))
	require.ErrorIs(t, c.Expect(new(Message)), ErrProtocol)
}

func TestAPartnersReasonIsShortAndPrintable(t *testing.T) {
	reason := "a\x1b[2J\n\xff" + strings.Repeat("é", 2000)
	c := format.Coder{Bytes: []byte{0}}
	c.Text(&reason)
	var end End
	require.NoError(t, Frame{KindEnd, c.Bytes}.Decode(&end))
	assert.Equal(t, "a [2J "+strings.Repeat("é", 508), end.Reason)
}

// piped runs a test on a connection whose other end has no buffer.
func piped(t *testing.T, test func(*testing.T, *Conn, net.Conn)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		c := New(t.Context(), near)
		defer c.Close(End{})
		test(t, c, far)
	})
}

func TestAHandshakeThatTricklesIsEnded(t *testing.T) {
	piped(t, func(t *testing.T, c *Conn, far net.Conn) {
		start := time.Now()
		go func() {
			for _, b := range stream(&Hello{})[:4] {
				_, _ = far.Write([]byte{b})
				time.Sleep(3 * time.Second / 2)
			}
		}()
		require.ErrorContains(t, c.Expect(new(Hello)), "no handshake")
		assert.Equal(t, HandshakeTime, time.Since(start))
	})
}

func TestHeartbeatsKeepAConnectionAndSilenceEndsIt(t *testing.T) {
	piped(t, func(t *testing.T, c *Conn, far net.Conn) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour+time.Second)
		defer cancel()
		partner, start, terms := New(ctx, far), time.Now(), &Hello{Heartbeat: time.Minute}
		go func() {
			assert.NoError(t, partner.Flush())
			partner.Agree(terms)
			_, _ = io.Copy(io.Discard, far)
		}()
		c.Agree(terms)
		_, err := c.Receive()
		require.ErrorContains(t, err, "nothing came from the partner for 2m")
		assert.Equal(t, time.Hour+2*time.Minute, time.Since(start))
	})
}

func TestAReplyMayGoSlowlyButMustNotStall(t *testing.T) {
	piped(t, func(t *testing.T, c *Conn, far net.Conn) {
		start := time.Now()
		go func() {
			for range 4 {
				time.Sleep(90 * time.Second)
				_, _ = io.CopyN(io.Discard, far, stepBytes)
			}
		}()
		c.Agree(&Hello{Type: ServerConnection, Heartbeat: time.Minute})
		require.ErrorContains(t, c.Send(&Reply{Message: Message{Body: make([]byte, 5*stepBytes)}}), "took nothing")
		assert.Equal(t, 8*time.Minute, time.Since(start))
	})
}

func FuzzReceive(f *testing.F) {
	f.Add(stream(samples()...))
	f.Add(appendFrame(stream(&Position{}), KindHeartbeat, nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		c := play(t, b)
		for {
			frame, err := c.Receive()
			if err != nil {
				require.Error(t, c.Context().Err())
				return
			}
			require.Less(t, len(frame.data), helloBytesMax)
			whole := append([]byte{byte(frame.Kind)}, frame.data...)
			require.True(t, bytes.Contains(b, append(binary.LittleEndian.AppendUint32(nil, format.Checksum(whole)), whole...)))
		}
	})
}

func FuzzBodies(f *testing.F) {
	for _, body := range samples() {
		f.Add(byte(body.kind()), appendFrame(nil, body.kind(), body)[headerBytes+1:])
	}
	f.Fuzz(func(t *testing.T, kind byte, data []byte) {
		first, second := zero(Kind(kind)), zero(Kind(kind))
		if first == nil {
			return
		} else if err := (Frame{Kind(kind), data}).Decode(first); err != nil {
			require.ErrorIs(t, err, ErrProtocol)
			return
		}
		require.NoError(t, Frame{Kind(kind), appendFrame(nil, Kind(kind), first)[headerBytes+1:]}.Decode(second))
		require.Equal(t, first, second)
		if end, ok := first.(*End); ok {
			require.False(t, strings.ContainsFunc(end.Reason, unicode.IsControl))
		}
	})
}
