package admin

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/logmgr"
)

// Backup implements [Target]. Commits go on meanwhile.
func (a *Admin) Backup(ctx context.Context) (logmgr.BackupStatus, error) {
	if err := a.backupRefusal(); err != nil {
		return logmgr.BackupStatus{}, err
	} else if len(a.initial.Resources) > 0 {
		return a.log.Backup(ctx)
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

// latestBackup returns the zero value if there is none.
func (s Status) latestBackup() (latest logmgr.BackupStatus) {
	if len(s.Backups) > 0 {
		latest = s.Backups[len(s.Backups)-1]
	}
	return latest
}

func (s Status) backupsText() string {
	if len(s.Backups) == 0 {
		return "none"
	}
	latest := s.latestBackup()
	return fmt.Sprintf("%d kept; the latest is %s, taken %s", len(s.Backups), size(latest.Bytes), s.ago(latest.Time))
}
