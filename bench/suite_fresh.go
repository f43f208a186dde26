package main

import "context"

var freshSuite = suite{
	name:  "fresh",
	title: "durable commits to a log just created, on its first lap",
	cells: []cell{{1, 128, 0}, {64, 128, 0}, {64, 4 * kib, 0}},
	takes: anyCell,
	contenders: []contender{
		{name: reclogName, life: oneTurn, open: func(_ context.Context, s site, _ cell) (engine, error) {
			return committing(s.openRing(s.logOptions()))
		}},
		{name: pebbleName, life: oneTurn, open: func(_ context.Context, s site, _ cell) (engine, error) {
			return s.openPebble()
		}},
	},
}
