package logmgr

import (
	"context"

	"example.com/reclog/checkpoint"
	"example.com/reclog/internal/bsds"
)

// Checkpoint has each resource save its state, shunts long units, and records the place, so that restart reads only
// what comes later. It returns when that is complete; commits go on meanwhile. On a full log it does nothing unless
// that would make room. The log takes checkpoints by itself too.
func (l *Log) Checkpoint(ctx context.Context) error {
	if err := l.settle(ctx, l.writer.Position().Next); err != nil {
		return err
	}
	if err := l.ring.CheckFiles(); err != nil {
		return err
	}
	return l.units.Checkpoint(ctx, checkpoint.Asked)
}

// SetLogLoad changes the number of records between checkpoints, durably.
func (l *Log) SetLogLoad(ctx context.Context, records int) error {
	if err := checkLogLoad(records); err != nil {
		return err
	}
	err := l.update(ctx, 0, func(s *bsds.State) error {
		s.LogLoad = records
		return nil
	})
	if err == nil {
		l.writer.ExpectLoad(records)
	}
	return err
}

const (
	defaultLogLoad = 500_000
	logLoadMin     = 200
	logLoadMax     = 16_000_000
)

func checkLogLoad(records int) error {
	if records < logLoadMin || records > logLoadMax {
		return badOption("LogLoad", records, "200 to 16000000")
	}
	return nil
}
