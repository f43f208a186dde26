package channel_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/vfs/crashfs"
)

// A mishap strikes a transfer of three batches at one step: a write to the network, or a change to either disk.
type mishap struct {
	name   string
	strike func(*pair)
	down   func(*pair) []*mqtest.Node // those that lose power
	reset  bool                       // the transfer begins with a reset of the sequence number
}

var mishaps = []mishap{
	{name: "the link is cut", strike: onLinks((*mqtest.Link).Cut)},
	{name: "the link is cut inside a frame", strike: onLinks(func(l *mqtest.Link) { l.CutAfter(11) })},
	{name: "the link goes silent", strike: onLinks((*mqtest.Link).BlackHole)},
	{name: "the sender loses power", down: func(p *pair) []*mqtest.Node { return []*mqtest.Node{p.a} }},
	{name: "the receiver loses power", down: func(p *pair) []*mqtest.Node { return []*mqtest.Node{p.b} }},
	{name: "both lose power", down: func(p *pair) []*mqtest.Node { return []*mqtest.Node{p.a, p.b} }},
}

func onLinks(f func(*mqtest.Link)) func(*pair) {
	return func(p *pair) {
		for _, l := range p.Links("B") {
			f(l)
		}
	}
}

// at returns whether the transfer had that many steps, and whether it ended with every message at the receiver, once
// and in order, and none at the sender.
func (m mishap) at(t *testing.T, step int64, fault crashfs.Fault) (struck, exact bool) {
	mqtest.Run(t, func(t *testing.T, rig *mqtest.Rig) {
		rig.Seed = uint64(step)
		p := newPair(rig)
		p.join("Q", channel.Definition{BatchSize: 2}, channel.Definition{})
		p.stop(p.a, "Q", channel.StopOptions{})
		p.send("Q", numbered(5)...)
		if m.reset {
			require.NoError(t, p.a.Channels().Reset(t.Context(), "Q", 100))
		}
		var down []*mqtest.Node
		if m.down != nil {
			down = m.down(p)
		}
		var steps atomic.Int64
		count := func() {
			if steps.Add(1) != step {
				return
			} else if m.strike != nil {
				m.strike(p)
			}
			for _, n := range down {
				n.Unplug()
			}
		}
		hook := func(op crashfs.Op) crashfs.Fault {
			if op.Kind.IsStep() {
				count()
			}
			return fault
		}
		p.SetHook(func(mqtest.Write) { count() })
		p.a.Disk.SetHook(hook)
		p.b.Disk.SetHook(hook)
		_ = p.a.Channels().Start(t.Context(), "Q") // the power may fail under it
		mqtest.Pass(0)
		struck = steps.Swap(step) >= step
		for _, n := range down {
			n.Crash()
			n.Disk.SetHook(nil)
			n.Start()
		}
		if p.a.Status("Q").Err == nil && p.a.Status("Q").State == channel.Stopped {
			p.start(p.a, "Q")
		}
		mqtest.Pass(time.Hour)
		exact = slices.Equal(numbered(5), p.b.Take("Q")) && p.a.Depth("TO.Q") == 0 && len(p.a.Store().InDoubt()) == 0 &&
			p.a.Status("Q").State != channel.Stopped
	})
	return struck, exact
}

func TestMessagesArriveOnceAndInOrderWhicheverStepFails(t *testing.T) {
	for _, m := range mishaps {
		t.Run(m.name, func(t *testing.T) {
			for _, m.reset = range []bool{false, true} {
				step := int64(0)
				for struck := true; struck; {
					var exact bool
					step++
					struck, exact = m.at(t, step, crashfs.Fault{})
					require.True(t, exact, "step %d, reset %t", step, m.reset)
				}
				assert.Greater(t, step, int64(20))
			}
		})
	}
}

func TestTheCrashTestCatchesADiskThatDropsWrites(t *testing.T) {
	const afterTheLastStep = 1000
	for _, m := range mishaps[3:5] {
		_, exact := m.at(t, afterTheLastStep, crashfs.Fault{Lost: true})
		assert.False(t, exact, m.name)
	}
}
