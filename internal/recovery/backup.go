package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"time"

	"example.com/reclog/checkpoint"
	"example.com/reclog/internal/backup"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/rba"
)

// An Imager is as package logmgr describes it.
type Imager interface {
	Image() (extents iter.Seq2[backup.Extent, error], release func())
	ImageBytes() int64
}

const (
	// ownBackupBytesMin is how much archive a log gathers, at least, before it replaces that with a backup.
	ownBackupBytesMin = 1 << 30
	backupRetryDelay  = time.Minute
	// overdueDelay lets a program that opens the log to take a backup go first. A second would push out an older one.
	overdueDelay = time.Second
)

// Backups takes a log's backups: on request, on a schedule, and when the archives since the last have outgrown one.
type Backups struct {
	m       *Manager
	offload func(context.Context) error
	imagers []*resource

	turn    chan struct{}
	wake    chan struct{}
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// NewBackups returns the manager's backups. offload archives all of the log.
func NewBackups(m *Manager, offload func(context.Context) error) *Backups {
	b := &Backups{m: m, offload: offload, turn: make(chan struct{}, 1), wake: make(chan struct{}, 1)}
	b.life, b.stop = context.WithCancel(context.Background())
	for _, r := range m.byRM {
		if r == nil {
			continue
		} else if _, ok := r.Resource.(Imager); ok {
			b.imagers = append(b.imagers, r)
		}
	}
	return b
}

// Start starts taking the backups that nobody asks for.
func (b *Backups) Start() {
	if b.refusal() == nil {
		b.running.Go(b.run)
	}
}

// refusal says why no backup can be taken, if none can.
func (b *Backups) refusal() error {
	s := b.m.state()
	for _, r := range s.Resources {
		if r.Imaged && b.m.byName[r.Name] == nil {
			return fmt.Errorf("%w: a backup must include %q; take it from the program that has that resource", fault.ErrNeedsResource, r.Name)
		}
	}
	if len(b.imagers) == 0 {
		return fault.ErrNoImager
	} else if s.Archiving.Off {
		return errors.New("logmgr: a backup goes to the archives, and archiving is off")
	}
	return nil
}

// Wake has it see whether a backup is due.
func (b *Backups) Wake() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// Stop abandons any backup under way, and waits for it.
func (b *Backups) Stop() {
	b.stop()
	b.running.Wait()
	b.turn <- struct{}{}
}

func (b *Backups) run() {
	// The first of a schedule is timed from what is stored, or a program that often restarts would never reach it.
	began := cmp.Or(timeOf(b.m.state().LatestBackup(true)), time.Now())
	earliest := time.Now().Add(overdueDelay)
	for b.awaitTurn(b.life) == nil {
		<-b.turn // a backup that was under way may have met the schedule
		s, wake := b.m.state(), b.wake
		var timer <-chan time.Time
		scheduled := max(time.Until(cmp.Or(timeOf(s.LatestBackup(false)), began).Add(s.BackupEvery)), time.Until(earliest))
		if s.BackupEvery > 0 {
			timer = time.After(scheduled)
		}
		if asked := s.BackupEvery > 0 && scheduled <= 0; asked || b.outgrown(s) {
			_, err := b.Take(b.life, !asked)
			if err == nil || b.life.Err() != nil {
				continue
			}
			b.m.Events.Say(event.BackupFailed, event.Cause(err))
			timer, wake = time.After(backupRetryDelay), nil
		}
		select {
		case <-b.life.Done():
		case <-wake:
		case <-timer:
		}
	}
}

func (b *Backups) awaitTurn(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case b.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func timeOf(b bsds.Backup) time.Time {
	if !b.Finished {
		return time.Time{}
	}
	return b.Time.Time()
}

// outgrown reports whether there is no backup where the archives now go, or those since the latest are larger than a new
// one would be, or more than the catalogue can list.
func (b *Backups) outgrown(s *bsds.State) bool {
	latest := s.LatestBackup(true)
	var since, size int64
	for _, a := range s.Archives {
		if a.Range.End > latest.At {
			since += a.Bytes
		}
	}
	for _, r := range b.imagers {
		size += r.Resource.(Imager).ImageBytes()
	}
	overflows := s.Archiving.MaxArchives == bsds.ArchivesMax && !s.Uncatalogued().Empty() && s.Uncatalogued().End > latest.At
	moved := s.Era(max(latest.At, 1)-1).To != s.Archiving.To
	return !latest.Finished || moved || since > max(ownBackupBytesMin, size) || overflows && since > size
}

// Take takes a backup:
//
//  1. hold the log, and take a checkpoint at which each resource saves;
//  2. keep each one's saved state from being overwritten, and note the end of the log;
//  3. archive the log that far, and only then store the backup, so that none exists without its log.
func (b *Backups) Take(ctx context.Context, own bool) (taken bsds.Backup, err error) {
	if err := b.refusal(); err != nil {
		return taken, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.life, cancel)()
	if err := b.awaitTurn(ctx); err != nil {
		return taken, err
	}
	defer func() { <-b.turn }()
	taken = bsds.Backup{Own: own}
	defer func() {
		if err != nil {
			_ = b.m.Writer.Update(func(s *bsds.State) error { s.DropBackups(bsds.Backup.Unfinished); return nil })
		}
	}()
	if err := b.m.Writer.Update(func(s *bsds.State) error {
		s.DropBackups(bsds.Backup.Unfinished)
		s.Backups = append(s.Backups, taken)
		return nil
	}); err != nil {
		return taken, err
	}
	manifest, err := b.checkpoint(ctx)
	if err != nil {
		return taken, err
	}
	var images []iter.Seq2[backup.Extent, error]
	for _, r := range b.imagers {
		extents, release := r.Resource.(Imager).Image()
		defer release()
		images = append(images, extents)
	}
	end := b.m.Writer.Position()
	manifest.Name, manifest.At, manifest.LRSN = format.BackupName(b.m.state().ID, end.Next), end.Next, end.LRSN
	taken.Name, taken.Hold, taken.At, taken.Time = manifest.Name, manifest.Hold, manifest.At, rba.LRSNAt(time.Now())
	if err = b.note(taken); err == nil {
		err = b.offload(ctx)
	}
	if err == nil {
		taken.Bytes, err = b.store(ctx, manifest, images)
	}
	if taken.Finished = true; err == nil {
		err = b.note(taken)
	}
	if err != nil {
		return taken, fmt.Errorf("logmgr: back up: %w", err)
	}
	b.m.Events.Say(event.BackedUp, slog.String("backup", taken.Name), slog.Int64("bytes", taken.Bytes))
	return taken, nil
}

// note records how the backup under way stands, unless it has lost its hold on the log.
func (b *Backups) note(taken bsds.Backup) error {
	return b.m.Writer.Update(func(s *bsds.State) error {
		i := slices.IndexFunc(s.Backups, bsds.Backup.Unfinished)
		if i < 0 {
			return fmt.Errorf("%w: the backup gave way to a full disk", fault.ErrFull)
		}
		s.Backups[i] = taken
		s.TrimBackups()
		return nil
	})
}

func (b *Backups) checkpoint(ctx context.Context) (*backup.Manifest, error) {
	for _, r := range b.imagers {
		r.mu.Lock()
		r.dirty = true // so that its state is no older than the log that the backup holds
		r.mu.Unlock()
	}
	from := b.m.Writer.Position().Next
	if err := b.m.Checkpoint(ctx, checkpoint.Asked); err != nil {
		return nil, err
	}
	s := b.m.state()
	if s.LastCheckpoint().From < from {
		return nil, fmt.Errorf("%w: there is no room for a backup's checkpoint", fault.ErrFull)
	}
	return &backup.Manifest{Hold: min(s.Restart, from-min(from, 1)), Checkpoint: s.LastCheckpoint(), Resources: s.Resources}, nil
}

func (b *Backups) store(ctx context.Context, m *backup.Manifest, images []iter.Seq2[backup.Extent, error]) (int64, error) {
	r, w := io.Pipe()
	var writing sync.WaitGroup
	defer writing.Wait()
	defer r.Close()
	writing.Go(func() { w.CloseWithError(backup.Write(w, m, images...)) })
	return b.m.Source.Shelf.PutBackup(ctx, b.m.state(), m.Name, r, func(r io.Reader) io.Reader {
		return &polite{Reader: r, log: b.m.Writer, resumed: time.Now()}
	})
}

// A polite reader rests while others are logging, so that a backup takes a quarter of the disk and a processor.
type polite struct {
	io.Reader
	log     *ring.Writer
	work    uint64
	resumed time.Time
}

func (p *polite) Read(b []byte) (int, error) {
	if worked := time.Since(p.resumed); worked >= time.Millisecond {
		if work := p.log.Position().Work; work != p.work {
			time.Sleep(min(3*worked, 100*time.Millisecond))
			p.work = work
		}
		p.resumed = time.Now()
	}
	return p.Reader.Read(b)
}
