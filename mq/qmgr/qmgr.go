// Package qmgr makes a store a queue manager: one that forwards messages to others over channels, and serves clients.
package qmgr

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"example.com/reclog/admin"
	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/cluster"
	"example.com/reclog/mq/internal/rows"
	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// Options configure [New].
type Options struct {
	// Name is how partners know the queue manager. It is stored the first time, and cannot change.
	Name string
	// Listen is the address at which it can be dialled, if any. With no host it is on loopback.
	Listen string
	// TLS has its certificate, and in RootCAs the authority that signs its partners' and clients'. Every connection then
	// uses mutual TLS. Without it, only loopback addresses can be listened at or dialled.
	TLS *tls.Config
	// Offline lets definitions be read and changed, and messages enqueued, but runs no channel. It needs no name.
	Offline bool
	// Logger gets the channels' numbered messages; nil discards them. Its handler must not call the queue manager.
	Logger *slog.Logger

	// Listener and Dial, if not nil, stand in for TCP.
	Listener net.Listener
	Dial     func(ctx context.Context, address string) (net.Conn, error)
	// Observe is as in [channel.Config].
	Observe func(channel.Status)
}

// Settings are what is stored of the queue manager itself.
type Settings struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitempty"`
	Limits      channel.Limits `json:"limits"`
	// DeadLetterQueue takes the messages that a channel cannot deliver; [store.DeadLetterQueue] if empty.
	DeadLetterQueue string `json:"dead_letter_queue,omitempty"`
}

// A QueueManager is a store with channels. Its methods may be called concurrently.
type QueueManager struct {
	store       *store.Store
	channels    *channel.Manager
	clusters    *cluster.Manager
	addr        net.Addr
	settingRows rows.Rows[Settings]
	remoteRows  rows.Rows[RemoteQueue]
	admin       *admin.Admin

	changing sync.Mutex // held while a definition is stored

	mu       sync.RWMutex
	settings Settings
	remotes  map[string]RemoteQueue
}

// New starts a queue manager on a store, which it does not own. A store has one at a time.
func New(ctx context.Context, s *store.Store, opts Options) (_ *QueueManager, err error) {
	qm := &QueueManager{
		store:       s,
		settingRows: rows.Rows[Settings]{Store: s, Table: rows.Definitions, Prefix: "queue manager"},
		remoteRows:  rows.Rows[RemoteQueue]{Store: s, Table: rows.Definitions, Prefix: "remote queue "},
	}
	qm.admin = qm.extend(admin.New(s))
	qm.admin.GuardUnits(qm.guardBatch)
	if qm.settings, err = qm.settingRows.Get(ctx, ""); err != nil {
		return nil, err
	} else if qm.remotes, err = qm.remoteRows.All(ctx, ""); err != nil {
		return nil, err
	}
	cfg := channel.Config{Store: s, Host: host{qm}, Limits: qm.settings.Limits, TLS: opts.TLS, Dial: opts.Dial, Logger: opts.Logger, Observe: opts.Observe}
	if stored := qm.settings.Name; opts.Name != "" && stored != "" && opts.Name != stored {
		return nil, fmt.Errorf("mq: the queue manager is named %s, and not %s", stored, opts.Name)
	} else if !opts.Offline {
		cfg.Name = cmp.Or(opts.Name, stored)
		if cfg.Name == "" {
			return nil, errors.New("mq: the queue manager has no name yet; give it one (--name, or option Name)")
		} else if err := channel.CheckName("queue manager", cfg.Name); err != nil {
			return nil, err
		}
	}
	if qm.clusters, err = cluster.Open(ctx, cluster.Config{Name: cmp.Or(cfg.Name, qm.settings.Name), Store: s, Host: host{qm}, Logger: opts.Logger}); err != nil {
		return nil, err
	}
	cfg.Cluster = qm.clusters
	if qm.channels, err = channel.Open(ctx, cfg); err != nil {
		return nil, err
	}
	qm.clusters.Attach(qm.channels)
	if opts.Offline {
		return qm, nil
	}
	if err := qm.start(ctx, cfg.Name, opts); err != nil {
		qm.Close()
		return nil, err
	}
	return qm, nil
}

func (qm *QueueManager) start(ctx context.Context, name string, opts Options) (err error) {
	listener := opts.Listener
	if listener == nil && opts.Listen != "" {
		if listener, err = Listen(opts.Listen, opts.TLS != nil); err != nil {
			return err
		}
	}
	err = qm.run(ctx, name, listener)
	if err != nil && listener != nil {
		return errors.Join(err, listener.Close())
	}
	return err
}

func (qm *QueueManager) run(ctx context.Context, name string, listener net.Listener) error {
	if qm.settings.Name == "" {
		qm.settings.Name = name
		if err := qm.settingRows.Put(ctx, "", &qm.settings); err != nil {
			return err
		}
	}
	qm.channels.Run()
	qm.clusters.Run()
	if listener == nil {
		return nil
	}
	qm.addr = listener.Addr()
	return qm.channels.Serve(listener)
}

// ErrNeedsTLS means that an address is beyond this machine, and that there is no TLS to protect it.
var ErrNeedsTLS = wire.ErrNeedsTLS

// Listen returns the listener that [Options].Listen would give, with TLS or without, to take an address ahead of [New].
func Listen(address string, secured bool) (net.Listener, error) {
	at, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("mq: listen at %q: %w", address, err)
	} else if at.IP == nil {
		at.IP = net.IPv4(127, 0, 0, 1)
	}
	if err := wire.CheckLoopback(at.String()); err != nil && !secured {
		return nil, err
	}
	return net.Listen("tcp", at.String())
}

// Store returns the queue manager's store.
func (qm *QueueManager) Store() *store.Store { return qm.store }

// Channels returns its channels, to define and to run.
func (qm *QueueManager) Channels() *channel.Manager { return qm.channels }

// Clusters returns its part in its clusters.
func (qm *QueueManager) Clusters() *cluster.Manager { return qm.clusters }

// Addr returns where it listens, or nil.
func (qm *QueueManager) Addr() net.Addr { return qm.addr }

// Settings returns its settings, with the defaults filled in.
func (qm *QueueManager) Settings() Settings {
	qm.mu.RLock()
	defer qm.mu.RUnlock()
	s := qm.settings
	s.Limits, s.DeadLetterQueue = s.Limits.OrDefault(), cmp.Or(s.DeadLetterQueue, store.DeadLetterQueue)
	return s
}

// Alter has edit change the settings, all but the name, durably.
func (qm *QueueManager) Alter(ctx context.Context, edit func(*Settings)) error {
	qm.changing.Lock()
	defer qm.changing.Unlock()
	s := qm.settings
	edit(&s)
	s.Name = qm.settings.Name
	if err := cmp.Or(s.Limits.Check(), store.CheckQueueName(cmp.Or(s.DeadLetterQueue, store.DeadLetterQueue))); err != nil {
		return err
	} else if err := qm.settingRows.Put(ctx, "", &s); err != nil {
		return err
	}
	qm.channels.SetLimits(s.Limits)
	qm.mu.Lock()
	defer qm.mu.Unlock()
	qm.settings = s
	return nil
}

// Close stops listening, and ends each channel after its batch, or after five seconds. Close the store afterwards.
func (qm *QueueManager) Close() {
	qm.clusters.Close()
	qm.channels.Close()
}
