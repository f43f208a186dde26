package logmgr

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// RepairOptions configure [Repair].
type RepairOptions struct {
	// MirrorDir names the mirror if the primary directory is lost, or a new place for a mirror that is.
	MirrorDir string
	// AcceptLoss lets the log open again although records near its end are damaged in every copy. They stay
	// damaged, and reading them fails, until they are released.
	AcceptLoss bool

	Logger *slog.Logger
	FS     vfs.FS
}

// A RepairReport says what a repair did, and what it could not do.
type RepairReport struct {
	Actions        []string
	BlocksRepaired int64
	Lost           []*DamageError // what is still needed, and sound in no copy
}

// Repair opens the stopped log in dir, does what [Log.Repair] does, and closes it. It also takes the decisions
// that Open refuses with [ErrNeedsRepair]:
//
//   - If one directory of a dual log is lost, it takes the other as current, and builds a new copy.
//   - If dir is a copy of a log that is still in place, it gives it an identity of its own.
func Repair(ctx context.Context, dir string, opts RepairOptions) (RepairReport, error) {
	o := Options{MirrorDir: opts.MirrorDir, MustExist: true, Logger: opts.Logger, FS: opts.FS}
	cfg, err := o.config(dir)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return RepairReport{}, err
	}
	var actions []string
	cfg.AcceptLoss, cfg.Repair = opts.AcceptLoss, func(action string) { actions = append(actions, action) }
	l, _, err := open(cfg, o)
	if err != nil {
		return RepairReport{}, err
	}
	atRestart := l.ring.BlocksMended()
	report, err := l.Repair(ctx)
	report.Actions = append(actions, report.Actions...)
	report.BlocksRepaired += int64(atRestart)
	return report, cmp.Or(err, l.Close())
}

// Repair checks every block of the ring in each copy, rewrites those that one copy has damaged, and rebuilds a
// retired copy, making its directory if need be. Commits go on meanwhile.
func (l *Log) Repair(ctx context.Context) (RepairReport, error) {
	var report RepairReport
	p, before := l.writer.Position(), l.ring.BlocksMended()
	if p.Err != nil {
		return report, p.Err
	}
	err := l.source.Scrub(ctx, rba.Range{End: p.Durable}, func(d *DamageError) bool {
		if d.Lost && d.Range.End > format.Floor(l.state().Mark) {
			report.Lost = append(report.Lost, d)
		}
		return true
	})
	report.BlocksRepaired = int64(l.ring.BlocksMended() - before)
	if err = cmp.Or(err, l.writer.Prove()); err != nil {
		return report, l.explain(err)
	}
	if c := l.state().Retired; c != bsds.NoCopy {
		dir := l.ring.Boot.Paths()[c]
		if err := vfs.MkdirAll(l.fs, dir); err != nil {
			return report, fmt.Errorf("logmgr: %w", err)
		}
		if err := l.ring.Rebuild(ctx); err != nil {
			return report, l.explain(fmt.Errorf("logmgr: rebuild %s: %w", dir, err))
		}
		report.Actions = append(report.Actions, "rebuilt the copy in "+dir)
	}
	return report, nil
}
