package ring

import (
	"time"

	"example.com/reclog/rba"
)

// freshCycles is how long a reading of the clock serves: under a microsecond, the least that a report shows.
const freshCycles = 2048

// A clock gives the time of day cheaply. Reading the system's would be half the cost of a small append, so it
// reads only the monotonic clock, and not even that if the processor's counter says that it has just done so.
type clock struct {
	base     time.Time
	baseLRSN rba.LRSN
	last     rba.LRSN
	lastAt   uint64 // in cycles
}

func (c *clock) set(now time.Time) { c.base, c.baseLRSN = now, rba.LRSNAt(now) }

func (c *clock) now() rba.LRSN {
	if at := cycles(); at == 0 || at-c.lastAt > freshCycles {
		c.last, c.lastAt = c.baseLRSN+rba.LRSN(time.Since(c.base)), at
	}
	return c.last
}
