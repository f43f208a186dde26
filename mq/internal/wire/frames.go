package wire

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"example.com/reclog/internal/format"
	"example.com/reclog/store"
)

// A Kind says what a frame holds.
type Kind uint8

// The kinds. A heartbeat and a cancel hold nothing.
const (
	KindHello Kind = 1 + iota
	KindEnd
	KindHeartbeat
	KindPosition
	KindMessage
	KindRequest
	KindReply
	KindCancel
)

// A Body is what a frame holds.
type Body interface {
	kind() Kind
	code(*format.Coder)
}

// A Hello is each side's first frame. The answer gives the terms that both keep to.
type Hello struct {
	Channel, Type, QueueManager string
	Ping                        bool // the caller only wants to know that it would be accepted
	BatchSize, MessageBytes     int
	Heartbeat                   time.Duration
	Greeting                    []byte // for a cluster
}

// The Types in a client's Hello, and in the answer.
const (
	Client           = "CLNTCONN"
	ServerConnection = "SVRCONN"
)

func (*Hello) kind() Kind { return KindHello }

func (h *Hello) code(c *format.Coder) {
	c.Text(&h.Channel)
	c.Text(&h.Type)
	c.Text(&h.QueueManager)
	c.Flag(&h.Ping)
	format.Number(c, &h.BatchSize)
	format.Number(c, &h.MessageBytes)
	format.Number(c, &h.Heartbeat)
	c.Data(&h.Greeting)
	if c.Decoding {
		h.Greeting = slices.Clone(h.Greeting)
	}
}

// An End is a side's last frame, and the error that its partner gets.
type End struct { //nolint:errname // it is named for its frame
	Normal bool // nothing went wrong
	Reason string
}

func (*End) kind() Kind { return KindEnd }

func (e *End) code(c *format.Coder) {
	c.Flag(&e.Normal)
	codeReason(c, &e.Reason)
}

const reasonBytesMax = 1 << 10

// codeReason keeps an error's text short and printable, since it ends up in logs and on terminals.
func codeReason(c *format.Coder, reason *string) {
	text := printable(*reason)
	c.Text(&text)
	if c.Decoding {
		*reason = printable(text)
	}
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, strings.ToValidUTF8(text[:min(len(text), reasonBytesMax)], ""))
}

func (e *End) Error() string { return "the partner says: " + e.Reason }

// A Position is the id of a batch, and the sequence number of its last message. A sender ends a batch with one. A
// receiver gives the last that it has committed, after the hellos and after each batch.
type Position struct {
	Batch    uint64 `json:"batch"`
	Sequence uint64 `json:"sequence"`
	Reset    bool   `json:"-"` // the receiver is to take this sequence number as its own
	Fit      int    `json:"-"` // the receiver has refused a batch, of which only so many messages had room
}

func (*Position) kind() Kind { return KindPosition }

func (p *Position) code(c *format.Coder) {
	format.Number(c, &p.Batch)
	format.Number(c, &p.Sequence)
	c.Flag(&p.Reset)
	format.Number(c, &p.Fit)
}

// A Message is a store's. Once decoded, its body refers to the frame.
type Message store.Message

func (*Message) kind() Kind { return KindMessage }

// headersBytesMax is the store's limit, with room for the headers of a dead letter.
const headersBytesMax = 1<<20 + 128<<10

func (m *Message) code(c *format.Coder) {
	c.Text(&m.ID)
	c.Text(&m.CorrelationID)
	format.Number(c, &m.Priority)
	format.Number(c, &m.Attempts)
	codeTime(c, &m.Enqueued)
	codeTime(c, &m.NotBefore)
	count := len(m.Headers)
	format.Number(c, &count)
	if !c.Decoding {
		for key, value := range m.Headers {
			c.Text(&key)
			c.Text(&value)
		}
	} else if count > 0 {
		m.Headers = map[string]string{}
		for size := 0; count > 0 && c.Require(size <= headersBytesMax); count-- {
			var key, value string
			c.Text(&key)
			c.Text(&value)
			m.Headers[key], size = value, size+len(key)+len(value)+2
		}
	}
	c.Data(&m.Body)
}

func codeTime(c *format.Coder, t *time.Time) {
	since := max(t.Sub(time.Unix(0, 0)), 0)
	format.Number(c, &since)
	if c.Decoding && since > 0 {
		*t = time.Unix(0, int64(since))
	}
}

// An Op is what a client asks for.
type Op uint8

// The ops.
const (
	Enqueue Op = 1 + iota
	Put        // Enqueue, and then Commit
	Dequeue
	DequeueWait
	Commit
	Rollback
)

// A Request is a client's call. A dequeue gives only any correlation id in its message.
type Request struct {
	Op      Op
	Queue   string
	Message Message
}

func (*Request) kind() Kind { return KindRequest }

func (r *Request) code(c *format.Coder) {
	format.Number(c, &r.Op)
	c.Text(&r.Queue)
	r.Message.code(c)
}

// A Reply answers a request.
type Reply struct {
	Err     error
	Message Message
}

// ErrRefused means that a queue is not one that a client or a partner may use.
var ErrRefused = errors.New("mq: refused")

// ErrUnresolved means that no full repository has said where a cluster queue is.
var ErrUnresolved = errors.New("mq: no full repository has answered")

// sentinels are numbered from 2 in a reply, where 0 is success and 1 any other error.
var sentinels = []error{
	store.ErrUnknownOutcome, store.ErrEmpty, store.ErrQueueFull, store.ErrNoObject, store.ErrTooLarge, store.ErrFull, ErrRefused, context.Canceled,
	store.ErrDeadlock, ErrUnresolved,
}

type remoteError struct {
	text     string
	sentinel error
}

func (e *remoteError) Error() string { return e.text }
func (e *remoteError) Unwrap() error { return e.sentinel }

func (*Reply) kind() Kind { return KindReply }

func (r *Reply) code(c *format.Coder) {
	var number int
	var text string
	if r.Err != nil {
		number, text = 2+slices.IndexFunc(sentinels, func(s error) bool { return errors.Is(r.Err, s) }), r.Err.Error()
	}
	format.Number(c, &number)
	codeReason(c, &text)
	if c.Decoding && number > 0 {
		e := &remoteError{text: text}
		r.Err = e
		if number >= 2 && number-2 < len(sentinels) {
			e.sentinel = sentinels[number-2]
		}
	}
	r.Message.code(c)
}
