package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"example.com/reclog/logmgr"
	"example.com/reclog/mq/channel"
	"example.com/reclog/store"
)

const plainName = "plain-channel"

var clusterRouteSuite = suite{
	name:  "cluster-route",
	title: "messages made durable on a second server, by a cluster queue and by a remote one",
	cells: forwardCells,
	takes: forwardable,
	contenders: []contender{
		forwarder(reclogName, openClusterPair, inProcess.forward), forwarder(plainName, openChannelPair, inProcess.forward),
	},
	judge: eachAgainst(map[string]float64{plainName: 0.9}),
}

var clusterJoinSuite = suite{
	name:       "cluster-join",
	title:      "100 queue managers join a cluster, and each gets a message to another's queue",
	contenders: []contender{{name: reclogName}},
	examine:    examineClusterJoin,
}

var benchCluster = channel.Scope{Cluster: "BENCH"}

// join gives a node a cluster queue, a receiver and, unless it is the repository itself, a sender to that.
func (n node) join(ctx context.Context, queue string, repository node) (err error) {
	define := func(kind channel.Type, to node) error {
		return n.Channels().Define(ctx, channel.Definition{Name: "TO." + to.Settings().Name, Type: kind, Address: to.Addr().String(), Scope: benchCluster})
	}
	n.db.queue, err = n.Clusters().DefineQueue(ctx, queue, benchCluster, store.QueueOptions{})
	if err = cmp.Or(err, define(channel.ClusterReceiver, n)); err != nil || n == repository {
		return err
	}
	return define(channel.ClusterSender, repository)
}

// reach puts a message on another node's cluster queue as soon as that is known, and takes it there.
func (n node) reach(ctx context.Context, other node) error {
	err := poll(ctx, "the queue "+other.db.queue.Name(), func() (bool, error) {
		err := n.Put(ctx, other.db.queue.Name(), store.Message{})
		if errors.Is(err, store.ErrNoObject) {
			return false, nil
		}
		return true, err
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return other.db.Update(ctx, func(tx *store.Tx) error { _, err := tx.DequeueWait(ctx, other.db.queue); return err })
}

// openClusterPair returns a partial repository that sends to a full one. They have no more to tell each other, so the
// channel carries only what is put.
func openClusterPair(ctx context.Context, s site) (pair, error) {
	p, err := s.openNodes(ctx, func(s site) (*storeDB, error) { return s.openLappedStore(ctx) })
	if err != nil {
		return nil, err
	}
	if err = errors.Join(p.to.Clusters().SetFull(ctx, benchCluster), p.to.join(ctx, remoteQueue, p.to), p.from.join(ctx, "UNUSED", p.to)); err == nil {
		err = p.from.reach(ctx, p.to)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func examineClusterJoin(ctx context.Context, s site) ([]verdict, error) {
	members := max(4, s.scaled(100))
	seconds, err := s.medianOf(func() (_ float64, err error) {
		at := s
		if at.path, err = os.MkdirTemp(s.path, "round"); err != nil {
			return 0, err
		}
		elapsed, err := at.converge(ctx, members)
		return elapsed.Seconds(), err
	})
	return []verdict{figure(fmt.Sprintf("time for %d members", members), seconds, "s").under(5)}, err
}

// converge times from the first definition until both full repositories know every queue, and each member's message
// has reached the next member.
func (s site) converge(ctx context.Context, members int) (_ time.Duration, err error) {
	nodes := make([]node, members)
	each := func(work func(i int, n node) error) error {
		errs := make([]error, members)
		var wg sync.WaitGroup
		for i, n := range nodes {
			wg.Go(func() { errs[i] = work(i, n) })
		}
		wg.Wait()
		return cmp.Or(errs...)
	}
	defer func() { err = errors.Join(err, each(func(_ int, n node) error { return n.close() })) }()
	small := func(s site) (*storeDB, error) {
		return s.openStoreWith(ctx, logmgr.Options{DataSets: 4, DataSetSize: 256 * kib})
	}
	for i := range nodes {
		if err := nodes[i].open(ctx, s, fmt.Sprint("QM", i), small); err != nil {
			return 0, err
		}
	}
	repositories, start := nodes[:2], time.Now()
	err = each(func(i int, n node) error {
		if i < len(repositories) {
			if err := n.Clusters().SetFull(ctx, benchCluster); err != nil {
				return err
			}
		}
		return n.join(ctx, fmt.Sprint("Q", i), repositories[(i+1)%2])
	})
	if err == nil {
		err = each(func(i int, n node) error { return n.reach(ctx, nodes[(i+1)%members]) })
	}
	if err == nil {
		err = poll(ctx, "the full repositories", func() (bool, error) {
			return len(repositories[0].Clusters().Queues()) == members && len(repositories[1].Clusters().Queues()) == members, nil
		})
	}
	return time.Since(start), err
}
