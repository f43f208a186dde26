package logmgr

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"example.com/reclog/internal/backup"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/rba"
)

// An Imager is a resource that can be backed up, because it saves its state in files in the log's directory.
//
// A log with one, and with archiving on, can always rebuild it: it holds its log from the start, and replaces that with
// a backup of its own whenever the archives since have outgrown both 1 GiB and the image.
type Imager interface {
	Resource
	// Image yields the files as they were at the last save, whatever is saved later, until release is called.
	Image() (extents iter.Seq2[Extent, error], release func())
	// ImageBytes returns about how large that is.
	ImageBytes() int64
}

// An Extent is a part of one of an [Imager]'s files, which is at least long enough for it:
//
//	File   string // a name in the log's directory
//	Offset int64
//	Data   []byte // up to 1 MiB, valid until the next; it may be empty
type Extent = backup.Extent

// BackupOptions configure backups. They are stored in the log: a zero field means as stored, else the default.
type BackupOptions struct {
	// Keep is how many of the backups that were asked for are kept, with the log since: 1 to 100, 2 by default.
	Keep int
	// Every asks for a backup this often. At least a second; negative, like the default, means never.
	Every time.Duration
}

const defaultBackupsKept = 2

// Check says what is out of range, if anything.
func (o BackupOptions) Check() error {
	if o.Keep < 0 || o.Keep > bsds.BackupsMax {
		return badOption("Backup.Keep", o.Keep, "1 to 100")
	} else if o.Every > 0 && o.Every < time.Second {
		return badOption("Backup.Every", o.Every, "a second or more")
	}
	return nil
}

func (o BackupOptions) configure(s *bsds.State) {
	s.BackupsKept, s.BackupEvery = cmp.Or(o.Keep, s.BackupsKept, defaultBackupsKept), max(cmp.Or(o.Every, s.BackupEvery), 0)
	s.TrimBackups()
}

// BackupOptions returns the settings as they are stored. Every is 0 if there is no schedule.
func (l *Log) BackupOptions() BackupOptions {
	s := l.state()
	return BackupOptions{Keep: s.BackupsKept, Every: s.BackupEvery}
}

// SetBackupOptions changes those that are not zero, durably, while the log runs. A smaller Keep lets go of the oldest
// backups at once.
func (l *Log) SetBackupOptions(ctx context.Context, o BackupOptions) error {
	if err := o.Check(); err != nil {
		return err
	}
	defer l.backups.Wake()
	return l.update(ctx, 0, func(s *bsds.State) error {
		o.configure(s)
		return nil
	})
}

func (o *Options) configureBackups(s *bsds.State) {
	s.DropBackups(func(b bsds.Backup) bool { return !b.Finished || s.Archiving.Off })
	o.Backup.configure(s)
	// While every resource is new, the log from here is as good as a backup.
	unborn := !slices.ContainsFunc(s.Resources, func(r bsds.Resource) bool { return r.Born != 0 })
	for i, known := range s.Resources {
		r, given := o.Resources[known.Name]
		_, imaged := r.(Imager)
		if given {
			s.Resources[i].Imaged = imaged
		}
		if imaged && unborn && len(s.Backups) == 0 && !s.Archiving.Off {
			s.Backups = []bsds.Backup{{Hold: s.Restart, At: s.Restart, Time: rba.LRSNAt(time.Now()), Own: true, Finished: true}}
		}
	}
}

// A BackupStatus describes one backup.
type BackupStatus struct {
	Name  string    `json:"name"` // of its object, among the archives
	Time  time.Time `json:"time"`
	RBA   rba.RBA   `json:"rba"`  // it can be restored to any point from this on
	Hold  rba.RBA   `json:"hold"` // it keeps the log from here
	Bytes int64     `json:"bytes"`
	Own   bool      `json:"own"` // the log took it by itself
}

func backupStatus(b bsds.Backup) BackupStatus {
	return BackupStatus{b.Name, b.Time.Time(), b.At, b.Hold, b.Bytes, b.Own}
}

func backups(s *bsds.State) []BackupStatus {
	list := []BackupStatus{}
	for _, b := range s.StoredBackups() {
		list = append(list, backupStatus(b))
	}
	return list
}

// Backup writes the saved state of each [Imager] to the archive destinations, while commits go on. When it returns, the
// backup and the log up to it are durable there, and [Restore] needs nothing else.
func (l *Log) Backup(ctx context.Context) (BackupStatus, error) {
	if err := l.writer.Admit(ctx); err != nil {
		return BackupStatus{}, err
	}
	b, err := l.backups.Take(ctx, false)
	if err != nil {
		return BackupStatus{}, l.explain(err)
	}
	return backupStatus(b), nil
}

// Backups describes the backups that are kept, oldest first.
func (l *Log) Backups() []BackupStatus { return backups(l.state()) }
