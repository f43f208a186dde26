package channel_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/mq/channel"
	"example.com/reclog/mq/internal/mqtest"
	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

func failOffloads(op crashfs.Op) (f crashfs.Fault) {
	if op.Kind == crashfs.Create && strings.Contains(op.Path, "archive") {
		f.Err = crashfs.ErrIO
	}
	return f
}

func TestAReceiverWithNoRoomLeavesMessagesWithItsSender(t *testing.T) {
	meanwhile := map[string]func(*mqtest.Node){
		"running":   func(*mqtest.Node) {},
		"restarted": (*mqtest.Node).Restart,
		"crashed":   func(n *mqtest.Node) { n.Crash(); n.Start() },
	}
	for _, full := range []string{"disk", "log"} {
		for fate, befall := range meanwhile {
			t.Run(full+" "+fate, func(t *testing.T) {
				withPair(t, func(t *testing.T, p *pair) {
					p.join("Q", channel.Definition{BatchSize: 5}, channel.Definition{})
					p.start(p.a, "Q")
					if full == "disk" {
						p.b.Disk.SetCapacity(p.b.Disk.Stats().BytesUsed)
					} else {
						p.b.Disk.SetHook(failOffloads)
					}
					var bodies []string
					for noise, body := rand.NewChaCha8([32]byte{}), make([]byte, 5000); len(bodies) < 200; {
						_, _ = noise.Read(body)
						bodies = append(bodies, fmt.Sprintf("%x", body))
						p.send("Q", bodies[len(bodies)-1])
					}
					mqtest.Pass(time.Hour)
					befall(p.b)
					mqtest.Pass(time.Hour)
					require.NotZero(t, p.a.Depth("TO.Q"))

					p.b.Disk.SetCapacity(-1)
					p.b.Disk.SetHook(nil)
					mqtest.Pass(time.Hour)
					assert.Zero(t, p.a.Depth("TO.Q"))
					assert.Empty(t, p.b.Take(store.DeadLetterQueue))
					assert.True(t, slices.Equal(bodies, p.b.Take("Q")), "each arrives once, in order")
				})
			})
		}
	}
}
