package offload

import (
	"runtime"
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/rba"
)

const (
	// burstBytesMin keeps a small ring, which any burst fills, from getting uncompressed archives.
	burstBytesMin = 32 << 20
	// leisurelyBytesPerSecond is about what a tenth of a processor can compress.
	leisurelyBytesPerSecond = 32 << 20
)

// A pace decides when there is no time to compress, since that would take the processors from commits or let the
// ring fill. It is a leaky bucket: the log's growth fills it, and it leaks as fast as the machine can compress
// with a tenth of its time.
type pace struct {
	level   float64
	durable rba.RBA
	at      time.Time
}

func (p *pace) hurried(s *bsds.State, grace int, durable rba.RBA, now time.Time) bool {
	burst := float64(max(burstBytesMin, int64(len(s.DataSets))*s.DataSetBytes/2, s.DataSetBytes*3/2))
	leaked := now.Sub(p.at).Seconds() * leisurelyBytesPerSecond * float64(runtime.GOMAXPROCS(0))
	p.level = min(max(p.level+float64(durable-p.durable)-leaked, 0), 2*burst)
	p.durable, p.at = durable, now
	return p.level > burst || float64(int64(durable-s.Kept.End)-int64(grace)*s.DataSetBytes) > burst
}
