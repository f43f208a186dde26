package offload

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// offload archives a full data set. On a full disk, history gives way first, then the backup that nobody asked for
// with the log that it holds, and then the data set itself if nothing holds it.
func (o *Offloader) offload(ctx context.Context, r rba.Range) error {
	if s := o.boot.State(); o.isLazy(s) && r.End <= s.Mark {
		return o.passOver(r)
	}
	err := o.storeAll(ctx, r)
	for tries := 0; vfs.IsFull(err) && (tries == 0 || tries == 1 && o.dropOwnBackups()); tries++ {
		_ = errors.Join(o.retain(ctx, 0), o.sweep(ctx)) // whatever they free will help; tidy reports the rest
		err = o.storeAll(ctx, r)
	}
	if !vfs.IsFull(err) {
		return err
	}
	lrsn, lrsnErr := o.lastLRSN(ctx, r)
	if lrsnErr != nil || held(o.boot.State(), bsds.Archive{Range: r, LRSN: lrsn}, time.Now()) {
		return err
	}
	o.events.Say(event.Unarchived, slog.String("range", r.String()), event.Cause(err))
	return o.passOver(r)
}

// passOver lets a data set be reused with no archive.
func (o *Offloader) passOver(r rba.Range) error {
	return o.log.Update(func(s *bsds.State) error {
		s.Expire(r.End)
		s.Litter = true // an attempt that failed or was cut short may have left one
		return nil
	})
}

// MakeRoom follows a write beside the log that found the disk full. As for an archive, history gives way first and then
// the backup that nobody asked for, and it tries again after each. Archives elsewhere are left alone: they are most
// likely on another disk.
func (o *Offloader) MakeRoom(ctx context.Context, full error, retry func() error) error {
	s := o.boot.State()
	if !slices.ContainsFunc(o.shelf.resolve(s.Archiving.To, s.Copies()), func(p place) bool { return !p.outside }) {
		return full
	}
	for tries := 0; vfs.IsFull(full) && ctx.Err() == nil && (tries == 0 || tries == 1 && o.dropOwnBackups()); tries++ {
		if s := o.boot.State(); tries > 0 || s.Litter || expiry(s, time.Now(), 0) > 0 {
			o.crowded.Store(true)
			_ = o.Flush(ctx) // the retry tells whether it helped
		}
		full = retry()
	}
	return full
}

func (o *Offloader) dropOwnBackups() (dropped bool) {
	err := o.log.Update(func(s *bsds.State) error {
		if dropped = s.DropBackups(func(b bsds.Backup) bool { return b.Own }); !dropped {
			return bsds.ErrUnchanged
		}
		return nil
	})
	if dropped && err == nil {
		o.events.Say(event.BackupDropped)
	}
	return dropped
}
