// Package channel moves messages between stores, exactly once and in order, with the states and limits of MQ's
// channels. Package qmgr makes a [Manager] and routes messages to it.
package channel

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/internal/rows"
	"example.com/reclog/mq/internal/wake"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// A Host is the queue manager that channels work for. Its methods are called concurrently.
type Host interface {
	// Transmission returns a transmission queue, and whether a message on it should start its channel.
	Transmission(name string) (q *store.Queue, triggered bool, _ error)
	DefineTransmissionQueue(ctx context.Context, name string, opts store.QueueOptions) error
	// Deliver enqueues a message from a partner's transmission queue where that says. Any wait to learn where that
	// is counts from when its batch began.
	Deliver(tx *store.Tx, over Type, began time.Time, m store.Message) error
	// Bury enqueues such a message on the dead-letter queue.
	Bury(tx *store.Tx, m store.Message, reason error) error

	// Accept enqueues a client's message, and Source returns a queue that a client may dequeue from.
	Accept(tx *store.Tx, queue string, m store.Message) error
	Source(queue string) (*store.Queue, error)
}

// A Config is what a manager works with.
type Config struct {
	Name    string // the queue manager's; if it is empty, channels can be defined but not run
	Store   *store.Store
	Host    Host
	Cluster Cluster
	Limits  Limits
	TLS     *tls.Config
	Dial    func(ctx context.Context, address string) (net.Conn, error) // nil for TCP
	Logger  *slog.Logger
	// Observe, if not nil, is told of each change of state. It must be quick, and must not call the manager.
	Observe func(Status)
}

// The errors to decide on.
var (
	ErrNoChannel = errors.New("mq: no such channel")
	ErrLimit     = errors.New("mq: channel limit reached")
	ErrInUse     = errors.New("mq: channel in use")
	ErrInDoubt   = errors.New("mq: a batch is in doubt")
	ErrSequence  = errors.New("mq: the two ends' sequence numbers differ")
	ErrOffline   = errors.New("mq: channels run only in a queue manager that is serving; start it with reclog serve")
)

// A Manager is the channels of one queue manager. Its methods may be called concurrently.
type Manager struct {
	cfg       Config
	log       event.Log
	records   rows.Rows[record]
	positions rows.Rows[wire.Position]
	eventful  wake.Bell

	life       context.Context
	end        context.CancelCauseFunc
	running    sync.WaitGroup
	changing   chan struct{} // held while a record is changed
	handshakes chan struct{}

	mu       sync.Mutex
	channels map[string]*channel
	draining map[string]*instance // by transmission queue
	gate     gate
	online   bool
	refusals event.Repeat
	events   []Event // yet to be enqueued
}

// A record is what is durable of a channel, apart from its positions.
type record struct {
	Definition
	Stopped bool   `json:"stopped,omitempty"`
	Reset   uint64 `json:"reset,omitempty"` // the next sequence number, until the partner has taken it
}

type channel struct {
	record
	instances []*instance
	past      Traffic            // of the instances that are gone
	halting   bool               // Stopped is being stored
	disarm    context.CancelFunc // its trigger, if that is set
	watched   *store.Queue       // by that trigger
}

// Open loads the definitions. Nothing runs until [Manager.Run].
func Open(ctx context.Context, cfg Config) (*Manager, error) {
	if err := errors.Join(cfg.Limits.Check(), wire.CheckTLS(cfg.TLS)); err != nil {
		return nil, err
	}
	m := &Manager{
		cfg: cfg, log: event.Log{Logger: cfg.Logger}, eventful: wake.NewBell(),
		records:   rows.Rows[record]{Store: cfg.Store, Table: rows.Definitions, Prefix: "channel "},
		positions: rows.Rows[wire.Position]{Store: cfg.Store, Table: "SYSTEM.CHANNEL.POSITIONS"},
		changing:  make(chan struct{}, 1), handshakes: make(chan struct{}, handshakesMax),
		channels: map[string]*channel{}, draining: map[string]*instance{}, gate: gate{limits: cfg.Limits.OrDefault()},
	}
	records, err := m.records.All(ctx, "")
	if err != nil {
		return nil, err
	}
	m.life, m.end = context.WithCancelCause(context.Background())
	for name, r := range records {
		m.channels[name] = &channel{record: r}
		if r.Stopped {
			m.gate.current++ // even if the limit has been lowered since
			m.newInstance(m.channels[name]).move(halt)
		}
	}
	m.running.Go(m.recordEvents)
	return m, nil
}

// Run lets channels start.
func (m *Manager) Run() {
	m.mu.Lock()
	m.online = true
	m.mu.Unlock()
	m.Rearm()
}

// closeGrace is how long Close lets batches and clients' transactions take to end.
const closeGrace = 5 * time.Second

// Close ends every channel, after its batch if that is prompt. They are not marked as stopped.
func (m *Manager) Close() {
	m.mu.Lock()
	m.online = false
	var ending []*instance
	for _, ch := range m.channels {
		m.arm(ch)
		ending = append(ending, m.endAll(ch, false)...)
	}
	m.mu.Unlock()
	await(m.life, ending, closeGrace)
	m.end(errStopped)
	m.running.Wait()
}

// SetLimits changes the limits. Lowering one stops no channel.
func (m *Manager) SetLimits(l Limits) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gate.setLimits(l.OrDefault())
}

// find is called with the manager locked.
func (m *Manager) find(name string) (*channel, error) {
	if ch := m.channels[name]; ch != nil {
		return ch, nil
	}
	return nil, fmt.Errorf("%w: %.100q", ErrNoChannel, name)
}
