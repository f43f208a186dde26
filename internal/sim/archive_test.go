package sim

import (
	"context"
	"errors"
	"runtime"
	"time"

	"example.com/reclog/archive"
	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

// The destinations that are outside the log.
const (
	vaults      = "/vault"
	firstVault  = vaults + "/first"
	secondVault = vaults + "/second"
)

// chooseArchiving draws the settings for the next Open. Every limit is given, so that none is left as stored.
func (r *run) chooseArchiving() {
	a := archive.Options{
		Off:          (r.script == nil || r.hasUnits) && !r.outgrown.Load() && r.rand.IntN(5) < 2,
		MaxArchives:  pick(r.rand, 1, 2, 1000),
		HistoryBytes: pick[int64](r.rand, -1, -1, dataSetBytes, 1<<30),
		KeepFor:      pick(r.rand, -1, -1, -1, 2*time.Second),
		Every:        pick(r.rand, -1, -1, time.Second),
	}
	if !a.Off {
		a.Lazy = r.rand.IntN(2) == 0
		a.On, a.To, a.Mirror = true, pick(r.rand, "", "", firstVault), pick(r.rand, "", "", "none", secondVault)
	}
	r.options.Archive, r.archivingStored = a, false
	r.note("archiving: %+v", a)
}

// A setting is the model of a value that the log stores.
type setting[T comparable] struct{ value, attempted T }

func (s *setting[T]) change(to T, call func() error) error {
	s.attempted = to
	err := call()
	if err == nil {
		s.value = to
	}
	return err
}

func (s *setting[T]) restartedWith(name string, found T) error {
	if found != s.value && found != s.attempted {
		return broken("%s is %v, and was %v", name, found, s.value)
	}
	*s = setting[T]{found, found}
	return nil
}

func (l *life) checkSettings() error {
	m, want := l.log.Map(), l.options.Archive
	if m.Archiving == want.Off || m.MaxArchives != want.MaxArchives {
		return broken("archiving is %t with a limit of %d, and was set to %+v", m.Archiving, m.MaxArchives, want)
	}
	return errors.Join(
		l.compression.restartedWith("the compression", m.Compression),
		l.dataSets.restartedWith("the number of data sets", len(m.DataSets)))
}

func (l *life) setCompression() error {
	mode := pick(l.rand, compress.None, compress.RLE, compress.Any, compress.Zstd)
	return l.compression.change(mode, func() error { return l.log.SetCompression(l.ctx, mode) })
}

func (l *life) addDataSet() error {
	err := l.dataSets.change(l.dataSets.value+1, func() error { return l.log.AddDataSet(l.ctx) })
	if l.trouble.full && vfs.IsFull(err) || l.trouble.oneCopy && errors.Is(err, crashfs.ErrIO) && !errors.Is(err, logmgr.ErrFailed) {
		return nil
	}
	return err
}

func (l *life) offload() error {
	if l.options.Archive.Off {
		return nil
	}
	end := l.log.Bounds().End // the checkpoint that it sets off may add more
	err := l.log.Offload(l.ctx)
	l.note("  %v", err)
	if l.trouble.full && vfs.IsFull(err) || l.saboteur.isOutage(err) {
		return nil
	} else if err != nil {
		return err
	}
	l.plain.acknowledged(l.plain.last())
	if m := l.log.Map(); m.Archived < end {
		return broken("Offload left the log from %v to %v unarchived", m.Archived, end)
	}
	return nil
}

// suspend checks that reads work, that a write waits, and that no file changes. It lets others run without
// sleeping, since the clock stops while one of them waits for a mutex.
func (l *life) suspend() error {
	if err := l.log.Suspend(l.ctx); err != nil {
		return err
	}
	l.plain.acknowledged(l.plain.last())
	changes := l.saboteur.changeCount()
	ctx, cancel := context.WithCancel(l.ctx)
	written := make(chan error)
	go func() {
		_, err := l.log.Write(ctx, nil)
		written <- err
	}()
	err := l.records()
	for range 20 {
		runtime.Gosched()
	}
	if l.saboteur.changeCount() != changes {
		err = broken("a file changed while the log was suspended")
	}
	if cancel(); <-written == nil {
		err = broken("a suspended log took a write")
	}
	l.log.Resume()
	return err
}

// outwait sleeps past every retry and retention period, even those counted from an earlier life's clock.
func (l *life) outwait() { time.Sleep(max(time.Until(l.latest), 0) + time.Minute) }

// rescue stands by an append that is larger than the ring, which no context can end. It first cures what may
// be keeping offload from making room, and in the end closes the log.
func (l *life) rescue() (dismiss func()) {
	cure := time.AfterFunc(time.Second, func() {
		l.note("  the destinations are back, with room")
		l.saboteur.endOutage()
		l.disk.SetCapacity(-1)
	})
	giveUp := time.AfterFunc(2*time.Minute, l.abandon)
	return func() {
		cure.Stop()
		giveUp.Stop()
	}
}
