package logmgr

import (
	"cmp"
	"context"
	"fmt"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/restart"
	"example.com/reclog/rba"
)

// WidenRBA converts the stopped log in dir from 6-byte RBAs to 8, which gives it 65,536 times the range. Its
// records and their RBAs stay as they are. It is one update of the bootstrap data set, so a crash leaves the log
// converted or not.
func WidenRBA(ctx context.Context, dir string, opts Options) error {
	return changeOffline(ctx, dir, opts, nil, func(s *bsds.State) error {
		s.Width = rba.Width8
		return nil
	})
}

// ResetRBA starts the stopped log in dir again, empty, at opts.StartRBA and with a new identity. It refuses while
// any record is unreleased or held. The old archives are left where they are, and are no longer the log's to
// delete. A crash leaves the log reset or not.
func ResetRBA(ctx context.Context, dir string, opts Options) error {
	check := func(l *Log) error {
		if err := l.Release(ctx, 0); err != nil {
			return err
		}
		switch s, end := l.state(), l.Bounds().End; {
		case len(l.Units()) > 0:
			return fmt.Errorf("logmgr: a reset would lose the unit in doubt under %q; resolve it first", l.Units()[0].XID)
		case len(s.Holds) > 0:
			return fmt.Errorf("logmgr: a reset would void the hold %q; drop it first", s.Holds[0].Name)
		case s.Unreleased < end:
			return fmt.Errorf("logmgr: a reset would lose the unreleased records from RBA %v; read them, and release up to %v first", s.Unreleased, end)
		case opts.StartRBA >= s.Width.Stop():
			return badStartRBA(opts.StartRBA, s.Width)
		case !s.Archiving.Off && s.Archiving.KeepFor > 0:
			return l.Offload(ctx)
		}
		return nil
	}
	return changeOffline(ctx, dir, opts, check, func(s *bsds.State) error {
		restart.Rewind(s, format.Ceil(opts.StartRBA))
		return nil
	})
}

// changeOffline restarts a log, checks it, and changes its bootstrap data set as the last step of closing it.
func changeOffline(ctx context.Context, dir string, opts Options, check func(*Log) error, change func(*bsds.State) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	opts.MustExist = true
	l, err := Open(dir, opts)
	if err != nil {
		return err
	}
	if check != nil {
		err = check(l)
	}
	if err == nil && l.state().Retired != bsds.NoCopy {
		err = fmt.Errorf("%w: one copy is retired; run reclog repair first", ErrNeedsRepair)
	}
	if err != nil {
		return cmp.Or(err, l.Close())
	}
	return l.close(func() error { return l.ring.Boot.Update(change) })
}
