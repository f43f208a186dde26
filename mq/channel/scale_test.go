package channel_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/store"
)

func TestABacklogIsNotSentOverAndOverToAShallowQueue(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		large := channel.Definition{BatchSize: 1000}
		p.join("Q", large, large)
		var sent atomic.Int64
		p.SetHook(func(w mqtest.Write) { sent.Add(int64(len(w.Data))) })
		want := numbered(600)
		p.send("Q", want...)
		require.Equal(t, want, p.b.Take("Q"))
		once := sent.Swap(0)

		p.b.DefineQueue("Q", store.QueueOptions{MaxDepth: 10})
		p.send("Q", want...)
		mqtest.Pass(time.Second / 2) // out of step with the receiver's retries
		var got []string
		for range len(want) / 10 {
			got = append(got, p.b.Take("Q")...)
			mqtest.Pass(time.Second)
		}
		require.Equal(t, want, got)
		require.Less(t, sent.Load(), 8*once)
	})
}

func TestDefiningAQueueLeavesOtherTriggersAlone(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		define := func(name string) int {
			return mqtest.Allocations(func() { require.NoError(t, p.a.DefineTransmissionQueue(t.Context(), name, store.QueueOptions{})) })
		}
		const channels = 200
		alone := define("FIRST")
		for i := range channels {
			name := fmt.Sprint("C", i)
			define(name)
			p.a.Define(channel.Definition{Name: name, Type: channel.Sender, Address: "B", TransmissionQueue: name})
		}
		require.Less(t, min(define("NEXT"), define("LAST")), alone+2*channels)
	})
}

func TestATriggerFollowsAQueueThatIsDefinedAgain(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		q, err := p.a.Store().FindQueue("TO.Q")
		require.NoError(t, err)
		require.NoError(t, p.a.Store().DeleteQueue(t.Context(), q))
		p.a.Route("Q", "TO.Q", p.b)
		p.send("Q", "1")
		require.Equal(t, []string{"1"}, p.b.Take("Q"))
	})
}
