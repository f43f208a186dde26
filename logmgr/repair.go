package logmgr

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/vfs"
)

// RepairOptions configure [Repair].
type RepairOptions struct {
	// MirrorDir names the mirror if the primary directory is lost, or a new place for a mirror that is.
	MirrorDir string
	// AcceptLoss lets the log open again although records near its end are damaged in every copy. They stay
	// damaged, and reading them fails, until they are released.
	AcceptLoss bool
	// Fork gives the log an identity of its own even though it does not seem to be a copy, as one restored from an
	// old snapshot needs.
	Fork bool

	OpenArchive archive.Opener // as Archive.Open
	Logger      *slog.Logger
	FS          vfs.FS
}

// A RepairReport says what a repair did, and what it could not do.
type RepairReport struct {
	Dir            string   // of the primary copy
	Resources      []string // that the log has had
	Actions        []string
	BlocksRepaired int64
	Lost           []*DamageError // what is still needed, and sound in no copy
	LostBackups    []string       // those that are sound in no copy, and have not been replaced
}

// Repair opens the stopped log in dir, does what [Log.Repair] does, and closes it. Having no resources, it
// takes no backup. It also takes the decisions that Open refuses with [ErrNeedsRepair]:
//
//   - If one directory of a dual log is lost, it takes the other as current, and builds a new copy.
//   - If dir is a copy of a log that is still in place, it gives it an identity of its own.
func Repair(ctx context.Context, dir string, opts RepairOptions) (RepairReport, error) {
	o := Options{MirrorDir: opts.MirrorDir, MustExist: true, Logger: opts.Logger, FS: opts.FS, Archive: archive.Options{Open: opts.OpenArchive}}
	cfg, err := o.config(dir)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return RepairReport{}, err
	}
	var actions []string
	cfg.AcceptLoss, cfg.Repair = opts.AcceptLoss, func(action string) { actions = append(actions, action) }
	cfg.Fork = opts.Fork
	l, err := open(cfg, o)
	if err != nil {
		return RepairReport{}, err
	}
	atRestart := l.ring.BlocksMended()
	report, err := l.Repair(ctx)
	report.Actions = append(actions, report.Actions...)
	report.BlocksRepaired += int64(atRestart)
	return report, cmp.Or(err, l.Close())
}

// Repair checks every block of each copy and archive, rewrites those that are sound elsewhere, and rebuilds a
// retired copy, making its directory if need be. It mends backups likewise, and takes a new one in place of any that
// are sound nowhere. Commits go on meanwhile.
func (l *Log) Repair(ctx context.Context) (RepairReport, error) {
	report := RepairReport{Dir: l.ring.Boot.Paths()[bsds.Primary], Resources: l.Map().Resources}
	if err := l.writer.Admit(ctx); err != nil {
		return report, err
	}
	before := l.ring.BlocksMended()
	replaced, err := l.source.ScrubAll(ctx, l.writer.Durable(), func(d *DamageError) bool {
		if d.Lost && d.Range.End > format.Floor(l.state().Mark) {
			report.Lost = append(report.Lost, d)
		}
		return true
	})
	report.BlocksRepaired = int64(l.ring.BlocksMended() - before)
	if replaced > 0 {
		report.Actions = append(report.Actions, fmt.Sprintf("archives replaced from their twins: %d", replaced))
	}
	if err = cmp.Or(err, l.writer.Prove()); err != nil {
		return report, l.explain(err)
	}
	if c := l.state().Retired; c != bsds.NoCopy {
		dir := l.ring.Boot.Paths()[c]
		if err := vfs.MkdirAll(l.fs, dir); err != nil {
			return report, fmt.Errorf("logmgr: %w", err)
		}
		if err := cmp.Or(l.ring.Rebuild(ctx), l.offloader.Flush(ctx)); err != nil {
			return report, l.explain(fmt.Errorf("logmgr: rebuild %s: %w", dir, err))
		}
		report.Actions = append(report.Actions, "rebuilt the copy in "+dir)
	}
	if err := l.repairBackups(ctx, &report); err != nil {
		return report, l.explain(err)
	}
	return report, nil
}

// repairBackups mends each backup from its twin, and replaces those that are sound nowhere.
func (l *Log) repairBackups(ctx context.Context, report *RepairReport) error {
	for _, b := range l.state().StoredBackups() {
		switch found, mended, err := checkBackup(ctx, l.source, b, true); {
		case err != nil:
			return err
		case mended > 0:
			report.Actions = append(report.Actions, "replaced "+b.Name+" from its twin")
		case len(found) > 0 && found[0].Lost:
			report.LostBackups = append(report.LostBackups, b.Name)
		}
	}
	// If archives are lost too, their disk may only be unmounted, and the backups must be there when it comes back.
	if len(report.LostBackups) == 0 || len(report.Lost) > 0 || !l.recovered {
		return nil
	}
	name, err := l.replaceBackups(ctx, report.LostBackups)
	if err == nil {
		report.Actions = append(report.Actions, fmt.Sprintf("took %s in place of %s, which no copy had sound", name, strings.Join(report.LostBackups, " and ")))
		report.LostBackups = nil
	}
	return err
}

// replaceBackups takes a backup that stands for the named ones. It starts as the log's own, so as not to count among
// those kept, and push out a sound one, while they still do.
func (l *Log) replaceBackups(ctx context.Context, names []string) (string, error) {
	taken, err := l.backups.Take(ctx, true)
	if err != nil {
		return "", err
	}
	return taken.Name, l.update(ctx, 0, func(s *bsds.State) error {
		lost := func(b bsds.Backup) bool { return slices.Contains(names, b.Name) }
		if i := slices.Index(s.Backups, taken); i >= 0 {
			s.Backups[i].Own = !slices.ContainsFunc(s.Backups, func(b bsds.Backup) bool { return lost(b) && !b.Own })
		}
		s.DropBackups(lost)
		return nil
	})
}
