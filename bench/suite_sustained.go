package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/reclog/rba"
)

var (
	sustainedRandomSuite = sustainedSuite("random", false)
	sustainedTextSuite   = sustainedSuite("text", true)
)

const sustainedLaps = 10

func sustainedSuite(kind string, text bool) suite {
	contenders := []contender{{name: reclogName, open: openSustained}}
	for _, k := range committers {
		if k.name != reclogName && k.name != deviceName {
			contenders = append(contenders, lengthened(k))
		}
	}
	if !text {
		contenders = append(contenders, contender{name: bareName, life: oneTurn, open: openBareSustained, takes: func(c cell) bool {
			return c.Bytes >= 4*kib && bareCommits(1, 1).takes(c)
		}})
	}
	return suite{
		name:       "sustained-" + kind,
		title:      fmt.Sprintf("durable commits with archiving on, in one round of %d laps of the ring", sustainedLaps),
		cells:      []cell{{512, 128, 0}, {64, 4 * kib, 0}, {16, 64 * kib, 0}},
		takes:      anyCell,
		contenders: contenders,
		text:       text,
		long:       true,
		judge: func(cells []cellResult) (verdicts []verdict) {
			for _, c := range cells {
				switch peer := c.bestPeer(); {
				case peer == nil:
				case c.Bytes <= 4*kib:
					verdicts = append(verdicts, against(c, peer).over(1))
				default:
					verdicts = append(verdicts, against(c, peer))
				}
			}
			return verdicts
		},
	}
}

// lengthened gives a peer a longer turn, to make up for having only one.
func lengthened(k contender) contender {
	open := k.open
	k.open = func(ctx context.Context, s site, c cell) (engine, error) {
		s.turn *= 3
		return open(ctx, s, c)
	}
	return k
}

func openSustained(ctx context.Context, s site, _ cell) (engine, error) {
	r, err := s.openLappedRing(ctx, s.defaultOptions())
	if err != nil {
		return nil, err
	}
	return newEngine(r, r.laps), r.closeOn(r.Offload(ctx))
}

// laps is a turn of commits with no pause in which offload could catch up. What backlog is left at the end, at
// most one lap of the ten, is archived off the clock but before another contender's turn.
func (r *ring) laps(ctx context.Context, c cell) (sample, error) {
	const latencyEvery = 11 // keeping them all would take hundreds of megabytes
	goal := r.Bounds().End + rba.RBA(sustainedLaps*r.bytes)
	got, err := r.working(ctx, func(ctx context.Context) (sample, error) {
		var reached atomic.Bool
		return r.site.measureCommitsWhile(ctx, c, func(_ int, data []byte) error {
			at, err := r.Write(ctx, data)
			if at >= goal {
				reached.Store(true)
			}
			return err
		}, latencyEvery, func(time.Duration) bool { return !reached.Load() })
	})
	if err != nil {
		return got, err
	}
	return got, r.Offload(ctx)
}
