package logmgr

import (
	"time"

	"example.com/reclog/internal/ring"
)

// Latency is a histogram of the group commits since the log was opened. Each counts once, with the time from when
// its first committer asked until it was durable: the longest that any in the group waited for the disk.
type Latency struct {
	Count   uint64
	Sum     time.Duration
	Buckets []LatencyBucket // from 16 µs, each twice the last; Count includes what is beyond them all
}

// A LatencyBucket counts the group commits that took no longer than its limit.
type LatencyBucket struct {
	Limit time.Duration
	Count uint64
}

// Latency returns the histogram of commit latency.
func (l *Log) Latency() Latency {
	h := l.writer.Stats().Latency
	out := Latency{Sum: h.Sum}
	for i, n := range h.Counts {
		if out.Count += n; i < ring.Buckets {
			out.Buckets = append(out.Buckets, LatencyBucket{ring.BucketLimit(i), out.Count})
		}
	}
	return out
}

// Quantile returns the limit of the first bucket that holds this share of the commits, or else that of the last.
// It is 0 if there have been none.
func (h Latency) Quantile(share float64) (limit time.Duration) {
	for _, b := range h.Buckets {
		if limit = b.Limit; float64(b.Count) >= share*float64(h.Count) {
			break
		}
	}
	if h.Count == 0 {
		return 0
	}
	return limit
}
