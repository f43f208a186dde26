package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

var raftClusterSuite = suite{
	name:       "raft-cluster",
	title:      "commits through three raft nodes, over loopback TCP and on one disk",
	cells:      []cell{{1, kib, 0}, {64, kib, 0}, {256, 4 * kib, 0}},
	takes:      anyCell,
	contenders: raftContenders(wholeSuite, openRaftCluster),
	judge:      eachAgainstPeer(func(v verdict) verdict { return v }),
}

// A raftCluster is three nodes in this process.
type raftCluster struct {
	site    site
	nodes   []*raft.Raft
	closers []io.Closer
}

func openRaftCluster(ctx context.Context, s site, _ cell, kind raftKind) (engine, error) {
	c := &raftCluster{site: s}
	var members raft.Configuration
	for range 3 {
		member, err := c.start(kind)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		members.Servers = append(members.Servers, member)
	}
	if err := c.nodes[0].BootstrapCluster(members).Error(); err != nil {
		return nil, errors.Join(err, c.Close())
	} else if _, err := c.turn(ctx, cell{64, kib, 0}); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *raftCluster) start(kind raftKind) (member raft.Server, err error) {
	s := c.site
	if s.path, err = os.MkdirTemp(s.path, "node"); err != nil {
		return member, err
	}
	store, err := kind.open(s)
	if err != nil {
		return member, err
	}
	c.closers = append(c.closers, store)
	transport, err := raft.NewTCPTransport("127.0.0.1:0", nil, 3, 10*time.Second, io.Discard)
	if err != nil {
		return member, err
	}
	c.closers = append(c.closers, transport)
	conf := raft.DefaultConfig()
	conf.LocalID, conf.Logger = raft.ServerID(transport.LocalAddr()), hclog.NewNullLogger()
	conf.BatchApplyCh, conf.SnapshotInterval = true, time.Second
	node, err := raft.NewRaft(conf, stateless{}, store, store, raft.NewInmemSnapshotStore(), transport)
	if err == nil {
		c.nodes = append(c.nodes, node)
	}
	return raft.Server{ID: conf.LocalID, Address: transport.LocalAddr()}, err
}

func (c *raftCluster) turn(ctx context.Context, work cell) (sample, error) {
	for deadline := time.Now().Add(time.Minute); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		for _, node := range c.nodes {
			if node.State() == raft.Leader {
				return c.site.measureCommits(ctx, work, func(_ int, data []byte) error { return node.Apply(data, 0).Error() })
			}
		}
	}
	return sample{}, errors.Join(errors.New("the cluster has no leader"), ctx.Err())
}

func (c *raftCluster) Close() (err error) {
	for _, node := range c.nodes {
		err = errors.Join(err, node.Shutdown().Error())
	}
	for _, closer := range slices.Backward(c.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// stateless is a state machine that costs nothing, and its own snapshot.
type stateless struct{}

func (stateless) Apply(*raft.Log) any                  { return nil }
func (stateless) Snapshot() (raft.FSMSnapshot, error)  { return stateless{}, nil }
func (stateless) Restore(io.ReadCloser) error          { return nil }
func (stateless) Persist(sink raft.SnapshotSink) error { return sink.Close() }
func (stateless) Release()                             {}
