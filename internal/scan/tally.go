package scan

import (
	"sync/atomic"

	"example.com/reclog/compress"
)

// A Tally counts requests to compress, or to expand.
type Tally struct{ requests, failures, bytesIn, bytesOut atomic.Uint64 }

// Add counts one request.
func (t *Tally) Add(in, out int, failed bool) {
	t.requests.Add(1)
	t.bytesIn.Add(uint64(in))
	t.bytesOut.Add(uint64(out))
	if failed {
		t.failures.Add(1)
	}
}

// Stats returns the counts.
func (t *Tally) Stats() compress.Stats {
	return compress.Stats{Requests: t.requests.Load(), Failures: t.failures.Load(), BytesIn: t.bytesIn.Load(), BytesOut: t.bytesOut.Load()}
}
