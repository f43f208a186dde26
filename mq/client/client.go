// Package client uses the queues of a queue manager in another process, over a server-connection channel.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"example.com/reclog/mq/internal/wire"
	"example.com/reclog/store"
)

// The errors to decide on, besides the store's ErrEmpty, ErrQueueFull, ErrNoObject, ErrTooLarge, ErrFull, ErrDeadlock and
// ErrUnknownOutcome.
var (
	// ErrRefused means that a queue is a system or transmission queue.
	ErrRefused = wire.ErrRefused
	// ErrUnresolved means that no full repository has said where a cluster queue is. Try again later.
	ErrUnresolved = wire.ErrUnresolved
	// ErrBroken means that the connection has ended, and that what was uncommitted has been rolled back. Dial again.
	ErrBroken = errors.New("mq: the connection has ended")
)

// Options configure [Dial].
type Options struct {
	// TLS has the client's certificate, and the authority that signs the queue manager's. Without it, only a loopback
	// address can be dialled.
	TLS *tls.Config
	// Dial, if not nil, makes the connection in place of TCP.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// A Client is a connection, which always has a transaction open: up to 10,000 enqueues and dequeues take effect at
// Commit. It is for one goroutine at a time. A context that ends breaks the connection, unless it only ends a wait.
type Client struct {
	conn  *wire.Conn
	terms wire.Hello
}

// Dial connects to a channel of the queue manager at an address: host:port or host(port), or several with commas.
func Dial(ctx context.Context, address, channel string, opts Options) (*Client, error) {
	if err := wire.CheckTLS(opts.TLS); err != nil {
		return nil, err
	}
	conn, err := wire.Dialer(opts).Connect(ctx, address)
	if err != nil {
		return nil, err
	}
	c := &Client{conn: wire.New(context.Background(), conn)}
	stop := context.AfterFunc(ctx, func() { c.conn.Abort(ctx.Err()) })
	if err = c.conn.Send(&wire.Hello{Channel: channel, Type: wire.Client, BatchSize: 1, MessageBytes: store.ValueBytesMax}); err == nil {
		err = c.conn.Expect(&c.terms)
	}
	if !stop() || err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("mq: connect to channel %s at %s: %w", channel, address, cmp.Or(err, ctx.Err()))
	}
	c.terms.MessageBytes = min(c.terms.MessageBytes, store.ValueBytesMax)
	c.conn.Agree(&c.terms)
	return c, nil
}

// QueueManager returns the name of the queue manager.
func (c *Client) QueueManager() string { return c.terms.QueueManager }

// Enqueue adds a message to a queue, local or remote.
func (c *Client) Enqueue(ctx context.Context, queue string, m store.Message) error {
	_, err := c.call(ctx, wire.Enqueue, queue, m)
	return err
}

// Put is Enqueue and then Commit, in one exchange.
func (c *Client) Put(ctx context.Context, queue string, m store.Message) error {
	_, err := c.call(ctx, wire.Put, queue, m)
	return err
}

// Dequeue takes the next message, or returns [store.ErrEmpty]. One that is too large for the channel stays where it is.
func (c *Client) Dequeue(ctx context.Context, queue string) (store.Message, error) {
	return c.call(ctx, wire.Dequeue, queue, store.Message{})
}

// DequeueWait is Dequeue, but waits for a message until ctx ends.
func (c *Client) DequeueWait(ctx context.Context, queue string) (store.Message, error) {
	return c.call(ctx, wire.DequeueWait, queue, store.Message{})
}

// DequeueCorrelatedWait is DequeueWait for the messages with this correlation id.
func (c *Client) DequeueCorrelatedWait(ctx context.Context, queue, id string) (store.Message, error) {
	if id == "" {
		return store.Message{}, errors.New("mq: the correlation id is empty")
	}
	return c.call(ctx, wire.DequeueWait, queue, store.Message{CorrelationID: id})
}

// Commit returns once the transaction is durable. If the connection ends first, the error is also [store.ErrUnknownOutcome].
func (c *Client) Commit(ctx context.Context) error {
	_, err := c.call(ctx, wire.Commit, "", store.Message{})
	return err
}

// Rollback undoes the transaction.
func (c *Client) Rollback(ctx context.Context) error {
	_, err := c.call(ctx, wire.Rollback, "", store.Message{})
	return err
}

// Close ends the connection, which rolls back what is uncommitted.
func (c *Client) Close() error {
	c.conn.Close(wire.End{Normal: true, Reason: "the client has closed"})
	return nil
}

func (c *Client) call(ctx context.Context, op wire.Op, queue string, m store.Message) (store.Message, error) {
	if err := cmp.Or(ctx.Err(), m.Check(), checkQueueName(op, queue)); err != nil {
		return store.Message{}, err
	} else if len(m.Body) > c.terms.MessageBytes {
		return store.Message{}, fmt.Errorf("%w: the channel allows messages of %d bytes (MAXMSGL)", store.ErrTooLarge, c.terms.MessageBytes)
	}
	if err := context.Cause(c.conn.Context()); err != nil {
		return store.Message{}, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	var reply wire.Reply
	switch err := c.exchange(ctx, &wire.Request{Op: op, Queue: queue, Message: wire.Message(m)}, &reply); {
	case err != nil && (op == wire.Commit || op == wire.Put):
		return store.Message{}, fmt.Errorf("%w: %w: %s", store.ErrUnknownOutcome, ErrBroken, err.Error())
	case err != nil:
		return store.Message{}, fmt.Errorf("%w: %w", ErrBroken, err)
	case errors.Is(reply.Err, context.Canceled) && ctx.Err() != nil:
		return store.Message{}, ctx.Err()
	}
	reply.Message.Body = bytes.Clone(reply.Message.Body)
	return store.Message(reply.Message), reply.Err
}

func checkQueueName(op wire.Op, queue string) error {
	if op == wire.Commit || op == wire.Rollback {
		return nil
	}
	return store.CheckQueueName(queue)
}

// cancelTime is how long the queue manager is given to answer once a wait has been called off.
const cancelTime = 5 * time.Second

func (c *Client) exchange(ctx context.Context, request *wire.Request, reply *wire.Reply) (err error) {
	sent, answered := make(chan struct{}), make(chan struct{})
	var interrupting sync.WaitGroup
	interrupting.Add(1)
	stop := context.AfterFunc(ctx, func() {
		defer interrupting.Done()
		if request.Op != wire.DequeueWait {
			c.conn.Abort(ctx.Err())
			return
		}
		defer time.AfterFunc(cancelTime, func() { c.conn.Abort(ctx.Err()) }).Stop()
		<-sent
		_ = c.conn.Signal(wire.KindCancel)
		<-answered
	})
	err = c.conn.Send(request)
	close(sent)
	if err == nil {
		err = c.conn.Expect(reply)
	}
	close(answered)
	if !stop() {
		interrupting.Wait() // so that it cannot touch the next call
	}
	if c.conn.Context().Err() != nil {
		_ = c.Close()
	}
	return err
}
