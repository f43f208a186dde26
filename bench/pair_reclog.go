package main

import (
	"context"
	"errors"
	"path/filepath"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/client"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	clientChannel   = "CLIENTS"
	remoteQueue     = "REMOTE"
)

// A node is a queue manager and its store.
type node struct {
	*qmgr.QueueManager
	db *storeDB
}

// open leaves a node to be closed, even if it fails.
func (n *node) open(ctx context.Context, s site, name string, open func(site) (*storeDB, error)) (err error) {
	s.path = filepath.Join(s.path, name)
	if n.db, err = open(s); err != nil {
		return err
	} else if n.QueueManager, err = qmgr.New(ctx, n.db.Store, qmgr.Options{Name: name, Listen: anyLoopbackPort}); err != nil {
		return err
	}
	return n.Alter(ctx, func(s *qmgr.Settings) { s.Limits = channel.Limits{Current: 9999, Active: 9999} })
}

func (n node) close() error {
	if n.QueueManager != nil {
		n.Close()
	}
	if n.db == nil {
		return nil
	}
	return n.db.Close()
}

// A channelPair is two queue managers, whose channels have the default settings.
type channelPair struct{ from, to node }

func (s site) openNodes(ctx context.Context, open func(site) (*storeDB, error)) (*channelPair, error) {
	p := new(channelPair)
	for name, n := range map[string]*node{"FROM": &p.from, "TO": &p.to} {
		if err := n.open(ctx, s, name, open); err != nil {
			return nil, errors.Join(err, p.Close())
		}
	}
	return p, nil
}

// connect starts a channel, with a transmission queue, for each name, and waits until all are running at both ends.
func (p *channelPair) connect(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := p.from.DefineTransmissionQueue(ctx, name, store.QueueOptions{}); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := errors.Join(
			p.to.Channels().Define(ctx, channel.Definition{Name: name, Type: channel.Receiver}),
			p.from.Channels().Define(ctx, channel.Definition{Name: name, Type: channel.Sender, Address: p.to.Addr().String(), TransmissionQueue: name}),
			p.from.Channels().Start(ctx, name),
		); err != nil {
			return err
		}
	}
	return poll(ctx, "the channels to run", func() (bool, error) { return p.running() == 2*len(names), nil })
}

// running counts the ends that are.
func (p *channelPair) running() (ends int) {
	for _, s := range append(p.from.Channels().Statuses(), p.to.Channels().Statuses()...) {
		if s.State == channel.Running {
			ends++
		}
	}
	return ends
}

func openChannelPair(ctx context.Context, s site) (pair, error) {
	p, err := s.openNodes(ctx, func(s site) (*storeDB, error) { return s.openLappedStore(ctx) })
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		p.connect(ctx, "TO"),
		p.from.DefineRemoteQueue(ctx, qmgr.RemoteQueue{Name: remoteQueue, Queue: p.to.db.queue.Name(), QueueManager: "TO"}),
		p.from.Channels().Define(ctx, channel.Definition{Name: clientChannel, Type: channel.ServerConnection}),
	); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *channelPair) producers(ctx context.Context, n int, from reach) (commitFunc, func(), error) {
	if from == inProcess {
		return func(_ int, data []byte) error { return p.from.Put(ctx, remoteQueue, store.Message{Body: data}) }, func() {}, nil
	}
	var clients []*client.Client
	hangUp := func() {
		for _, c := range clients {
			_ = c.Close()
		}
	}
	for range n {
		c, err := client.Dial(ctx, p.from.Addr().String(), clientChannel, client.Options{})
		if err != nil {
			hangUp()
			return nil, nil, err
		}
		clients = append(clients, c)
	}
	return func(writer int, data []byte) error {
		return clients[writer].Put(ctx, remoteQueue, store.Message{Body: data})
	}, hangUp, nil
}

func (p *channelPair) consumer(ctx context.Context) (func() error, func(), error) {
	tx, err := p.to.db.Begin(ctx)
	return func() error { _, err := tx.DequeueWait(ctx, p.to.db.queue); return err }, func() { _ = tx.Rollback() }, err
}

func (p *channelPair) arrived(context.Context) (uint64, error) {
	for _, end := range p.to.Channels().Statuses() {
		if !end.Type.Sends() {
			return end.Sequence, nil
		}
	}
	return 0, errors.New("the channel has ended")
}

func (p *channelPair) reset(ctx context.Context) error {
	return errors.Join(p.to.db.ClearQueue(ctx, p.to.db.queue), p.from.db.settle(), p.to.db.settle())
}

func (p *channelPair) Close() error { return errors.Join(p.from.close(), p.to.close()) }
