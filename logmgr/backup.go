package logmgr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"example.com/reclog/internal/backup"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/scan"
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

// SetAside ends the name of a file that [Revert] has replaced.
const SetAside = backup.AsideSuffix

// Revert puts the named files, as the latest sound backup has them, in the directory of a stopped log, so that the next
// Open rebuilds their resource from there, to the last commit. Those that exist are first renamed, to end in [SetAside].
// It returns the backup's name, which is empty if it has none to use but the log goes back to the resource's start.
func Revert(ctx context.Context, dir string, opts Options, resource string, files []string) (name string, err error) {
	if len(files) == 0 {
		return "", errors.New("logmgr: no files are named to revert")
	}
	opts.MustExist, opts.Resources = true, nil
	cfg, err := opts.config(dir)
	if err != nil {
		return "", err
	}
	l, err := open(cfg, opts)
	if err != nil {
		return "", err
	}
	defer func() { err = cmp.Or(err, l.Close()) }()
	s := l.state()
	rm, known := s.RM(resource)
	if !known {
		return "", fmt.Errorf("logmgr: the log in %s has had no resource %q", dir, resource)
	}
	born := s.Resources[rm-format.FirstResource].Born
	failures := fmt.Errorf("%w: there is no sound backup to rebuild from, and the log does not go back to the start", ErrStateLost)
	for _, b := range slices.Backward(s.StoredBackups()) {
		if _, err = l.checkLog(ctx, format.Floor(b.Hold)); err == nil {
			err = l.source.Shelf.UseBackup(ctx, s, b.Name, func(r *backup.Reader) error { return backup.Install(l.fs, dir, r.Extents(), files) })
		}
		if !errors.Is(err, ErrCorrupt) {
			return b.Name, err
		}
		failures = errors.Join(failures, err)
	}
	if first, err := l.checkLog(ctx, 0); err != nil || born != 0 && (first == 0 || first > born) {
		return "", errors.Join(failures, err)
	}
	return "", backup.Install(l.fs, dir, func(func(Extent, error) bool) {}, files)
}

// checkLog reads the log through from an RBA, so that nothing is set aside for a rebuild that could not finish. It
// returns the LRSN of the first record, if there is one.
func (l *Log) checkLog(ctx context.Context, from rba.RBA) (first rba.LRSN, _ error) {
	for r, err := range l.records(ctx, max(from, l.source.Extent().Start), reading{all: true, headers: true}) {
		if err != nil {
			return 0, err
		}
		first = cmp.Or(first, r.LRSN)
	}
	return first, nil
}
