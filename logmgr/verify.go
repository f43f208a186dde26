package logmgr

import (
	"context"
	"errors"
	"iter"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/scan"
)

// Verify reads every block of every copy, archive and backup and yields each piece of damage that it finds
// there or in the bootstrap data set, whether or not another copy is sound. An error ends the loop.
func (in *Inspector) Verify(ctx context.Context) iter.Seq2[*DamageError, error] {
	return func(yield func(*DamageError, error) bool) {
		for _, d := range in.view.Damage() {
			if !yield(d, nil) {
				return
			}
		}
		found, err := in.backupDamage(ctx) // first, before a running log can replace them
		for _, d := range found {
			if !yield(d, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
			return
		}
		_, err = in.view.Source.ScrubAll(ctx, in.end.RBA, func(d *DamageError) bool {
			// The last write may be under way, or have been cut short, in one copy.
			return !d.Lost && d.Range.Start >= in.end.Proven || yield(d, nil)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

func (in *Inspector) backupDamage(ctx context.Context) (all []*DamageError, _ error) {
	backups, err := in.view.Backups(ctx)
	if err != nil {
		return nil, err
	}
	for _, b := range backups {
		found, _, err := checkBackup(ctx, in.view.Source, b, false)
		if all = append(all, found...); err != nil {
			return all, err
		}
	}
	return all, nil
}

// VerifyBackups reads each backup through, in each destination, and returns all that is wrong. [Log.Repair] and
// [Inspector.Verify] check the log that they need.
func (l *Log) VerifyBackups(ctx context.Context) (failures error) {
	for _, b := range l.state().StoredBackups() {
		found, _, err := checkBackup(ctx, l.source, b, false)
		for _, d := range found {
			err = errors.Join(err, d)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// checkBackup finds nothing wrong with a backup that a running log lets go of meanwhile.
func checkBackup(ctx context.Context, src *scan.Source, b bsds.Backup, mend bool) (found []*DamageError, mended int, err error) {
	found, mended, err = src.Shelf.CheckBackup(ctx, src.State(), b, mend)
	// One that was found among archives, and not in a log's list, is not marked as finished.
	if src.Refresh(); b.Finished && !src.State().Keeps(b.Name) {
		return nil, mended, ctx.Err()
	}
	return found, mended, err
}
