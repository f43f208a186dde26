package cluster_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/cluster"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

var seeds = flag.Uint64("seeds", 3, "how many runs of random kills and cuts")

func TestWorkGoesRoundTheInstancesUnlessOneIsLocal(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		host(t, "ORDERS", c.hub1)
		mqtest.Pass(time.Second)
		send(c.till, "ORDERS", numbered(9)...)
		for _, n := range []*mqtest.Node{c.hub1, c.east, c.west} {
			require.Len(t, n.Take("ORDERS"), 3, n.Name)
		}
		send(c.east, "ORDERS", "1", "2", "3")
		require.Equal(t, []string{"1", "2", "3"}, c.east.Take("ORDERS"))
	})
}

func TestAMemberCanEnqueueAsSoonAsItIsDefined(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		send(join(c.Rig, "NEW", false, "HUB1"), "ORDERS", "1", "2")
		require.Len(t, c.west.Take("ORDERS"), 1)
	})
}

func TestWhatIsKnownWorksWithNoFullRepository(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		host(t, "RETURNS", c.west)
		c.hub1.Stop()
		send(c.till, "ORDERS", "1", "2")
		c.hub2.Stop()
		c.till.Restart()
		send(c.till, "ORDERS", "3", "4")
		require.Len(t, c.east.Take("ORDERS"), 2)
		require.Len(t, c.west.Take("ORDERS"), 2)
		require.ErrorIs(t, c.till.Put(t.Context(), "UNHEARD", store.Message{}), cluster.ErrUnresolved)

		began := time.Now()
		c.till.Send("RETURNS", numbered(5)...)
		require.LessOrEqual(t, time.Since(began), 11*time.Second, "an answer is waited for only once")
		mqtest.Pass(time.Second)
		require.Equal(t, numbered(5), c.west.Take("RETURNS"))
	})
}

func TestAMemberThatWasLongAwayIsAnsweredAtOnce(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		c.till.Stop()
		mqtest.Pass(time.Hour)
		c.till.Start()
		send(c.till, "ORDERS", "1", "2")
		require.Len(t, c.east.Take("ORDERS"), 1)
	})
}

func TestInstancesComeAndGo(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		send(c.till, "ORDERS", "1")
		host(t, "ORDERS", c.hub2)
		_, err := c.east.Clusters().DefineQueue(t.Context(), "ORDERS", channel.Scope{}, store.QueueOptions{})
		require.NoError(t, err)
		q, err := c.west.Store().FindQueue("ORDERS")
		require.NoError(t, err)
		require.NoError(t, c.west.Store().DeleteQueue(t.Context(), q))
		send(c.till, "ORDERS", "a") // WEST has yet to say so, and passes on what it is sent
		c.west.Clusters().Changed()
		settle()
		require.Equal(t, []string{"HUB2"}, instances(c.till, "ORDERS"))
		require.Contains(t, append(c.hub2.Take("ORDERS"), c.east.Take("ORDERS")...), "a")
	})
}

func TestOnlyMessagesThatAreFreeToMoveLeaveADeadDestination(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		require.NoError(t, c.till.DefineRemoteQueue(t.Context(), qmgr.RemoteQueue{Name: "EASTERN", Queue: "ORDERS", QueueManager: "EAST"}))
		send(c.till, "EASTERN", "first")
		send(c.till, "ORDERS", "a", "b")
		require.Len(t, append(c.east.Take("ORDERS"), c.west.Take("ORDERS")...), 3)

		c.east.Crash()
		send(c.till, "ORDERS", "twin", "twin")
		require.True(t, c.till.Status("TO.EAST").InDoubt)
		send(c.till, "EASTERN", "e1")
		send(c.till, "ORDERS", numbered(6)...)
		send(c.till, "EASTERN", "e2")
		mqtest.Pass(12 * time.Minute)
		send(c.till, "ORDERS", "x", "y")
		require.ElementsMatch(t, append(numbered(6), "twin", "x", "y"), c.west.Take("ORDERS"))
		c.east.Start()
		mqtest.Pass(21 * time.Minute)
		require.Equal(t, []string{"twin", "e1", "e2"}, c.east.Take("ORDERS"))
	})
}

func TestEveryMessageArrivesOnceDespiteKillsAndCuts(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withChain(t, func(t *testing.T, c chain) { killAndCut(t, c, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func killAndCut(t *testing.T, c chain, random *rand.Rand) {
	nodes, sent := []*mqtest.Node{c.hub1, c.hub2, c.till, c.east, c.west}, []string{"first"}
	send(c.till, "ORDERS", sent...)
	for step := range 40 {
		switch n := nodes[random.IntN(len(nodes))]; {
		case n.QueueManager == nil:
			n.Start()
		case random.IntN(3) == 0:
			n.Crash()
		default:
			host(t, fmt.Sprint("Q", step), n)
			for _, l := range c.Links(n.Name) {
				l.CutAfter(random.IntN(2000))
			}
		}
		for i := 0; i < 5 && c.till.QueueManager != nil; i++ {
			sent = append(sent, fmt.Sprint(step, ".", i))
			c.till.Send("ORDERS", sent[len(sent)-1])
		}
		if random.IntN(3) > 0 {
			mqtest.Pass(time.Duration(random.IntN(90_000)) * time.Millisecond)
		}
	}
	for _, n := range nodes {
		if n.QueueManager == nil {
			n.Start()
		}
	}
	mqtest.Pass(90 * time.Minute)
	require.ElementsMatch(t, sent, append(c.east.Take("ORDERS"), c.west.Take("ORDERS")...))
	for _, n := range nodes {
		own := slices.DeleteFunc(n.Clusters().Queues(), func(q cluster.Queue) bool { return q.Member != n.Name })
		require.Subset(t, c.hub1.Clusters().Queues(), own)
	}
	require.Equal(t, c.hub1.Clusters().Queues(), c.hub2.Clusters().Queues())
}
