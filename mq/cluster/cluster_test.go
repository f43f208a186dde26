package cluster_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/cluster"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

func TestFullRepositoriesKnowAllAndPartialOnesWhatTheyNeed(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		require.Equal(t, "EAST CLUSSDRA, HUB1* CLUSRCVR, HUB2* CLUSSDRB, TILL CLUSSDRA, WEST CLUSSDRA", view(c.hub1))
		require.Equal(t, "HUB1* CLUSSDRB, HUB2* CLUSSDRA, TILL CLUSRCVR", view(c.till))
		require.Empty(t, instances(c.till, "ORDERS"))
		send(c.till, "ORDERS", "1")
		require.Equal(t, []string{"EAST", "WEST"}, instances(c.till, "ORDERS"))
		require.ErrorIs(t, c.till.Put(t.Context(), "NONE", store.Message{}), store.ErrNoObject)
		requireIdle(c.Rig, c.hub1, c.hub2, c.till, c.east, c.west)
	})
}

func TestDefinitionsCanBeMadeInAnyOrder(t *testing.T) {
	for seed := range uint64(6) {
		mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
			hub1, hub2, till := r.Node("HUB1"), r.Node("HUB2"), r.Node("TILL")
			steps := []func(){func() { host(t, "ORDERS", hub2) }}
			for i, n := range []*mqtest.Node{hub1, hub2, till} {
				steps = append(steps, func() { n.Define(receiver(n.Name, shops)) }, func() { n.Define(sender([]string{"HUB2", "HUB1", "HUB1"}[i], shops)) })
				if n != till {
					steps = append(steps, func() { require.NoError(t, n.Clusters().SetFull(t.Context(), shops)) })
				}
			}
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(steps)) {
				steps[i]()
				mqtest.Pass(time.Minute)
			}
			settle()
			require.Equal(t, []string{"HUB1", "HUB2"}, servers(till), "seed %d", seed)
			send(till, "ORDERS", "1")
			require.Equal(t, []string{"1"}, hub2.Take("ORDERS"), "seed %d", seed)
		})
	}
}

func TestAManualSenderIsUnconfirmedUntilItsTargetAccepts(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		till := join(r, "TILL", false, "HUB")
		expect := func(want, why string) { settle(); require.Equal(t, want+", TILL CLUSRCVR", view(till), why) }
		expect("SYSTEM.TEMPQMGR.HUB* CLUSSDR", "the target is down")
		hub := r.Node("HUB")
		hub.Define(receiver("HUB", channel.Scope{Cluster: "OTHER"}))
		expect("SYSTEM.TEMPQMGR.HUB* CLUSSDR", "the cluster is refused")
		require.ErrorContains(t, till.Status("TO.HUB").Err, "OTHER")
		enrol(t, hub, true)
		expect("HUB* CLUSSDRB", "accepted")
		moved := sender("HUB", shops)
		moved.Address = "NOWHERE"
		till.Define(moved)
		expect("HUB* CLUSSDR", "the address has changed")
		till.Define(sender("HUB", shops))
		expect("HUB* CLUSSDRB", "it is restored")
	})
}

func TestAutomaticSendersFollowAChangeOfAddress(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		send(c.till, "ORDERS", "1", "2")
		moved := receiver("EAST", shops)
		moved.Address = "EAST(1500)"
		c.east.Define(moved)
		mqtest.Pass(time.Second)
		send(c.till, "ORDERS", "3", "4")
		require.Equal(t, moved.Address, c.till.Status("TO.EAST").Address)
		require.Len(t, c.east.Take("ORDERS"), 2)
	})
}

func TestASenderToAPartialRepositoryIsReportedOnce(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		var log bytes.Buffer
		n := enrol(t, c.Node("NEW", func(o *qmgr.Options) { o.Logger = slog.New(slog.NewTextHandler(&log, nil)) }), false, "TILL")
		settle()
		require.Equal(t, "NEW CLUSRCVR, TILL CLUSSDRB", view(n))
		require.ErrorIs(t, n.Put(t.Context(), "ORDERS", store.Message{}), cluster.ErrUnresolved)
		n.Stop()
		require.Equal(t, 1, strings.Count(log.String(), "427E"), log.String())
	})
}

func TestFullRepositoriesReplicateOnlyOverManualSenders(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		hub1, hub2 := join(r, "HUB1", true), join(r, "HUB2", true, "HUB1")
		host(t, "ORDERS", join(r, "EAST", false, "HUB1"))
		settle()
		hub2.Stop()
		hub3 := join(r, "HUB3", true, "HUB1")
		settle()
		require.Equal(t, "HUB1* CLUSSDRB, HUB3* CLUSRCVR", view(hub3))
		require.ErrorIs(t, hub3.Put(t.Context(), "ORDERS", store.Message{}), store.ErrNoObject)
		hub1.Define(sender("HUB3", shops))
		settle()
		require.Equal(t, []string{"EAST"}, instances(hub3, "ORDERS"))
	})
}

func TestAPartialRepositoryUsesTwoOfManyFullOnes(t *testing.T) {
	for _, count := range []int{3, 4} {
		mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
			names := []string{"HUB1", "HUB2", "HUB3", "HUB4"}[:count]
			var hubs []*mqtest.Node
			for i, name := range names {
				hubs = append(hubs, join(r, name, true, slices.Delete(slices.Clone(names), i, i+1)...))
			}
			settle()
			till := join(r, "TILL", false, "HUB1")
			host(t, "REPLIES", till)
			settle()
			till.Define(sender("HUB3", shops))
			settle()
			require.Equal(t, []string{"HUB1", "HUB2"}, servers(till), "a second manual sender does not decide")
			for _, hub := range hubs {
				require.Equal(t, []string{"TILL"}, instances(hub, "REPLIES"), hub.Name)
			}
			hubs[0].Stop()
			till.Restart()
			require.Equal(t, []string{"HUB1", "HUB2"}, servers(till))
			host(t, "ORDERS", hubs[count-1])
			mqtest.Pass(time.Second)
			send(till, "ORDERS", "1")
			require.Equal(t, []string{"1"}, hubs[count-1].Take("ORDERS"))
		})
	}
}

func TestRolesAndQueuesBelongToOneClusterEach(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		banks, both := channel.Scope{Cluster: "BANKS"}, channel.Scope{Namelist: "BOTH"}
		a, b := r.Node("A"), r.Node("B")
		list := func(n *mqtest.Node, names ...string) {
			require.NoError(t, n.Clusters().DefineNamelist(t.Context(), cluster.Namelist{Name: "BOTH", Names: names}))
		}
		list(a, "SHOPS", "BANKS")
		list(b, "SHOPS")
		require.NoError(t, a.Clusters().SetFull(t.Context(), shops))
		require.NoError(t, b.Clusters().SetFull(t.Context(), banks))
		a.Define(receiver("A", both), sender("B", both))
		b.Define(receiver("B", both), sender("A", shops))
		settle()
		require.Equal(t, "A CLUSRCVR, SYSTEM.TEMPQMGR.B* CLUSSDR, A* CLUSRCVR, B CLUSSDRB", view(a))
		list(b, "SHOPS", "BANKS")
		settle()
		require.Equal(t, "A CLUSRCVR, B* CLUSSDRB, A* CLUSRCVR, B CLUSSDRB", view(a))

		till := join(r, "TILL", false, "A")
		_, err := b.Clusters().DefineQueue(t.Context(), "LOANS", banks, store.QueueOptions{})
		require.NoError(t, err)
		_, err = b.Clusters().DefineQueue(t.Context(), "ORDERS", both, store.QueueOptions{})
		require.NoError(t, err)
		host(t, "ORDERS", till)
		settle()
		require.ErrorIs(t, till.Put(t.Context(), "LOANS", store.Message{}), store.ErrNoObject)
		send(a, "LOANS", "1")
		require.Equal(t, []string{"1"}, b.Take("LOANS"))
		send(a, "ORDERS", numbered(6)...)
		require.Len(t, b.Take("ORDERS"), 3, "being in two clusters earns no second turn")
	})
}

func TestRepositoriesArePromotedAndDemoted(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		enrol(t, c.east, true, "HUB2")
		c.hub1.Define(sender("EAST", shops))
		c.hub2.Define(sender("EAST", shops))
		settle()
		require.Equal(t, "EAST* CLUSRCVR, HUB1* CLUSSDRB, HUB2* CLUSSDRB, TILL CLUSSDRA, WEST CLUSSDRA", view(c.east))
		require.NoError(t, c.hub1.Clusters().SetFull(t.Context(), channel.Scope{}))
		settle()
		require.Equal(t, []string{"EAST", "HUB2"}, servers(c.till))
		require.Equal(t, []string{"EAST", "HUB2"}, servers(c.hub1))
		send(c.hub1, "ORDERS", "1", "2")
		require.Len(t, c.west.Take("ORDERS"), 1)
	})
}

func TestAMemberLeavesAndRejoins(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		send(c.till, "ORDERS", "1", "2")
		c.east.Define(receiver("EAST", channel.Scope{}))
		settle()
		require.NotContains(t, view(c.hub2)+view(c.till), "EAST")
		requireNoSender(t, "EAST", c.hub1, c.hub2, c.till)
		requireNoSender(t, "HUB2", c.east)

		send(c.east, cluster.CommandQueue, `{"cluster":"SHOPS"}`)
		require.Zero(t, c.east.Depth(cluster.CommandQueue), "an update that comes late")
		requireIdle(c.Rig, c.hub1, c.hub2, c.till, c.east)

		c.east.Define(receiver("EAST", shops))
		settle()
		send(c.till, "ORDERS", "3", "4")
		require.Len(t, c.east.Take("ORDERS"), 2)
		require.Equal(t, []string{"HUB1", "HUB2"}, servers(c.east))
	})
}

func TestTheOnlyFullRepositoryLeavesAndRejoins(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		hub, till := join(r, "HUB", true), join(r, "TILL", false, "HUB")
		settle()
		hub.Define(receiver("HUB", channel.Scope{}))
		settle()
		require.Empty(t, servers(till))
		hub.Define(receiver("HUB", shops))
		settle()
		require.Equal(t, "HUB* CLUSRCVR, TILL CLUSSDRA", view(hub))
		require.Equal(t, []string{"HUB"}, servers(till))
	})
}

func TestARemovedMemberIsGoneUntilItIsRefreshed(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		send(c.till, "ORDERS", "1", "2")
		require.ErrorContains(t, c.till.Clusters().Remove(t.Context(), "SHOPS", "EAST"), "only a full repository")
		require.ErrorIs(t, c.hub1.Clusters().Remove(t.Context(), "SHOPS", "NOBODY"), store.ErrNoObject)
		require.ErrorIs(t, c.till.Clusters().Refresh("OTHER"), store.ErrNoObject)
		c.east.Stop()
		require.NoError(t, c.hub1.Clusters().Remove(t.Context(), "SHOPS", "EAST"))
		settle()
		requireNoSender(t, "EAST", c.hub1, c.hub2, c.till)
		c.east.Start()
		settle()
		require.Equal(t, []string{"WEST"}, instances(c.till, "ORDERS"))
		require.NoError(t, c.east.Clusters().Refresh("SHOPS"))
		settle()
		require.Equal(t, []string{"EAST", "WEST"}, instances(c.till, "ORDERS"))
	})
}

func TestASenderInDoubtWithARemovedMemberWaitsToBeResolved(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		c.east.Crash()
		for i := range 3 { // news for EAST, of which the first is left in doubt
			host(t, fmt.Sprint("Q", i), c.hub1)
			mqtest.Pass(time.Second)
		}
		require.NoError(t, c.hub1.Clusters().Remove(t.Context(), "SHOPS", "EAST"))
		mqtest.Pass(15 * time.Minute)
		require.Less(t, c.Dials("EAST"), 30)
		require.NoError(t, c.hub1.Channels().Stop(t.Context(), "TO.EAST", channel.StopOptions{}))
		require.NoError(t, c.hub1.Channels().Resolve(t.Context(), "TO.EAST", false))
		settle()
		requireNoSender(t, "EAST", c.hub1)
	})
}

func numbered(count int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, fmt.Sprint(i))
	}
	return bodies
}
