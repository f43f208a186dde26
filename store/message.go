package store

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"time"
)

// A Message is what a queue holds.
type Message struct {
	Body []byte // up to 100 MiB
	// ID names the message in the log and the feed. Enqueue makes one up if it is empty. It need not be unique.
	ID            string
	CorrelationID string            // to dequeue it by; like ID, up to 256 bytes
	Headers       map[string]string // up to 1 MiB in all
	Priority      int               // 0 to 9; higher goes first
	NotBefore     time.Time         // if in the future, it is delivered no sooner

	// Enqueue ignores these.
	Enqueued time.Time
	Attempts int // how many times [Store.Receive] has leased it out, this time included

	lease lease
}

const (
	priorities      = 10
	idBytesMax      = 256
	headersBytesMax = 1 << 20
)

// Check returns the error that Enqueue would for a message beyond the limits.
func (m *Message) Check() error {
	headers := 0
	for k, v := range m.Headers {
		headers += len(k) + len(v) + 2
	}
	switch {
	case m.Priority < 0 || m.Priority >= priorities:
		return fmt.Errorf("store: priority %d; want 0 to 9", m.Priority)
	case len(m.Body) > ValueBytesMax:
		return tooLarge("message", len(m.Body), "100 MiB")
	case max(len(m.ID), len(m.CorrelationID)) > idBytesMax:
		return tooLarge("message id", max(len(m.ID), len(m.CorrelationID)), "256 bytes")
	case headers > headersBytesMax:
		return tooLarge("set of headers", headers, "1 MiB")
	}
	return nil
}

// appendHead appends what comes before the headers and the body. The correlation id is first, so that the index entry can
// be found from that.
func (m *Message) appendHead(b, id []byte, now time.Time) []byte {
	b = appendField(appendField(b, m.CorrelationID), id)
	return appendNumbers(b, uint64(instant(now)), uint64(instant(m.NotBefore)), uint64(len(m.Headers)))
}

func (m *Message) encodeHeaders() (b []byte) {
	if len(m.Headers) > 0 { // sorting none would allocate
		for _, k := range slices.Sorted(maps.Keys(m.Headers)) {
			b = appendField(appendField(b, k), m.Headers[k])
		}
	}
	return b
}

// parseMessage decodes the message at a key. Its body refers to b.
func parseMessage(key []byte, t tag, b []byte) (Message, error) {
	f := fields{rest: b}
	m := Message{CorrelationID: string(f.bytes()), ID: string(f.bytes()), Attempts: t.attempts()}
	m.Enqueued, m.NotBefore = timeOf(f.number()), timeOf(f.number())
	for n := f.number(); n > 0 && !f.bad; n-- {
		if m.Headers == nil {
			m.Headers = map[string]string{}
		}
		k := string(f.bytes())
		m.Headers[k] = string(f.bytes())
	}
	if f.bad || len(key) < readyKeyBytes {
		return Message{}, errMalformed
	}
	m.Priority, m.Body = priorities-1-placeOf(key).lane, f.rest
	return m, nil
}

// instant returns nanoseconds since 1970, held within range, or 0 for the zero time.
func instant(t time.Time) int64 {
	switch seconds := t.Unix(); {
	case seconds < 0:
		return 0
	case seconds >= math.MaxInt64/int64(time.Second):
		return math.MaxInt64
	}
	return t.UnixNano()
}

func timeOf(instant uint64) time.Time {
	if instant == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(instant))
}

// A place orders a message in its queue: by lane, which is its priority from the top, and then by when it came.
type place struct {
	lane int
	seq  uint64
}

// A queue's tree has three kinds of key, each ending in a place. A message is under one of the first two.
const (
	readyKeys      = 1 // it can be dequeued
	timedKeys      = 2 // and then when it falls due: it is delayed, or out on lease
	correlatedKeys = 3 // and then the hash of a correlation id: an index of the ready messages

	readyKeyBytes   = 10
	indexEntryBytes = 32 // in a page, at most
)

// A queueKey is a key and its length, with no allocation.
type queueKey struct {
	b [readyKeyBytes + 8]byte
	n int
}

func (k *queueKey) bytes() []byte { return k.b[:k.n] }

func keyOf(b []byte) (k queueKey) {
	k.n = copy(k.b[:], b)
	return k
}

func (p place) ready() queueKey {
	k := queueKey{n: readyKeyBytes}
	k.b[0], k.b[1] = readyKeys, byte(p.lane)
	binary.BigEndian.PutUint64(k.b[2:], p.seq)
	return k
}

func (p place) under(kind byte, by uint64) queueKey {
	k := queueKey{n: readyKeyBytes + 8}
	k.b[0], k.b[9] = kind, byte(p.lane)
	binary.BigEndian.PutUint64(k.b[1:], by)
	binary.BigEndian.PutUint64(k.b[10:], p.seq)
	return k
}

func placeOf(key []byte) place {
	tail := key[len(key)-9:]
	return place{int(tail[0]) % priorities, binary.BigEndian.Uint64(tail[1:])}
}

func dueOf(timedKey []byte) int64 { return int64(binary.BigEndian.Uint64(timedKey[1:])) }

func hashOf(correlationID []byte) uint64 {
	h := fnv.New64a()
	_, _ = h.Write(correlationID)
	return h.Sum64()
}
