package channel_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/reclog/mq/channel"
)

func TestABadDefinitionIsRefusedAndChangesNothing(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		p.plain("Q")
		before := p.a.Channels().Definitions()
		for want, spoil := range map[string]func(*channel.Definition){
			"1 to 48":            func(d *channel.Definition) { d.Name = "two words" },
			"no type":            func(d *channel.Definition) { d.Type = "PIGEON" },
			"delete it":          func(d *channel.Definition) { d.Type = channel.Server },
			"needs an address":   func(d *channel.Definition) { d.Address = "" },
			"takes no address":   func(d *channel.Definition) { d.Type = channel.Receiver },
			"want host(port) or": func(d *channel.Definition) { d.Address = "B(0)" },
			"XMITQ":              func(d *channel.Definition) { d.TransmissionQueue = "" },
			"BATCHSZ":            func(d *channel.Definition) { d.BatchSize = 10_000 },
			"MAXMSGL":            func(d *channel.Definition) { d.MessageBytes = channel.None },
			"HBINT":              func(d *channel.Definition) { d.Heartbeat = time.Millisecond },
			"SSLPEER":            func(d *channel.Definition) { d.Peers = []string{""} },
		} {
			d := before[0]
			spoil(&d)
			assert.ErrorContains(t, p.a.Channels().Define(t.Context(), d), want)
		}
		assert.Equal(t, before, p.a.Channels().Definitions())
	})
}

func TestACommandForAnUnknownChannelSaysSo(t *testing.T) {
	withPair(t, func(t *testing.T, p *pair) {
		m, ctx := p.a.Channels(), t.Context()
		for _, err := range []error{
			m.Start(ctx, "Q"), m.Stop(ctx, "Q", channel.StopOptions{}), m.Reset(ctx, "Q", 1), m.Resolve(ctx, "Q", true), m.Delete(ctx, "Q"),
		} {
			assert.ErrorIs(t, err, channel.ErrNoChannel)
		}
		p.expectUsed(p.a, 0, 0)
	})
}
