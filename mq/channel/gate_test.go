package channel_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/client"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/mq/qmgr"
	"example.com/reclog/vfs/crashfs"
)

func TestRetryingAndStoppedChannelsAndClientsAreCurrent(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("STOPPED", "Q")
		p.join("RETRYING", channel.Definition{Type: channel.Sender, Address: "NOWHERE"}, channel.Definition{})
		p.a.Define(channel.Definition{Name: "APPS", Type: channel.ServerConnection})
		p.limit(p.a, channel.Limits{Current: 3})
		p.stop(p.a, "STOPPED", channel.StopOptions{})
		p.start(p.a, "RETRYING")
		c, err := client.Dial(t.Context(), "A", "APPS", client.Options{Dial: p.Dialer("C")})
		require.NoError(t, err)
		p.expectUsed(p.a, 3, 1)

		assert.ErrorIs(t, p.a.Channels().Start(t.Context(), "Q"), channel.ErrLimit)
		p.send("Q", "m")
		p.expect(p.a, "Q", channel.Inactive)
		p.start(p.a, "STOPPED") // which has its place already

		require.NoError(t, c.Close())
		mqtest.Pass(time.Minute)
		assert.Equal(t, []string{"m"}, p.b.Take("Q"), "the trigger tries again")
	})
}

func TestAChannelThatEndsAsItIsStoppedKeepsItsPlace(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q", "OTHER")
		p.limit(p.b, channel.Limits{Current: 1})
		p.start(p.a, "Q")
		p.b.Disk.SetHook(func(crashfs.Op) crashfs.Fault {
			p.b.Disk.SetHook(nil)
			p.Links("B")[0].Cut()
			for p.b.Channels().State("Q").Active() {
				runtime.Gosched()
			}
			_, used := p.b.Channels().Usage()
			assert.Equal(t, 1, used.Current, "while the stop is being stored")
			return crashfs.Fault{}
		})
		p.stop(p.b, "Q", channel.StopOptions{})
		p.expect(p.b, "Q", channel.Stopped)
		p.expectUsed(p.b, 1, 0)
	})
}

func TestLimitsHaveADefaultAndARangeAndAreStored(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		limits, _ := p.a.Channels().Usage()
		assert.Equal(t, channel.Limits{Current: 200, Active: 200}, limits)
		for _, bad := range []channel.Limits{{Current: 10_000}, {Active: -1}} {
			assert.ErrorContains(t, p.a.Alter(t.Context(), func(s *qmgr.Settings) { s.Limits = bad }), "1 to 9999")
		}
		p.limit(p.a, channel.Limits{Current: 9999, Active: 1})
		p.a.Restart()
		limits, _ = p.a.Channels().Usage()
		assert.Equal(t, channel.Limits{Current: 9999, Active: 1}, limits)
	})
}

func TestOnlyAChannelThatWaitsForASlotSaysSo(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("P", "Q")
		p.limit(p.a, channel.Limits{Active: 1})
		p.start(p.a, "P", "Q")
		mqtest.Pass(time.Hour)
		assert.Equal(t, "INITIALIZING STARTING", p.path(p.a, "Q"))
		assert.Equal(t, []string{"P: Channel Started", "Q: Channel Not Activated"}, p.events(p.a))
		p.expectUsed(p.a, 2, 1)

		p.limit(p.a, channel.Limits{Active: 2})
		assert.Equal(t, []string{"Q: Channel Activated", "Q: Channel Started"}, p.events(p.a))

		p.limit(p.a, channel.Limits{Current: 1, Active: 1})
		mqtest.Pass(time.Minute)
		p.expectUsed(p.a, 2, 2)
		assert.Empty(t, p.events(p.a), "lowering a limit stops nothing")
	})
}

func TestEachRetryNeedsASlot(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("P", "Q")
		p.limit(p.a, channel.Limits{Active: 1})
		p.start(p.a, "P", "Q")
		p.Links("B")[0].Cut()
		mqtest.Pass(0)
		p.expect(p.a, "P", channel.Retrying)
		p.expect(p.a, "Q", channel.Running)
		mqtest.Pass(time.Hour)
		p.expect(p.a, "P", channel.Starting)
		assert.Equal(t, 2, p.Dials("B"))
	})
}

func TestARequesterOrAPartnerGetsASlotAtOnceOrNotAtAll(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("P", "Q")
		p.join("R", channel.Definition{Type: channel.Server}, channel.Definition{Type: channel.Requester, Address: "A"})
		p.limit(p.b, channel.Limits{Active: 1})
		p.start(p.a, "P", "Q")
		assert.Equal(t, "INITIALIZING STOPPING INACTIVE", p.path(p.b, "Q"))
		assert.ErrorContains(t, p.a.Status("Q").Err, "ACTCHL")

		assert.ErrorIs(t, p.b.Channels().Start(t.Context(), "R"), channel.ErrLimit)
		mqtest.Pass(0)
		assert.Equal(t, "INITIALIZING STOPPING INACTIVE", p.path(p.b, "R"))
		assert.Equal(t, []string{"P: Channel Started", "R: Channel Stopped"}, p.events(p.b))
		p.expectUsed(p.b, 1, 1)
	})
}

func TestStoppingAWaiterTakesItOutOfTheLine(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("P", "Q", "R")
		p.limit(p.a, channel.Limits{Active: 1})
		p.start(p.a, "P", "Q", "R")
		p.events(p.a)
		p.stop(p.a, "Q", channel.StopOptions{})
		assert.Equal(t, []string{"Q: Channel Stopped"}, p.events(p.a))
		p.stop(p.a, "P", channel.StopOptions{})
		assert.Equal(t, "INITIALIZING STARTING STOPPED", p.path(p.a, "Q"))
		p.expect(p.a, "R", channel.Running)
	})
}

func TestIdleChannelsMakeWayForWaitersInTurn(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.limit(p.a, channel.Limits{Active: 1})
		names := []string{"R", "P", "Q"}
		for _, name := range names {
			p.join(name, channel.Definition{Disconnect: time.Second}, channel.Definition{})
			p.send(name, "m")
		}
		for _, name := range names {
			p.expect(p.a, name, channel.Running)
			assert.Equal(t, []string{"m"}, p.b.Take(name))
			mqtest.Pass(time.Second)
		}
		p.expectUsed(p.a, 0, 0)
	})
}

// An auditor follows the changes of state of channels that have one instance each, and holds them against the limits.
type auditor struct {
	t *testing.T

	mu     sync.Mutex
	limits channel.Limits
	states map[string]channel.State
	line   []string
	waits  int
}

func hasSlot(s channel.State) bool { return s.Active() && s != channel.Initializing }

func (a *auditor) used() (used channel.Limits) {
	for _, s := range a.states {
		if used.Current++; hasSlot(s) {
			used.Active++
		}
	}
	return used
}

func (a *auditor) observe(s channel.Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	from, was := a.states[s.Channel]
	if a.states[s.Channel] = s.State; !s.State.Current() {
		delete(a.states, s.Channel)
	} else if !was {
		assert.LessOrEqual(a.t, a.used().Current, a.limits.Current)
	}
	if s.State == channel.Binding {
		assert.LessOrEqual(a.t, a.used().Active, a.limits.Active)
		assert.Equal(a.t, a.line[0], s.Channel, "out of turn")
		a.waits += len(a.line) - 1
	}
	if from == channel.Starting {
		a.line = slices.DeleteFunc(a.line, func(name string) bool { return name == s.Channel })
	} else if s.State == channel.Starting {
		a.line = append(a.line, s.Channel)
	}
}

// limit is called while all is quiet.
func (a *auditor) limit(p *pair, l channel.Limits) {
	before := p.a.Channels().Statuses()
	a.mu.Lock()
	a.limits = l
	a.mu.Unlock()
	p.limit(p.a, l)
	for _, s := range before {
		if s.State == channel.Running {
			p.expect(p.a, s.Channel, channel.Running)
		}
	}
}

func (a *auditor) check(p *pair) {
	_, used := p.a.Channels().Usage()
	a.mu.Lock()
	defer a.mu.Unlock()
	require.Equal(a.t, a.used(), used)
	require.True(a.t, len(a.line) == 0 || used.Active >= a.limits.Active, "%v wait while a slot is free", a.line)
}

var admissionSeeds = flag.Uint64("admission-seeds", 12, "how many random histories of starts, stops and failures to try")

func TestRandomHistoriesKeepToTheLimits(t *testing.T) {
	var waits int
	for seed := range *admissionSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			mqtest.Run(t, func(t *testing.T, rig *mqtest.Rig) {
				a := &auditor{t: t, states: map[string]channel.State{}}
				p := &pair{Rig: rig, b: rig.Node("B"), a: rig.Node("A", func(o *qmgr.Options) { o.Observe = a.observe })}
				randomHistory(t, p, a, rand.New(rand.NewPCG(seed, 0)))
				waits += a.waits
			})
		})
	}
	assert.Positive(t, waits, "no channel ever waited behind another")
}

func randomHistory(t *testing.T, p *pair, a *auditor, random *rand.Rand) {
	names, sent := numbered(6), map[string][]string{}
	for _, name := range names {
		p.join(name, channel.Definition{Disconnect: 3 * time.Second, Heartbeat: time.Second, ShortRetry: every(time.Second, 1000), BatchSize: 2},
			channel.Definition{Heartbeat: time.Second})
	}
	a.limit(p, channel.Limits{Current: 5, Active: 2})
	for step := range 60 {
		var racing sync.WaitGroup
		for _, i := range random.Perm(len(names))[:3] {
			name, links := names[i], p.Links("B")
			opts := channel.StopOptions{Force: random.IntN(2) == 0, Inactive: random.IntN(2) == 0}
			switch n := random.IntN(10); {
			case n < 3:
				racing.Go(func() { refusedAtMost(t, p.a.Channels().Start(t.Context(), name)) })
			case n < 5:
				racing.Go(func() { refusedAtMost(t, p.a.Channels().Stop(t.Context(), name, opts)) })
			case n < 8 || len(links) == 0:
				sent[name] = append(sent[name], fmt.Sprint(step))
				p.a.Send(name, fmt.Sprint(step))
			case n == 8:
				links[max(len(links)-1-random.IntN(3), 0)].CutAfter(random.IntN(100))
			default:
				links[len(links)-1].BlackHole()
			}
		}
		racing.Wait()
		mqtest.Pass(time.Duration(random.IntN(3)) * time.Second)
		if a.check(p); random.IntN(5) == 0 {
			a.limit(p, channel.Limits{Current: 2 + random.IntN(5), Active: 1 + random.IntN(3)})
		}
	}

	a.limit(p, channel.Limits{Current: len(names), Active: 1})
	mqtest.Pass(time.Minute)
	p.start(p.a, names...)
	mqtest.Pass(5 * time.Minute)
	for _, name := range names {
		assert.Equal(t, sent[name], p.b.Take(name), name)
	}
	p.expectUsed(p.a, 0, 0)
	p.expectUsed(p.b, 0, 0)
}

func refusedAtMost(t *testing.T, err error) {
	assert.True(t, err == nil || errors.Is(err, channel.ErrLimit) || errors.Is(err, channel.ErrInUse), "%v", err)
}
