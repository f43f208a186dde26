package cluster_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var shops = channel.Scope{Cluster: "SHOPS"}

func receiver(name string, scope channel.Scope) channel.Definition {
	return channel.Definition{Name: "TO." + name, Type: channel.ClusterReceiver, Address: name, Scope: scope}
}

func sender(to string, scope channel.Scope) channel.Definition {
	return channel.Definition{Name: "TO." + to, Type: channel.ClusterSender, Address: to, Scope: scope}
}

// enrol makes a node a member of SHOPS, with manual senders to these others.
func enrol(t *testing.T, n *mqtest.Node, full bool, to ...string) *mqtest.Node {
	if full {
		require.NoError(t, n.Clusters().SetFull(t.Context(), shops))
	}
	n.Define(receiver(n.Name, shops))
	for _, other := range to {
		n.Define(sender(other, shops))
	}
	return n
}

func join(r *mqtest.Rig, name string, full bool, to ...string) *mqtest.Node {
	return enrol(r.T, r.Node(name), full, to...)
}

// A chain is two full repositories and three partial ones, of which east and west have the queue ORDERS.
type chain struct {
	*mqtest.Rig
	hub1, hub2, till, east, west *mqtest.Node
}

func withChain(t *testing.T, test func(*testing.T, chain)) {
	t.Helper()
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		c := chain{
			r, join(r, "HUB1", true, "HUB2"), join(r, "HUB2", true, "HUB1"),
			join(r, "TILL", false, "HUB1"), join(r, "EAST", false, "HUB1"), join(r, "WEST", false, "HUB2"),
		}
		host(t, "ORDERS", c.east, c.west)
		settle()
		test(t, c)
	})
}

// settle gives each channel the time to retry.
func settle() { mqtest.Pass(150 * time.Second) }

func send(n *mqtest.Node, queue string, bodies ...string) {
	n.Send(queue, bodies...)
	mqtest.Pass(time.Second)
}

func host(t *testing.T, queue string, nodes ...*mqtest.Node) {
	for _, n := range nodes {
		_, err := n.Clusters().DefineQueue(t.Context(), queue, shops, store.QueueOptions{})
		require.NoError(t, err)
	}
}

// view lists a node's entries, with a * for a full repository.
func view(n *mqtest.Node) string {
	var entries []string
	for _, e := range n.Clusters().Entries() {
		entries = append(entries, fmt.Sprint(e.Member, map[bool]string{true: "*"}[e.Full], " ", e.Type))
	}
	return strings.Join(entries, ", ")
}

func servers(n *mqtest.Node) (members []string) {
	for _, e := range n.Clusters().Entries() {
		if e.Serves {
			members = append(members, e.Member)
		}
	}
	return members
}

func instances(n *mqtest.Node, queue string) (members []string) {
	for _, q := range n.Clusters().Queues() {
		if q.Name == queue {
			members = append(members, q.Member)
		}
	}
	return members
}

func requireNoSender(t *testing.T, to string, nodes ...*mqtest.Node) {
	t.Helper()
	for _, n := range nodes {
		_, err := n.Channels().Definition("TO." + to)
		require.ErrorIs(t, err, channel.ErrNoChannel, n.Name)
		_, err = n.Store().FindQueue(channel.ClusterQueuePrefix + "TO." + to)
		require.ErrorIs(t, err, store.ErrNoObject, n.Name)
	}
}

// requireIdle watches for an hour, once checkpoints and the like are over.
func requireIdle(r *mqtest.Rig, nodes ...*mqtest.Node) {
	r.T.Helper()
	mqtest.Pass(20 * time.Minute)
	var acts atomic.Int64
	for _, n := range nodes {
		acts.Add(-int64(r.Dials(n.Name)))
		n.Disk.SetHook(func(crashfs.Op) crashfs.Fault { acts.Add(1); return crashfs.Fault{} })
	}
	mqtest.Pass(time.Hour)
	for _, n := range nodes {
		acts.Add(int64(r.Dials(n.Name)))
	}
	require.Zero(r.T, acts.Load(), "dials and disk operations")
}
