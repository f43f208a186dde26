package cluster_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/store"
)

func TestABatchWaitsOnceForAnAnswerThatDoesNotCome(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		host(t, "RETURNS", c.east)
		settle()
		send(c.till, "RETURNS", "first")
		c.hub1.Stop()
		c.hub2.Stop()
		q, err := c.east.Store().FindQueue("RETURNS")
		require.NoError(t, err)
		require.NoError(t, c.east.Store().DeleteQueue(t.Context(), q))

		send(c.till, "RETURNS", numbered(100)...)
		require.Empty(t, c.east.Take(store.DeadLetterQueue), "the answer may yet come")
		mqtest.Pass(20 * time.Second)
		require.Equal(t, numbered(100), c.east.Take(store.DeadLetterQueue))
	})
}

func TestAskingForANameDoesNotReadABacklog(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		const backlog = 2000
		host(t, "RETURNS", c.east)
		settle()
		ask := func(name string) int {
			return mqtest.Allocations(func() {
				require.ErrorIs(t, c.till.Put(t.Context(), name, store.Message{}), store.ErrNoObject)
				mqtest.Pass(time.Second)
			})
		}
		send(c.till, "RETURNS", "first")
		c.east.Stop()
		settle()
		without := ask("ONE")
		send(c.till, "RETURNS", numbered(backlog)...)
		require.Less(t, min(ask("TWO"), ask("THREE")), without+2*backlog) // one may meet a retry of the channel
	})
}

func TestTellingMembershipDoesNotListTheQueues(t *testing.T) {
	mqtest.Run(t, func(t *testing.T, r *mqtest.Rig) {
		const queues = 200
		hub := join(r, "HUB", true)
		for i := range queues {
			host(t, fmt.Sprint("Q", i), hub)
		}
		settle()
		require.Less(t, mqtest.Allocations(func() { require.True(t, hub.Clusters().Member()) }), queues/2)
	})
}

func TestARetryReadsOnlyItsOwnBacklog(t *testing.T) {
	withChain(t, func(t *testing.T, c chain) {
		const backlog = 2000
		host(t, "RETURNS", c.east)
		host(t, "REPAIRS", c.west)
		settle()
		send(c.till, "RETURNS", "first")
		send(c.till, "REPAIRS", "first")
		require.NoError(t, c.till.Channels().Stop(t.Context(), "TO.EAST", channel.StopOptions{}))
		c.west.Stop()
		settle()
		without := mqtest.Allocations(settle)
		send(c.till, "RETURNS", numbered(backlog)...)
		require.Less(t, mqtest.Allocations(settle), without+4*backlog)
	})
}

func TestDefiningQueuesOneByOneLogsInProportion(t *testing.T) {
	logged := func(queues int) (bytes uint64) {
		withChain(t, func(t *testing.T, c chain) {
			before := c.hub1.Store().Log().Stats().AppendBytes
			for i := range queues {
				host(t, fmt.Sprint("Q", i), c.east)
				time.Sleep(time.Millisecond)
			}
			settle()
			require.Equal(t, []string{"EAST"}, instances(c.hub1, fmt.Sprint("Q", queues-1)))
			bytes = c.hub1.Store().Log().Stats().AppendBytes - before
		})
		return bytes
	}
	require.Less(t, logged(1200), 8*logged(300))
}
