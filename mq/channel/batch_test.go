package channel_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

func TestABatchEndsAtTheLesserSizeOrItsBytes(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("SIZE", channel.Definition{BatchSize: 5}, channel.Definition{BatchSize: 4})
		p.join("BYTES", channel.Definition{BatchBytes: 4}, channel.Definition{})
		for name, batches := range map[string]uint64{"SIZE": 3, "BYTES": 5} {
			p.send(name, numbered(10)...)
			assert.Equal(t, numbered(10), p.b.Take(name))
			for _, s := range []channel.Status{p.a.Status(name), p.b.Status(name)} {
				assert.Equal(t, []uint64{10, 10, 20, batches}, []uint64{s.Sequence, s.Messages, s.Bytes, s.Batches}, name)
			}
		}
	})
}

func TestABatchIntervalKeepsABatchOpenUntilItPassesOrAStop(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("Q", channel.Definition{BatchInterval: time.Second}, channel.Definition{})
		p.send("Q", "m0")
		mqtest.Pass(time.Second - 1)
		p.send("Q", "m1")
		assert.Empty(t, p.b.Take("Q"))
		mqtest.Pass(1)
		assert.Equal(t, numbered(2), p.b.Take("Q"))

		p.send("Q", "last")
		p.stop(p.a, "Q", channel.StopOptions{})
		assert.Equal(t, []string{"last"}, p.b.Take("Q"))
	})
}

func TestAFullQueueIsTriedAgainAndThenTheDeadLetterQueue(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("Q", channel.Definition{Heartbeat: time.Second}, channel.Definition{Heartbeat: time.Second, MessageRetry: every(time.Minute, 2)})
		p.b.DefineQueue("Q", store.QueueOptions{MaxDepth: 1})
		p.send("Q", numbered(3)...)
		assert.Equal(t, "INITIALIZING BINDING RUNNING PAUSED", p.path(p.b, "Q"))
		p.expectUsed(p.b, 1, 1)
		assert.Equal(t, []string{"m0"}, p.b.Take("Q"))

		mqtest.Pass(3*time.Minute - 1)
		assert.Empty(t, p.b.Take(store.DeadLetterQueue))
		mqtest.Pass(1)
		p.expect(p.b, "Q", channel.Running)
		assert.Equal(t, []string{"m1"}, p.b.Take("Q"))
		dead := p.b.TakeMessages(store.DeadLetterQueue)
		require.Len(t, dead, 1)
		assert.Equal(t, "m2", string(dead[0].Body))
		assert.Contains(t, dead[0].Headers[store.HeaderDeadReason], "queue full")
		assert.Equal(t, 1, p.Dials("B"))
	})
}

func TestStoppingAPausedReceiverLeavesTheMessageWithItsSender(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.b.DefineQueue("Q", store.QueueOptions{MaxDepth: 1})
		p.send("Q", numbered(2)...)
		p.stop(p.b, "Q", channel.StopOptions{})
		assert.Equal(t, []string{"m0"}, p.b.Take("Q"))
		p.start(p.b, "Q")
		p.start(p.a, "Q")
		assert.Equal(t, []string{"m1"}, p.b.Take("Q"))
	})
}

func TestABatchDeeperThanItsQueueArrivesInParts(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.b.DefineQueue("Q", store.QueueOptions{MaxDepth: 3})
		p.send("Q", numbered(20)...)
		var got []string
		for range 7 {
			got = append(got, p.b.Take("Q")...)
			mqtest.Pass(time.Second)
		}
		assert.Equal(t, numbered(20), got)
		assert.Empty(t, p.b.Take(store.DeadLetterQueue))
	})
}

func TestAnOversizeMessageIsBuriedByItsSender(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("Q", channel.Definition{}, channel.Definition{MessageBytes: 2})
		p.send("Q", "alone")
		p.send("Q", "m0", "big", "m1")
		assert.Equal(t, numbered(2), p.b.Take("Q"))
		assert.Equal(t, []string{"alone", "big"}, p.a.Take(store.DeadLetterQueue))
		assert.Zero(t, p.a.Depth("TO.Q"))
	})
}

func TestAMessageWithNowhereToGoHoldsUpOnlyThoseBehindIt(t *testing.T) {
	for _, end := range []string{"sender", "receiver"} {
		t.Run(end, func(t *testing.T) {
			withPair(t, func(t *testing.T, p *pair) {
				p.join("Q", channel.Definition{MessageBytes: 2}, channel.Definition{})
				at, queue, body := p.a, "Q", "big"
				if end == "receiver" {
					at, queue, body = p.b, "LOST", "x"
					require.NoError(t, p.a.DefineRemoteQueue(t.Context(), qmgr.RemoteQueue{Name: queue, Queue: queue, QueueManager: "B", TransmissionQueue: "TO.Q"}))
				}
				at.DefineQueue(store.DeadLetterQueue, store.QueueOptions{MaxDepth: 1})
				at.Send(store.DeadLetterQueue, "old")
				p.stop(p.a, "Q", channel.StopOptions{})
				p.send("Q", "m0")
				p.send(queue, body)
				p.send("Q", "m1")
				p.start(p.a, "Q")
				assert.Equal(t, []string{"m0"}, p.b.Take("Q"))
				assert.ErrorContains(t, p.a.Status("Q").Err, "dead-letter queue")

				at.Take(store.DeadLetterQueue)
				mqtest.Pass(time.Minute)
				assert.Equal(t, []string{"m1"}, p.b.Take("Q"))
				assert.Equal(t, []string{body}, at.Take(store.DeadLetterQueue))
			})
		})
	}
}

func TestASequenceMismatchStopsTheChannelUntilItIsReset(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.send("Q", "m0")
		assert.ErrorIs(t, p.a.Channels().Reset(t.Context(), "Q", 1), channel.ErrInUse)
		p.stop(p.a, "Q", channel.StopOptions{Inactive: true})
		require.NoError(t, p.b.Channels().Reset(t.Context(), "Q", 50))
		p.send("Q", "m1")
		p.expect(p.a, "Q", channel.Stopped)
		assert.ErrorIs(t, p.a.Status("Q").Err, channel.ErrSequence)
		assert.Equal(t, 1, p.b.Depth("Q"))

		require.NoError(t, p.a.Channels().Reset(t.Context(), "Q", 100))
		p.a.Restart()
		p.start(p.a, "Q")
		p.a.Restart()
		p.send("Q", "m2")
		assert.Equal(t, numbered(3), p.b.Take("Q"))
		assert.EqualValues(t, 101, p.b.Status("Q").Sequence, "the reset is done once")
	})
}

// doubt leaves a stopped channel with "m" in doubt, and returns its link, which is a black hole.
func (p *pair) doubt(name string, arrived bool) *mqtest.Link {
	p.T.Helper()
	p.start(p.a, name)
	links := p.Links("B")
	link := links[len(links)-1]
	p.SetHook(func(w mqtest.Write) {
		if !arrived || w.From == "B" {
			link.BlackHole()
		}
	})
	p.send(name, "m")
	p.SetHook(nil)
	p.stop(p.a, name, channel.StopOptions{Force: true})
	require.True(p.T, p.a.Status(name).InDoubt)
	return link
}

func TestABatchInDoubtIsSettledByTheReceiversLastID(t *testing.T) {
	for _, arrived := range []bool{false, true} {
		withPair(t, func(t *testing.T, p *pair) {
			p.plain("Q")
			p.doubt("Q", arrived)
			p.a.Restart()
			assert.ErrorIs(t, p.a.Channels().Delete(t.Context(), "Q"), channel.ErrInDoubt)
			assert.ErrorIs(t, p.a.Channels().Reset(t.Context(), "Q", 1), channel.ErrInDoubt)
			ours, err := p.a.Channels().Saved(t.Context(), "Q")
			require.NoError(t, err)
			theirs, err := p.b.Channels().Saved(t.Context(), "Q")
			require.NoError(t, err)
			assert.Equal(t, arrived, len(theirs) == 1 && theirs[0].Batch == ours[0].Batch)

			p.start(p.a, "Q")
			assert.Equal(t, []string{"m"}, p.b.Take("Q"))
			assert.Empty(t, p.a.Store().InDoubt())
		})
	}
}

func TestResolveEndsABatchInDoubtAndAWrongGuessIsCaught(t *testing.T) {
	for _, arrived := range []bool{false, true} {
		for _, commit := range []bool{false, true} {
			withPair(t, func(t *testing.T, p *pair) {
				p.plain("Q")
				p.doubt("Q", arrived)
				require.NoError(t, p.a.Channels().Resolve(t.Context(), "Q", commit))
				assert.ErrorContains(t, p.a.Channels().Resolve(t.Context(), "Q", commit), "no batch in doubt")
				assert.Equal(t, commit, p.a.Depth("TO.Q") == 0)
				if p.start(p.a, "Q"); commit == arrived {
					assert.Equal(t, []string{"m"}, p.b.Take("Q"))
				} else {
					assert.ErrorIs(t, p.a.Status("Q").Err, channel.ErrSequence)
				}
			})
		}
	}
}

func TestABatchInDoubtIsNotSettledByAStranger(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.doubt("Q", true)
		p.Node("C").Define(channel.Definition{Name: "Q", Type: channel.Receiver})
		p.join("Q", channel.Definition{Type: channel.Sender, Address: "C"}, channel.Definition{})
		p.start(p.a, "Q")
		p.expect(p.a, "Q", channel.Stopped)
		assert.ErrorIs(t, p.a.Status("Q").Err, channel.ErrInDoubt)
	})
}

func TestABatchInDoubtHoldsUpNoOtherChannel(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("P", "Q", "R")
		p.doubt("Q", false)
		for _, name := range []string{"P", "R"} {
			p.send(name, "m")
			assert.Equal(t, []string{"m"}, p.b.Take(name))
			saved, err := p.a.Channels().Saved(t.Context(), name)
			require.NoError(t, err)
			assert.Len(t, saved, 1)
			p.a.Restart()
		}
	})
}

func TestNoOtherChannelOvertakesABatchInDoubt(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.doubt("Q", false)
		p.b.Define(channel.Definition{Name: "SPARE", Type: channel.Receiver})
		p.a.Define(channel.Definition{Name: "SPARE", Type: channel.Sender, Address: "B", TransmissionQueue: "TO.Q"})
		p.send("Q", "later")
		assert.ErrorContains(t, p.a.Status("SPARE").Err, "in doubt")
		require.NoError(t, p.a.Channels().Resolve(t.Context(), "Q", false))
		mqtest.Pass(time.Minute)
		assert.Equal(t, []string{"m", "later"}, p.b.Take("Q"))
	})
}

func TestAHalfOpenLinkCannotCommitWhatANewOneHasDenied(t *testing.T) {
	for healAt := range 8 {
		withPair(t, func(t *testing.T, p *pair) {
			p.plain("Q")
			p.limit(p.b, channel.Limits{Current: 1, Active: 1})
			old := p.doubt("Q", false)
			p.expect(p.b, "Q", channel.Running)
			var writes atomic.Int64
			p.SetHook(func(mqtest.Write) {
				if writes.Add(1) > int64(healAt) {
					old.Heal()
				}
			})
			p.start(p.a, "Q")
			p.send("Q", "next")
			assert.Equal(t, []string{"m", "next"}, p.b.Take("Q"))
			p.expectUsed(p.b, 1, 1)
		})
	}
}

func TestCloseWaitsOnlySoLongForABatch(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.start(p.a, "Q")
		p.Links("B")[0].BlackHole()
		p.send("Q", "m")
		began := time.Now()
		p.a.Restart()
		assert.Equal(t, 5*time.Second, time.Since(began))
		mqtest.Pass(0)
		assert.Equal(t, []string{"m"}, p.b.Take("Q"), "a batch in doubt starts its channel")
	})
}
