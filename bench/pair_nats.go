package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const natsSubject = "m"

// A natsNode is a server with one stream in files, and a connection to it that needs no socket.
type natsNode struct {
	server *server.Server
	conn   *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
}

// A natsPair is a server, and a leaf node of it whose stream has the first one's for its source.
type natsPair struct{ from, to natsNode }

func natsPairs(syncAlways bool) func(context.Context, site) (pair, error) {
	return func(ctx context.Context, s site) (pair, error) {
		p := new(natsPair)
		if err := p.start(ctx, s.path, syncAlways); err != nil {
			return nil, errors.Join(err, p.Close())
		}
		return p, nil
	}
}

func (p *natsPair) start(ctx context.Context, dir string, syncAlways bool) error {
	options := func(name string, leaf server.LeafNodeOpts) *server.Options {
		return &server.Options{
			ServerName: name, Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true, LeafNode: leaf,
			JetStream: true, JetStreamDomain: name, StoreDir: filepath.Join(dir, name), SyncAlways: syncAlways,
		}
	}
	plain := server.CompressionOpts{Mode: server.CompressionOff}
	hub := options("from", server.LeafNodeOpts{Host: "127.0.0.1", Port: server.RANDOM_PORT, Compression: plain})
	if err := p.from.start(ctx, hub, jetstream.StreamConfig{Name: "FROM", Subjects: []string{natsSubject}}); err != nil {
		return err
	}
	remote := &server.RemoteLeafOpts{URLs: []*url.URL{{Scheme: "nats-leaf", Host: fmt.Sprint("127.0.0.1:", hub.LeafNode.Port)}}, Compression: plain}
	if err := p.to.start(ctx, options("to", server.LeafNodeOpts{Remotes: []*server.RemoteLeafOpts{remote}}),
		jetstream.StreamConfig{Name: "TO", Sources: []*jetstream.StreamSource{{Name: "FROM", Domain: "from"}}}); err != nil {
		return err
	}
	// No turn should pay for setting the source up.
	if _, err := p.from.js.Publish(ctx, natsSubject, nil); err != nil {
		return err
	}
	if err := poll(ctx, "the source", func() (bool, error) { n, err := p.arrived(ctx); return n > 0, err }); err != nil {
		return err
	}
	return p.reset(ctx)
}

func (n *natsNode) start(ctx context.Context, opts *server.Options, stream jetstream.StreamConfig) (err error) {
	if n.server, err = server.NewServer(opts); err != nil {
		return err
	}
	if n.server.Start(); !n.server.ReadyForConnections(time.Minute) {
		return errors.New("the server did not start")
	}
	if err := poll(ctx, "the leaf node", func() (bool, error) { return n.server.NumLeafNodes() >= len(opts.LeafNode.Remotes), nil }); err != nil {
		return err
	}
	if n.conn, n.js, err = n.dial(nats.InProcessServer(n.server)); err != nil {
		return err
	}
	stream.Storage = jetstream.FileStorage
	n.stream, err = n.js.CreateStream(ctx, stream)
	return err
}

func (n *natsNode) dial(opts ...nats.Option) (*nats.Conn, jetstream.JetStream, error) {
	conn, err := nats.Connect(n.server.ClientURL(), opts...)
	if err != nil {
		return nil, nil, err
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute))
	return conn, js, err
}

// producers in the process share a connection, which lets it gather their messages into few writes.
func (p *natsPair) producers(ctx context.Context, n int, from reach) (commitFunc, func(), error) {
	var conns []*nats.Conn
	hangUp := func() {
		for _, conn := range conns {
			conn.Close()
		}
	}
	publishers := make([]jetstream.JetStream, n)
	for i := range publishers {
		if publishers[i] = p.from.js; from == overTCP {
			conn, js, err := p.from.dial()
			if err != nil {
				hangUp()
				return nil, nil, err
			}
			conns, publishers[i] = append(conns, conn), js
		}
	}
	return func(writer int, data []byte) error {
		_, err := publishers[writer].Publish(ctx, natsSubject, data)
		return err
	}, hangUp, nil
}

// consumer has messages pushed to it, and keeps its state in memory.
func (p *natsPair) consumer(ctx context.Context) (func() error, func(), error) {
	sub, err := p.to.conn.SubscribeSync(nats.NewInbox())
	if err != nil {
		return nil, nil, err
	}
	const name = "lone"
	_, err = p.to.stream.CreatePushConsumer(ctx, jetstream.ConsumerConfig{
		Name: name, DeliverSubject: sub.Subject, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true,
	})
	next := func() error { _, err := sub.NextMsgWithContext(ctx); return err }
	return next, func() { _, _ = p.to.stream.DeleteConsumer(ctx, name), sub.Unsubscribe() }, err
}

func (p *natsPair) arrived(ctx context.Context) (uint64, error) {
	info, err := p.to.stream.Info(ctx)
	if err != nil {
		return 0, err
	}
	return info.State.LastSeq, nil
}

func (p *natsPair) reset(ctx context.Context) error {
	return errors.Join(p.from.stream.Purge(ctx), p.to.stream.Purge(ctx))
}

func (p *natsPair) Close() error {
	for _, n := range []natsNode{p.to, p.from} {
		if n.conn != nil {
			n.conn.Close()
		}
		if n.server != nil {
			n.server.Shutdown()
			n.server.WaitForShutdown()
		}
	}
	return nil
}
