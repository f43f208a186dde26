package channel

import (
	"cmp"
	"fmt"
	"slices"
)

// Limits bound the instances of all channels, those of clients included. Each is 1 to 9999; 0 means 200.
type Limits struct {
	Current int `json:"current"` // MAXCHL
	Active  int `json:"active"`  // ACTCHL
}

// OrDefault fills in the zero fields.
func (l Limits) OrDefault() Limits { return Limits{cmp.Or(l.Current, 200), cmp.Or(l.Active, 200)} }

// Check returns an error if a limit is out of range.
func (l Limits) Check() error {
	if min(l.Current, l.Active) < 0 || max(l.Current, l.Active) > 9999 {
		return fmt.Errorf("mq: the channel limits are %d and %d; want 1 to 9999", l.Current, l.Active)
	}
	return nil
}

// A gate counts instances against the limits. A slot that comes free goes straight to the longest waiter, so there
// is never a free slot while anyone waits. The caller locks.
type gate struct {
	limits          Limits
	current, active int
	waiters         []waiter
}

type waiter interface{ admit() }

func (g *gate) enter() bool {
	if g.current >= g.limits.Current {
		return false
	}
	g.current++
	return true
}

func (g *gate) leave() { g.current-- }

func (g *gate) take() bool {
	if g.active >= g.limits.Active {
		return false
	}
	g.active++
	return true
}

func (g *gate) wait(w waiter) { g.waiters = append(g.waiters, w) }

func (g *gate) withdraw(w waiter) {
	g.waiters = slices.DeleteFunc(g.waiters, func(other waiter) bool { return other == w })
}

func (g *gate) release() {
	g.active--
	g.serve()
}

// setLimits turns nobody out.
func (g *gate) setLimits(l Limits) {
	g.limits = l
	g.serve()
}

func (g *gate) serve() {
	for len(g.waiters) > 0 && g.take() {
		w := g.waiters[0]
		g.waiters = g.waiters[1:]
		w.admit()
	}
}
