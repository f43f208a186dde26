package main

import (
	"context"
	"errors"
)

const oldUnitCheckpoints = 100

var oldUnitSuite = suite{
	name:       "old-unit",
	title:      "restart with a unit 100 checkpoints old, against a new unit of the same size",
	cells:      []cell{{1, 128, 0}},
	contenders: []contender{aged(reclogName, oldUnitCheckpoints), aged("reclog-new", 1)},
	judge:      eachAgainstPeer(func(v verdict) verdict { return figure(v.What+", time", 1/v.Value, "x").atMost(1.5) }),
}

// aged restarts a log whose open unit has seen so many checkpoints. Whatever the age, the log has had the same
// other work, and has nothing to redo.
func aged(name string, age int) contender {
	return contender{name: name, life: oneTurn, open: func(ctx context.Context, s site, c cell) (engine, error) {
		l, err := openTable(s.logOptions(), s.openRing)
		if err != nil {
			return nil, err
		}
		changes, between := s.longUnitChanges(), s.longUnitChanges()/16
		for left := oldUnitCheckpoints; left > 0 && err == nil; left-- {
			if left == age {
				err = l.change(ctx, l.Begin(), 0, changes, c.Bytes)
			}
			err = errors.Join(err, l.commit(ctx, 0, between, c.Bytes), l.Checkpoint(ctx))
		}
		return newEngine(l, func(ctx context.Context, _ cell) (sample, error) { return l.restart(ctx, changes) }), l.closeOn(err)
	}}
}

func (s site) longUnitChanges() int { return s.dataSetBytes / kib }
