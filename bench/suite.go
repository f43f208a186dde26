package main

import (
	"context"
	"io"
)

// A suite is a set of cells, the contenders who run them, and the targets that apply.
type suite struct {
	name, title string
	cells       []cell
	takes       func(cell) bool // which cells from --cells belong here; nil for none
	contenders  []contender
	judge       func([]cellResult) []verdict // nil if the cells are only reported
	text        bool                         // records are cut from text, and not from random bytes
	long        bool                         // there is one round, whatever --rounds says

	// examine, if set, takes figures of reclog alone, which have no peer to be paired with.
	examine func(context.Context, site) ([]verdict, error)
}

func (s suite) rounds(asked int) int {
	if s.long {
		return 1
	}
	return asked
}

// The contenders that ratios and targets refer to. Any other is a peer.
const (
	reclogName = "reclog"
	deviceName = "device"
	bareName   = "bare"
)

// A contender is one way of doing a suite's work.
type contender struct {
	name  string
	open  func(context.Context, site, cell) (engine, error)
	life  lifetime
	takes func(cell) bool // nil for every cell
}

// A lifetime says how long a contender's engine stays open.
type lifetime int

const (
	wholeSuite lifetime = iota // costly to warm, and the same for every cell
	oneCell                    // holds data made for the cell
	oneTurn                    // gains nothing from age, or is meant to be new
)

// An engine is a contender that is open and warm. Between turns it must be idle.
type engine interface {
	turn(context.Context, cell) (sample, error)
	io.Closer
}

// A site is where an engine lives: an empty directory of its own, and what the whole run shares.
type site struct {
	config
	path  string
	noise noise
}

// A funcEngine is an engine whose turn is a function.
type funcEngine struct {
	io.Closer
	run func(context.Context, cell) (sample, error)
}

func (e funcEngine) turn(ctx context.Context, c cell) (sample, error) { return e.run(ctx, c) }

func newEngine(closer io.Closer, turn func(context.Context, cell) (sample, error)) engine {
	return funcEngine{closer, turn}
}
