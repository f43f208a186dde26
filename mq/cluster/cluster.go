// Package cluster lets queue managers find each other's queues without a channel defined for each pair. Package qmgr
// makes a [Manager].
//
// Each member describes itself on a card. Full repositories gather the cards, and pass them to each other and to the
// members that ask. One goroutine does all that, in rounds, each of which compares what is with what should be.
package cluster

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/wake"
	"example.com/reclog/store"
)

// CommandQueue is where the updates from other members' repositories arrive.
const CommandQueue = "SYSTEM.CLUSTER.COMMAND.QUEUE"

// A Host is the queue manager that a manager works for.
type Host interface {
	// Address gives a message the header that takes it to a queue of a member.
	Address(m store.Message, member, queue string) store.Message
	// Reroute enqueues elsewhere a message from a transmission queue, if it may go elsewhere and there is a better
	// place. It calls take just before.
	Reroute(tx *store.Tx, m store.Message, take func() error) error
	// Addressed reports whether a message has the header that Address gives for this queue.
	Addressed(m store.Message, queue string) bool
}

// A Config is what a manager works with.
type Config struct {
	Name   string // the queue manager's
	Store  *store.Store
	Host   Host
	Logger *slog.Logger
}

// A Manager is one queue manager's part in all of its clusters. Its methods may be called concurrently.
type Manager struct {
	cfg      Config
	log      event.Log
	channels *channel.Manager
	tables

	life        context.Context
	end         context.CancelFunc
	running     sync.WaitGroup
	roundDue    wake.Bell
	moveDue     wake.Bell     // messages may be waiting on a sender that has failed
	changing    chan struct{} // held while a definition is stored
	unpublished atomic.Int64  // changes to definitions that its own cards may not show yet

	// mu is never held across a call to the channels, which call Observe under their own lock.
	mu           sync.Mutex
	online       bool
	settings     settings
	repositories map[string]*repository
	turns        map[tag]int
	choosy       map[string][]string // the clusters that a receiver was in when it accepted only some of an offer
	senders      map[string]*sender  // by channel
	rounded      chan struct{}       // closed at the end of each round, and replaced
}

// Open loads what the queue manager knows. Attach must follow.
func Open(ctx context.Context, cfg Config) (*Manager, error) {
	m := &Manager{
		cfg: cfg, log: event.Log{Logger: cfg.Logger}, tables: newTables(cfg.Store),
		roundDue: wake.NewBell(), moveDue: wake.NewBell(), changing: make(chan struct{}, 1), rounded: make(chan struct{}),
		repositories: map[string]*repository{}, senders: map[string]*sender{}, turns: map[tag]int{}, choosy: map[string][]string{},
	}
	if err := m.load(ctx); err != nil {
		return nil, err
	}
	m.life, m.end = context.WithCancel(context.Background())
	return m, nil
}

// Attach gives the manager the channels, which have been given it as their [channel.Config].Cluster.
func (m *Manager) Attach(channels *channel.Manager) { m.channels = channels }

// Run starts keeping the repositories.
func (m *Manager) Run() {
	m.mu.Lock()
	m.online = true
	m.mu.Unlock()
	m.running.Go(m.keep)
	m.running.Go(m.reallocate)
}

// Close stops that.
func (m *Manager) Close() {
	m.end()
	m.running.Wait()
}

// Changed has the manager look at the definitions again. Call it when a cluster queue has been changed or deleted
// through the store itself.
func (m *Manager) Changed() {
	m.unpublished.Add(1)
	m.roundDue.Ring()
}

// repository, like sender, is called with the manager locked, and makes one if need be.
func (m *Manager) repository(cluster string) *repository {
	if m.repositories[cluster] == nil {
		m.repositories[cluster] = newRepository(cluster, m.cfg.Name)
	}
	return m.repositories[cluster]
}

func (m *Manager) sender(name string) *sender {
	if m.senders[name] == nil {
		m.senders[name] = &sender{memos: map[string]*memo{}}
	}
	return m.senders[name]
}
