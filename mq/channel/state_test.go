package channel_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/store"
)

func TestWhichStatesAreCurrentAndActive(t *testing.T) {
	for state, want := range map[channel.State][2]bool{
		channel.Inactive: {false, false},
		channel.Starting: {true, false}, channel.Retrying: {true, false}, channel.Stopped: {true, false},
		channel.Initializing: {true, true}, channel.Binding: {true, true}, channel.Requesting: {true, true},
		channel.Running: {true, true}, channel.Paused: {true, true}, channel.Stopping: {true, true},
	} {
		assert.Equal(t, want, [2]bool{state.Current(), state.Active()}, state)
	}
}

func TestStartAndStopPassThroughTheStates(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.start(p.a, "Q")
		assert.Equal(t, "INITIALIZING STARTING BINDING RUNNING", p.path(p.a, "Q"))
		assert.Equal(t, "INITIALIZING BINDING RUNNING", p.path(p.b, "Q"))
		assert.Equal(t, channel.Getting, p.a.Status("Q").Substate)
		assert.Equal(t, channel.Receiving, p.b.Status("Q").Substate)

		p.start(p.a, "Q")
		p.stop(p.a, "Q", channel.StopOptions{})
		assert.Equal(t, "STOPPING STOPPED", p.path(p.a, "Q"))
		assert.Equal(t, "STOPPING INACTIVE", p.path(p.b, "Q"))
		assert.Empty(t, p.a.Status("Q").Substate)

		p.start(p.a, "Q")
		p.stop(p.a, "Q", channel.StopOptions{Inactive: true})
		assert.Equal(t, "INITIALIZING STARTING BINDING RUNNING STOPPING INACTIVE", p.path(p.a, "Q"))
		p.expectUsed(p.a, 0, 0)
	})
}

func TestALoneMessageStartsItsChannelAndIsNotHeldBack(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		mqtest.Pass(time.Hour)
		assert.Zero(t, p.Dials("B"))
		for _, body := range numbered(2) {
			p.send("Q", body)
			assert.Equal(t, []string{body}, p.b.Take("Q"))
		}
		assert.Equal(t, 1, p.Dials("B"))
	})
}

func TestAStoppedChannelStaysSoUntilItIsStarted(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.stop(p.a, "Q", channel.StopOptions{})
		p.send("Q", "m")
		p.a.Crash()
		p.a.Start()
		mqtest.Pass(time.Hour)
		p.expect(p.a, "Q", channel.Stopped)
		p.expectUsed(p.a, 1, 0)
		assert.Zero(t, p.Dials("B"))

		p.start(p.a, "Q")
		assert.Equal(t, []string{"m"}, p.b.Take("Q"))
		p.a.Restart()
		p.expect(p.a, "Q", channel.Inactive)
	})
}

func TestAStoppedReceiverRefusesItsSender(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.start(p.a, "Q")
		p.stop(p.b, "Q", channel.StopOptions{})
		p.b.Restart()
		p.send("Q", "m")
		mqtest.Pass(time.Minute)
		p.expect(p.a, "Q", channel.Retrying)
		assert.ErrorContains(t, p.a.Status("Q").Err, "is stopped")

		p.start(p.b, "Q")
		mqtest.Pass(time.Minute)
		assert.Equal(t, []string{"m"}, p.b.Take("Q"))
	})
}

func TestRetriesAreShortThenLongAndThenStop(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("Q", channel.Definition{ShortRetry: every(time.Second, 3), LongRetry: every(time.Hour, 2)}, channel.Definition{})
		p.b.Stop()
		p.send("Q", "m")
		assert.Equal(t, "INITIALIZING STARTING BINDING STOPPING RETRYING", p.path(p.a, "Q"))
		for i, pause := range []time.Duration{time.Second, time.Second, time.Second, time.Hour, time.Hour} {
			mqtest.Pass(pause - 1)
			p.expectUsed(p.a, 1, 0)
			require.Equal(t, i+1, p.Dials("B"))
			mqtest.Pass(1)
			require.Equal(t, i+2, p.Dials("B"))
		}
		p.expect(p.a, "Q", channel.Stopped)
		assert.ErrorContains(t, p.a.Status("Q").Err, "refused")
	})
}

func TestAChannelThatConnectsAndThenFailsRunsOutOfRetries(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("Q", channel.Definition{MessageBytes: 1, ShortRetry: every(time.Second, 2), LongRetry: every(time.Hour, 1)}, channel.Definition{})
		require.NoError(t, p.a.Alter(t.Context(), func(s *qmgr.Settings) { s.DeadLetterQueue = "FULL" }))
		p.a.DefineQueue("FULL", store.QueueOptions{MaxDepth: 1})
		p.a.Send("FULL", "m")
		p.send("Q", "too long")
		mqtest.Pass(time.Minute)
		require.Equal(t, 3, p.Dials("B"))
		mqtest.Pass(time.Hour)
		p.expect(p.a, "Q", channel.Stopped)
		assert.Equal(t, 1, p.a.Depth("TO.Q"))
	})
}

func TestAnIdleChannelHasAllItsRetriesAgain(t *testing.T) {
	withPair(t, func(_ *testing.T, p *pair) {
		p.join("Q", channel.Definition{ShortRetry: every(time.Second, 1), LongRetry: every(time.Hour, channel.None)}, channel.Definition{})
		p.start(p.a, "Q")
		for range 3 {
			p.b.Restart()
			mqtest.Pass(time.Second)
			p.expect(p.a, "Q", channel.Running)
		}
	})
}

func TestTrafficOutlivesAnInstance(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		for _, opts := range []channel.StopOptions{{}, {Inactive: true}, {}} {
			p.start(p.a, "Q")
			p.send("Q", "abc", "de")
			p.stop(p.a, "Q", opts)
		}
		want := map[string]channel.Traffic{"Q": {Messages: 6, Batches: 3, Bytes: 15}}
		assert.Equal(t, want, p.a.Channels().Traffic())
		assert.Equal(t, want, p.b.Channels().Traffic())
	})
}

func TestStartEndsTheWaitForARetryAndUsesTheNewDefinition(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("Q", channel.Definition{Type: channel.Sender, Address: "NOWHERE"}, channel.Definition{})
		p.send("Q", "m")
		p.expect(p.a, "Q", channel.Retrying)
		p.plain("Q")
		p.start(p.a, "Q")
		assert.Equal(t, []string{"m"}, p.b.Take("Q"))
		assert.Equal(t, "B", p.a.Status("Q").Address)
		assert.Zero(t, p.a.Status("Q").Retries)
	})
}

func TestHeartbeatsKeepAnIdleLinkAndFindADeadOne(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("Q", channel.Definition{Heartbeat: time.Second}, channel.Definition{Heartbeat: 10 * time.Second})
		p.start(p.a, "Q")
		mqtest.Pass(10 * time.Minute)
		require.Equal(t, 1, p.Dials("B"))

		p.Links("B")[0].BlackHole()
		mqtest.Pass(19 * time.Second)
		p.expect(p.a, "Q", channel.Running)
		mqtest.Pass(time.Second)
		p.expect(p.a, "Q", channel.Retrying)
		p.expect(p.b, "Q", channel.Inactive)
	})
}

func TestTheDisconnectIntervalRunsFromTheLastMessage(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("Q", channel.Definition{Disconnect: time.Minute}, channel.Definition{})
		for _, body := range numbered(2) {
			p.send("Q", body)
			mqtest.Pass(time.Minute - 1)
			p.expect(p.a, "Q", channel.Running)
		}
		mqtest.Pass(1)
		p.expect(p.a, "Q", channel.Inactive)
		p.expect(p.b, "Q", channel.Inactive)
		p.send("Q", "m2")
		assert.Equal(t, numbered(3), p.b.Take("Q"))
	})
}

func TestEachPairOfTypesCarriesMessages(t *testing.T) {
	sender, requester := channel.Definition{}, channel.Definition{Type: channel.Requester, Address: "A"}
	server, dialling := channel.Definition{Type: channel.Server}, channel.Definition{Type: channel.Server, Address: "B"}
	for name, c := range map[string]struct {
		from, to  channel.Definition
		requested bool
	}{
		"sender to receiver":    {from: sender},
		"server to receiver":    {from: dialling},
		"sender to requester":   {from: sender, to: requester},
		"server to requester":   {from: dialling, to: requester},
		"requester of a server": {server, requester, true},
		"requester of a sender": {sender, requester, true},
	} {
		t.Run(name, func(t *testing.T) {
			withPair(t, func(t *testing.T, p *pair) {
				if p.join("Q", c.from, c.to); c.requested {
					p.start(p.b, "Q")
					assert.Regexp(t, "^INITIALIZING BINDING REQUESTING .*RUNNING", p.path(p.b, "Q"))
					p.expect(p.a, "Q", channel.Running)
				}
				p.send("Q", numbered(3)...)
				assert.Equal(t, numbered(3), p.b.Take("Q"))
				p.expectUsed(p.b, 1, 1)
			})
		})
	}
}

func TestAnEventSaysWhoAndWhy(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		p.start(p.a, "Q")
		assert.Equal(t, []string{"Q: Channel Started"}, p.events(p.a))
		p.Links("B")[0].Cut()
		mqtest.Pass(0)
		bodies := p.a.Take(channel.EventQueue)
		require.Len(t, bodies, 1)
		var e channel.Event
		require.NoError(t, json.Unmarshal([]byte(bodies[0]), &e))
		assert.Equal(t, channel.Event{Kind: channel.Ended, Time: time.Now().UTC(), Channel: "Q", Partner: "B", Reason: e.Reason}, e)
		assert.Contains(t, e.Reason, "reset")
		assert.Equal(t, []string{"Q: Channel Started", "Q: Channel Stopped"}, p.events(p.b))
	})
}

func TestDefinitionsAndSequenceNumbersOutliveAPowerCut(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.join("Q", channel.Definition{BatchSize: 7, Description: "orders"}, channel.Definition{})
		p.plain("GONE")
		p.send("Q", numbered(3)...)
		assert.ErrorIs(t, p.a.Channels().Delete(t.Context(), "Q"), channel.ErrInUse)
		require.NoError(t, p.a.Channels().Delete(t.Context(), "GONE"))
		before := p.a.Channels().Definitions()
		require.Len(t, before, 1)
		p.a.Crash()
		p.b.Crash()
		p.b.Start()
		p.a.Start()
		assert.Equal(t, before, p.a.Channels().Definitions())
		p.send("Q", "m3")
		assert.Equal(t, numbered(4), p.b.Take("Q"))
		assert.EqualValues(t, 4, p.a.Status("Q").Sequence)
		assert.EqualValues(t, 4, p.b.Status("Q").Sequence)
	})
}
