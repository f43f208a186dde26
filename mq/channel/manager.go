// Package channel moves messages between stores, exactly once and in order, with the states and limits of MQ's
// channels. Package qmgr makes a [Manager] and routes messages to it.
package channel

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"reflect"
	"slices"
	"sync"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/internal/rows"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// A Host is the queue manager that channels work for. Its methods are called concurrently.
type Host interface {
	// Transmission returns a transmission queue, and whether a message on it should start its channel.
	Transmission(name string) (q *store.Queue, triggered bool, _ error)
	DefineTransmissionQueue(ctx context.Context, name string, opts store.QueueOptions) error
	// Deliver enqueues a message from a partner's transmission queue where that says.
	Deliver(tx *store.Tx, over Type, m store.Message) error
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
	eventful  chan struct{}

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
}

// Open loads the definitions. Nothing runs until [Manager.Run].
func Open(ctx context.Context, cfg Config) (*Manager, error) {
	if err := errors.Join(cfg.Limits.Check(), wire.CheckTLS(cfg.TLS)); err != nil {
		return nil, err
	}
	m := &Manager{
		cfg: cfg, log: event.Log{Logger: cfg.Logger}, eventful: make(chan struct{}, 1),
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
		if m.channels[name] = (&channel{record: r}); r.Stopped {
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

// Definition returns a channel's settings, with the defaults filled in.
func (m *Manager) Definition(name string) (Definition, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ch, err := m.find(name)
	if err != nil {
		return Definition{}, err
	}
	return ch.OrDefault(), nil
}

// Definitions returns them all, in the order of their names.
func (m *Manager) Definitions() (all []Definition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.channels)) {
		all = append(all, m.channels[name].OrDefault())
	}
	return all
}

// change has edit alter a channel's record, stores that, and calls done. Those two run with the manager locked, and
// done learns whether the record was stored. A channel that does not exist has a record with no name, and one that is
// left with none is deleted.
func (m *Manager) change(ctx context.Context, name string, edit func(*channel, *record) error, done func(*channel, error) error) error {
	select {
	case m.changing <- struct{}{}:
		defer func() { <-m.changing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	ch := m.channels[name]
	if ch == nil {
		ch = new(channel)
	}
	r := ch.record
	err := edit(ch, &r)
	if err != nil {
		return err
	}
	if row := &r; !reflect.DeepEqual(r, ch.record) {
		if r.Name == "" {
			row = nil
			delete(m.channels, name) // so that nothing starts it meanwhile
		}
		m.mu.Unlock()
		err = m.records.Put(ctx, name, row)
		m.mu.Lock()
	}
	if err == nil {
		ch.record = r
	}
	if ch.Name != "" {
		m.channels[name] = ch
	}
	if done != nil {
		err = done(ch, err)
	}
	m.arm(ch)
	m.cfg.Cluster.Changed()
	return err
}

// Define defines a channel, durably, or gives these settings to the one of that name and type.
func (m *Manager) Define(ctx context.Context, d Definition) error {
	if d = d.OrDefault(); d.Check() != nil {
		return d.Check()
	}
	err := m.change(ctx, d.Name, func(_ *channel, r *record) error {
		if r.Name != "" && r.Type != d.Type {
			return fmt.Errorf("mq: channel %s is of type %s; delete it to make it another", d.Name, r.Type)
		} else if r.Name == "" || r.Automatic || !d.Automatic {
			r.Definition = d
		}
		return nil
	}, nil)
	if err == nil && d.Type == ClusterSender {
		err = m.provideQueue(ctx, &d)
	}
	return err
}

// Delete deletes a channel that is inactive or stopped, and not in doubt. Its sequence numbers are kept, so that it
// can be defined again.
func (m *Manager) Delete(ctx context.Context, name string) error {
	return m.change(ctx, name, func(_ *channel, r *record) error {
		*r = record{}
		return m.checkSettled(name)
	}, func(ch *channel, err error) error {
		if err == nil {
			ch.unstop()
		}
		return err
	})
}

// checkAtRest is called with the manager locked, as is checkSettled.
func (m *Manager) checkAtRest(name string) error {
	ch, err := m.find(name)
	if err == nil && len(ch.instances) > 0 && ch.instances[0].status.State != Stopped {
		return fmt.Errorf("%w: %s is %s; stop it first", ErrInUse, name, ch.instances[0].status.State)
	}
	return err
}

func (m *Manager) checkSettled(name string) error {
	if err := m.checkAtRest(name); err != nil {
		return err
	} else if b, ok := m.doubtful(name); ok {
		return fmt.Errorf("%w on %s, with %s; start the channel, or resolve it", ErrInDoubt, name, b.partner)
	}
	return nil
}
