package bsds

import (
	"slices"
	"time"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// BackupsMax is the most backups that a log can be asked to keep.
const BackupsMax = 100

// BackingUp is the settings for backups, and the backups that there are, oldest first.
type BackingUp struct {
	BackupsKept int
	BackupEvery time.Duration
	Backups     []Backup
}

// A Backup holds the log that a restore from it needs.
type Backup struct {
	Name     string // of its object; empty for the empty state in which the resources began
	Hold, At rba.RBA
	Time     rba.LRSN
	Bytes    int64
	Own      bool // nobody asked for it, so it gives way to a full disk, and to any later one
	Finished bool
}

func (b *BackingUp) code(c *format.Coder) {
	format.Number(c, &b.BackupsKept)
	format.Number(c, &b.BackupEvery)
	format.List(c, &b.Backups, func(b *Backup) {
		c.Text(&b.Name)
		format.Number(c, &b.Hold)
		format.Number(c, &b.At)
		format.Number(c, &b.Time)
		format.Number(c, &b.Bytes)
		c.Flag(&b.Own)
		c.Flag(&b.Finished)
	})
}

// Unfinished reports whether the backup is still being taken, or was when the log stopped.
func (b Backup) Unfinished() bool { return !b.Finished }

// Stored reports whether the backup is a whole object among the archives.
func (b Backup) Stored() bool { return b.Finished && b.Name != "" }

// StoredBackups returns the backups that are whole objects, oldest first.
func (s *State) StoredBackups() []Backup {
	return slices.DeleteFunc(slices.Clone(s.Backups), func(b Backup) bool { return !b.Stored() })
}

// Keeps reports whether the named backup is one of the log's, finished or not.
func (s *State) Keeps(name string) bool {
	return slices.ContainsFunc(s.Backups, func(b Backup) bool { return b.Name == name })
}

// DropBackups lets go of the backups that match, and of the log that they hold.
func (s *State) DropBackups(match func(Backup) bool) (dropped bool) {
	s.Backups = slices.DeleteFunc(s.Backups, func(b Backup) bool {
		if !match(b) {
			return false
		}
		dropped, s.Litter = true, s.Litter || b.Name != ""
		return true
	})
	return dropped
}

// TrimBackups keeps the latest backup, and as many as are to be kept of those that were asked for.
func (s *State) TrimBackups() {
	asked, latest := 0, s.LatestBackup(true)
	for _, b := range s.Backups {
		if b.Finished && !b.Own {
			asked++
		}
	}
	s.DropBackups(func(b Backup) bool {
		if b.Finished && !b.Own {
			asked--
			return asked >= s.BackupsKept
		}
		return b.Finished && b != latest
	})
}

// LatestBackup returns the latest that is finished, or the zero Backup.
func (s *State) LatestBackup(evenOwn bool) Backup {
	for _, b := range slices.Backward(s.Backups) {
		if b.Finished && (evenOwn || !b.Own) {
			return b
		}
	}
	return Backup{}
}
