package cluster_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var shops = channel.Scope{Cluster: "SHOPS"}

// join makes a member of SHOPS, with manual senders to these others.
func join(r *mqtest.Rig, name string, full bool, to ...string) *mqtest.Node {
	n := r.Node(name)
	if full {
		require.NoError(r.T, n.Clusters().SetFull(r.T.Context(), shops))
	}
	n.Define(channel.Definition{Name: "TO." + name, Type: channel.ClusterReceiver, Address: name, Scope: shops})
	for _, other := range to {
		n.Define(channel.Definition{Name: "TO." + other, Type: channel.ClusterSender, Address: other, Scope: shops})
	}
	return n
}

func host(t *testing.T, queue string, nodes ...*mqtest.Node) {
	for _, n := range nodes {
		_, err := n.Clusters().DefineQueue(t.Context(), queue, shops, store.QueueOptions{})
		require.NoError(t, err)
	}
}

func view(n *mqtest.Node) (entries []string) {
	for _, e := range n.Clusters().Entries() {
		entries = append(entries, fmt.Sprint(e.Member, " ", e.Type, " ", e.Full))
	}
	return entries
}

func TestWorkIsSpreadOverTheInstancesThatWork(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		hub1, hub2 := join(r, "HUB1", true, "HUB2"), join(r, "HUB2", true, "HUB1")
		till, depot := join(r, "TILL", false, "HUB1"), join(r, "DEPOT", false, "HUB2")
		host(t, "ORDERS", hub2, depot)
		mqtest.Pass(2 * time.Minute)
		require.Equal(t, []string{"HUB1 CLUSSDRB true", "HUB2 CLUSSDRA true", "TILL CLUSRCVR false"}, view(till))
		require.Equal(t, []string{"DEPOT CLUSSDRA false", "HUB1 CLUSRCVR true", "HUB2 CLUSSDRB true", "TILL CLUSSDRA false"}, view(hub1))

		till.Send("ORDERS", "1", "2", "3", "4")
		mqtest.Pass(time.Second)
		require.Len(t, hub2.Take("ORDERS"), 2)
		require.Len(t, depot.Take("ORDERS"), 2)

		depot.Stop()
		till.Restart()
		till.Send("ORDERS", "5", "6", "7", "8")
		mqtest.Pass(time.Second)
		require.ElementsMatch(t, []string{"5", "6", "7", "8"}, hub2.Take("ORDERS"))
		require.ErrorIs(t, till.Put(t.Context(), "NONE", store.Message{}), store.ErrNoObject)
	})
}
