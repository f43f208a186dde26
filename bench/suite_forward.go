package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

const (
	natsName     = "nats"
	natsLazyName = "nats-lazy"
)

var (
	forwardCells = []cell{{64, 256, 0}, {64, 16 * kib, 0}}
	judgeForward = eachAgainst(map[string]float64{natsName: 2, natsLazyName: 1})
)

var forwardSuite = suite{
	name:       "forward",
	title:      "messages made durable on a second server, from producers in the first one's process",
	cells:      forwardCells,
	takes:      forwardable,
	contenders: forwarders(inProcess.forward),
	judge:      judgeForward,
}

var forwardClientSuite = suite{
	name:       "forward-client",
	title:      "messages made durable on a second server, from producers with a TCP connection each",
	cells:      forwardCells,
	takes:      forwardable,
	contenders: forwarders(overTCP.forward),
	judge:      judgeForward,
}

var forwardLoneSuite = suite{
	name:       "forward-lone",
	title:      "one message at a time, from its producer to a consumer at a second server",
	cells:      []cell{{1, 256, 0}},
	takes:      func(c cell) bool { return c.Writers == 1 && forwardable(c) },
	contenders: forwarders(forwardLone),
	judge: func(cells []cellResult) (verdicts []verdict) {
		for _, c := range cells {
			for _, e := range c.Entries {
				verdicts = append(verdicts, figure(fmt.Sprintf("%s, median latency of %s", c.cell, e.Name), e.Median.P50/1e3, "µs"))
			}
		}
		return verdicts
	},
}

// forwardable keeps within both products' default size of a message, and the usual limit on descriptors.
func forwardable(c cell) bool { return c.Writers <= 512 && c.Bytes <= 512*kib }

// A pair is two servers, of which the first forwards to the second over loopback TCP.
type pair interface {
	// producers returns a way for so many writers to commit a message at the first.
	producers(ctx context.Context, n int, from reach) (_ commitFunc, hangUp func(), _ error)
	// consumer returns a way to wait for the next message at the second, which acknowledges nothing.
	consumer(context.Context) (next func() error, stop func(), _ error)
	// arrived counts the messages that the second has ever committed.
	arrived(context.Context) (uint64, error)
	// reset discards the messages, and leaves both idle.
	reset(context.Context) error
	io.Closer
}

// A reach is how producers get to their server.
type reach int

const (
	inProcess reach = iota
	overTCP
)

type pairWork func(context.Context, site, cell, pair) (sample, error)

func forwarders(work pairWork) []contender {
	return []contender{
		forwarder(reclogName, openChannelPair, work), forwarder(natsName, natsPairs(true), work), forwarder(natsLazyName, natsPairs(false), work),
	}
}

func forwarder(name string, open func(context.Context, site) (pair, error), work pairWork) contender {
	return contender{name: name, open: func(ctx context.Context, s site, _ cell) (engine, error) {
		p, err := open(ctx, s)
		return newEngine(p, func(ctx context.Context, c cell) (sample, error) {
			got, err := work(ctx, s, c, p)
			return got, errors.Join(err, p.reset(ctx))
		}), err
	}}
}

// forward stops the clock when the last message has arrived, so a backlog earns nothing. The latencies are the producers'.
func (from reach) forward(ctx context.Context, s site, c cell, p pair) (sample, error) {
	before, err := p.arrived(ctx)
	if err != nil {
		return sample{}, err
	}
	put, hangUp, err := p.producers(ctx, c.Writers, from)
	if err != nil {
		return sample{}, err
	}
	defer hangUp()
	var sent atomic.Uint64
	var commits sample
	got, err := measureBulk(1, func() (err error) {
		if commits, err = s.measureCommits(ctx, c, func(writer int, data []byte) error { sent.Add(1); return put(writer, data) }); err != nil {
			return err
		}
		return poll(ctx, "the last message", func() (bool, error) {
			n, err := p.arrived(ctx)
			if err == nil && n-before > sent.Load() {
				err = fmt.Errorf("%d messages arrived, of %d", n-before, sent.Load())
			}
			return n-before == sent.Load(), err
		})
	})
	got.P50, got.P99 = commits.P50, commits.P99
	return got.times(float64(sent.Load())), err
}

func forwardLone(ctx context.Context, s site, c cell, p pair) (sample, error) {
	put, hangUp, err := p.producers(ctx, 1, inProcess)
	if err != nil {
		return sample{}, err
	}
	defer hangUp()
	next, stop, err := p.consumer(ctx)
	if err != nil {
		return sample{}, err
	}
	defer stop()
	return s.measureCommits(ctx, c, func(writer int, data []byte) error {
		if err := put(writer, data); err != nil {
			return err
		}
		return next()
	})
}

// poll asks every millisecond, for up to a minute.
func poll(ctx context.Context, what string, done func() (bool, error)) error {
	for start := time.Now(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		} else if time.Since(start) > time.Minute {
			return fmt.Errorf("waited a minute for %s", what)
		}
	}
	return ctx.Err()
}
