package admin

import (
	"context"
	"errors"

	"example.com/reclog/logmgr"
)

// Backup implements [Target]. Commits go on meanwhile.
func (a *Admin) Backup(ctx context.Context) (logmgr.BackupStatus, error) {
	if err := a.backupRefusal(); err != nil {
		return logmgr.BackupStatus{}, err
	} else if b, err := a.log.Backup(ctx); !errors.Is(err, logmgr.ErrNoImager) {
		return b, err
	}
	end := a.log.Health().End
	return logmgr.BackupStatus{RBA: end}, a.log.Offload(ctx)
}

// SetBackupOptions implements [Target].
func (a *Admin) SetBackupOptions(ctx context.Context, opts logmgr.BackupOptions) error {
	if err := a.backupRefusal(); err != nil {
		return err
	}
	return a.log.SetBackupOptions(ctx, opts)
}

func (a *Admin) backupRefusal() error {
	switch h := a.log.Health(); {
	case !h.Archiving:
		return errors.New("a backup goes to the archives, and this log keeps none; stop it, and copy its directory instead")
	case h.Suspended:
		return errSuspended
	}
	return nil
}
