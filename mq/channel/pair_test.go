package channel_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/mq/qmgr"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A pair is two queue managers. Each channel from a to b has the name of the queue that it leads to.
type pair struct {
	*mqtest.Rig
	a, b *mqtest.Node

	mu    sync.Mutex
	paths map[string][]string
}

func withPair(t *testing.T, test func(*testing.T, *pair)) {
	t.Helper()
	mqtest.Run(t, func(t *testing.T, rig *mqtest.Rig) { test(t, newPair(rig)) })
}

func newPair(rig *mqtest.Rig) *pair {
	p := &pair{Rig: rig, paths: map[string][]string{}}
	observe := func(o *qmgr.Options) {
		o.Observe = func(s channel.Status) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.paths[o.Name+s.Channel] = append(p.paths[o.Name+s.Channel], string(s.State))
		}
	}
	p.b, p.a = rig.Node("B", observe), rig.Node("A", observe)
	return p
}

// join defines both ends of a channel, which are a sender and a receiver unless they say otherwise.
func (p *pair) join(name string, from, to channel.Definition) {
	if from.Type == "" {
		from.Type, from.Address = channel.Sender, "B"
	}
	if to.Type == "" {
		to.Type = channel.Receiver
	}
	from.Name, to.Name, from.TransmissionQueue = name, name, "TO."+name
	p.a.Route(name, from.TransmissionQueue, p.b)
	p.b.Define(to)
	p.a.Define(from)
	mqtest.Pass(0)
}

func (p *pair) plain(names ...string) {
	for _, name := range names {
		p.join(name, channel.Definition{}, channel.Definition{})
	}
}

func (p *pair) send(name string, bodies ...string) {
	p.a.Send(name, bodies...)
	mqtest.Pass(0)
}

func (p *pair) start(n *mqtest.Node, names ...string) {
	p.T.Helper()
	for _, name := range names {
		require.NoError(p.T, n.Channels().Start(p.T.Context(), name))
		mqtest.Pass(0)
	}
}

func (p *pair) stop(n *mqtest.Node, name string, opts channel.StopOptions) {
	p.T.Helper()
	require.NoError(p.T, n.Channels().Stop(p.T.Context(), name, opts))
	mqtest.Pass(0)
}

func (p *pair) limit(n *mqtest.Node, l channel.Limits) {
	p.T.Helper()
	require.NoError(p.T, n.Alter(p.T.Context(), func(s *qmgr.Settings) { s.Limits = l }))
	mqtest.Pass(0)
}

// path returns the states that a channel has entered since the last call.
func (p *pair) path(n *mqtest.Node, name string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer delete(p.paths, n.Name+name)
	return strings.Join(p.paths[n.Name+name], " ")
}

// events takes a queue manager's events, as "channel: kind".
func (p *pair) events(n *mqtest.Node) (all []string) {
	for _, body := range n.Take(channel.EventQueue) {
		var e channel.Event
		require.NoError(p.T, json.Unmarshal([]byte(body), &e))
		all = append(all, e.Channel+": "+string(e.Kind))
	}
	return all
}

func (p *pair) expect(n *mqtest.Node, name string, want channel.State) {
	p.T.Helper()
	require.Equal(p.T, want, n.Status(name).State, "%+v", n.Status(name))
}

func (p *pair) expectUsed(n *mqtest.Node, current, active int) {
	p.T.Helper()
	_, used := n.Channels().Usage()
	require.Equal(p.T, channel.Limits{Current: current, Active: active}, used)
}

func numbered(count int) (bodies []string) {
	for i := range count {
		bodies = append(bodies, fmt.Sprint("m", i))
	}
	return bodies
}

func every(interval time.Duration, count int) channel.Retry {
	return channel.Retry{Count: count, Interval: interval}
}
