package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"example.com/reclog/rba"
	"example.com/reclog/store"
)

// A message is a line of an extract: an enqueue or a dequeue.
type message struct {
	Outcome   string       `json:"outcome,omitempty"`
	Action    store.Action `json:"action"`
	Queue     string       `json:"queue"`
	Structure string       `json:"structure,omitempty"`
	Log       string       `json:"log,omitempty"`
	RBA       rba.RBA      `json:"rba"`
	URID      rba.RBA      `json:"urid"`
	Time      time.Time    `json:"time"`
	Sequence  uint64       `json:"sequence"`

	ID            exact      `json:"id"`
	CorrelationID exact      `json:"correlation_id,omitempty"`
	Priority      int        `json:"priority,omitempty"`
	NotBefore     time.Time  `json:"not_before,omitzero"`
	Headers       [][2]exact `json:"headers,omitempty"`
	Body          exact      `json:"body,omitempty"`
}

func newMessage(e *entry, c *store.Change) *message {
	from := &c.Message
	m := &message{
		Action: c.Action, Queue: c.Queue, Structure: c.Structure, Log: e.log.name, RBA: e.RBA, URID: e.URID,
		Time: e.LRSN.Time(), Sequence: c.Sequence,
		ID: exact(from.ID), CorrelationID: exact(from.CorrelationID), Priority: from.Priority, NotBefore: from.NotBefore.UTC(),
		Body: exact(from.Body),
	}
	for _, name := range slices.Sorted(maps.Keys(from.Headers)) {
		m.Headers = append(m.Headers, [2]exact{exact(name), exact(from.Headers[name])})
	}
	return m
}

func (m *message) forStore() store.Message {
	headers := make(map[string]string, len(m.Headers))
	for _, h := range m.Headers {
		headers[string(h[0])] = string(h[1])
	}
	return store.Message{
		Body: []byte(m.Body), ID: string(m.ID), CorrelationID: string(m.CorrelationID), Headers: headers,
		Priority: m.Priority, NotBefore: m.NotBefore,
	}
}

// readMessages calls visit with each line of an extract. An error names the line.
func readMessages(r io.Reader, visit func(line int, m *message) error) error {
	lines := bufio.NewReaderSize(r, flushBytes)
	for n := 1; ; n++ {
		line, readErr := lines.ReadBytes('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		if len(bytes.TrimSpace(line)) > 0 {
			var m message
			err := m.parse(line)
			if err == nil {
				err = visit(n, &m)
			}
			if err != nil {
				return fmt.Errorf("line %d: %w", n, err)
			}
		}
		if readErr != nil {
			return nil
		}
	}
}

func (m *message) parse(line []byte) error {
	err := json.Unmarshal(line, m)
	if err == nil && (m.Queue == "" || m.Action != store.ActionEnqueue && m.Action != store.ActionDequeue) {
		err = errors.New(`want a "queue", and an "action" of enqueue or dequeue`)
	}
	if err != nil {
		return fmt.Errorf("not a message from logprint --extract: %w", err)
	}
	return nil
}

// An exact is any bytes. In JSON it is a string if they are UTF-8, and otherwise {"base64": ...}.
type exact string

type encoded struct {
	Base64 []byte `json:"base64"`
}

func (x exact) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(x)) {
		return inJSON.appendQuoted(nil, []byte(x)), nil
	}
	return json.Marshal(encoded{[]byte(x)})
}

func (x *exact) UnmarshalJSON(text []byte) error {
	if !bytes.HasPrefix(text, []byte("{")) {
		return json.Unmarshal(text, (*string)(x))
	}
	var e encoded
	if err := json.Unmarshal(text, &e); err != nil {
		return err
	} else if e.Base64 == nil {
		return errors.New(`want a string, or an object with "base64"`)
	}
	*x = exact(e.Base64)
	return nil
}
