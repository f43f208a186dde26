package store_test

// The crash simulation, with backups in every life, page sets lost between lives, and restores at the end. Repairs and
// restores crash too.
//
//	go test ./store -run MediaFailures -media-schedules 5000 -timeout 1h

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

var mediaSchedules = flag.Uint64("media-schedules", 100, "how many random schedules to run with backups")

// A mediaSimulation remembers what the store was at each point.
type mediaSimulation struct {
	*simulation
	points   []point
	unsynced string // syncs of files with this in their names are ignored
}

type point struct {
	last  rba.RBA
	model *model
}

func newMediaSimulation(seed uint64) *mediaSimulation {
	s := &mediaSimulation{simulation: newSimulation(seed)}
	s.options.Archive.HistoryBytes, s.options.Backup.Keep = oneOf[int64](s.rand, 0, -1), oneOf(s.rand, 1, 2)
	s.afterEach = s.mark
	return s
}

func (s *mediaSimulation) mark() error {
	s.points = append(s.points, point{s.store.Log().Bounds().Durable - 1, s.model.clone()})
	switch s.rand.IntN(24) {
	case 0:
		s.note("back up")
		if _, err := s.store.Backup(s.ctx); !s.trouble.full || !vfs.IsFull(err) {
			return err
		}
	case 1:
		s.note("start a backup")
		go s.store.Backup(s.ctx) //nolint:errcheck // one that fails is never used
	}
	return nil
}

func (s *mediaSimulation) play(t *testing.T) (err error) {
	s.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		fault := s.hook(op)
		fault.IgnoreSync = s.unsynced != "" && op.Kind == crashfs.Sync && strings.Contains(op.Path, s.unsynced)
		return fault
	})
	synctest.Test(t, func(t *testing.T) {
		s.ctx = t.Context()
		for lives := 1 + s.rand.IntN(4); lives > 0 && err == nil; lives-- {
			if err = s.troubledLife(); err == nil && len(s.points) > 0 && !s.trouble.full && s.rand.IntN(2) == 0 {
				err = s.loseAndRepair()
			}
		}
		if s.calm.Store(true); err == nil {
			err = s.restoreSome()
		}
	})
	return err
}

// despiteCrashes runs work until it succeeds, and calls between after each crash.
func (s *mediaSimulation) despiteCrashes(work func(vfs.FS) error, between func() (done bool, _ error)) error {
	for {
		fsys := s.disk.FS()
		if s.rand.IntN(3) > 0 {
			oneOf(s.rand, s.disk.PowerCutAt, s.disk.PowerCutAt, s.disk.KillAt)(1 + s.rand.IntN(oneOf(s.rand, 40, 150)))
		}
		err := work(fsys)
		crashed := s.disk.FS() != fsys
		s.note("  crashed %t: %v", crashed, err)
		if s.disk.PowerCut(); !crashed {
			return err
		} else if done, err := between(); done || err != nil {
			return err
		}
	}
}

func (s *mediaSimulation) loseAndRepair() error {
	s.calm.Store(true)
	defer s.calm.Store(false)
	file := oneOf(s.rand, "/store/pageset.00", "/store/pageset.01")
	if s.note("lose %s", file); s.rand.IntN(2) == 0 {
		_ = s.disk.RemoveAll(file)
	} else {
		_ = s.disk.Truncate(file, s.rand.Int64N(6*store.PageBytes)) // which may not be there
	}
	return s.despiteCrashes(func(fsys vfs.FS) error {
		_, err := store.Repair(s.ctx, "/store", logmgr.RepairOptions{FS: fsys})
		return err
	}, func() (bool, error) { return false, nil })
}

func (s *mediaSimulation) restoreSome() error {
	defer s.abandon()
	s.disk.SetCapacity(-1)
	err := s.restart()
	if err == nil && s.trouble.full { // on which archives may have given way
		s.points = nil
		_, err = s.store.Backup(s.ctx)
	}
	if err == nil {
		err = errors.Join(s.store.Log().Offload(s.ctx), s.store.Log().VerifyBackups(s.ctx))
	}
	if err != nil {
		return err
	}
	if kept := s.store.Log().Backups(); len(kept) > 0 && s.options.Archive.HistoryBytes < 0 {
		s.points = slices.DeleteFunc(s.points, func(p point) bool { return p.last < kept[0].RBA })
	}
	s.abandon()
	err = s.restoreTo(point{0, s.model})
	for n := min(len(s.points), 3); n > 0 && err == nil; n-- {
		err = s.restoreTo(oneOf(s.rand, s.points...))
	}
	return err
}

func (s *mediaSimulation) restoreTo(p point) error {
	s.note("restore to %v", p.last)
	s.feeds, s.open = false, nil
	compare := func() (err error) {
		if s.store, err = store.Open("/new", store.Options{Log: logmgr.Options{FS: s.disk.FS(), MustExist: true}}); err == nil {
			err = errors.Join(s.compare(p.model), s.store.Close())
		}
		return err
	}
	err := s.despiteCrashes(func(fsys vfs.FS) error {
		_, err := store.Restore(s.ctx, "/store/archive", "/new", logmgr.RestoreOptions{
			ToRBA: p.last, Log: logmgr.Options{FS: fsys, DataSets: 4, DataSetSize: s.options.DataSetSize},
		})
		return err
	}, func() (bool, error) {
		err := compare()
		if errors.Is(err, logmgr.ErrNoLog) {
			return false, nil
		}
		return true, err
	})
	if err == nil {
		err = compare()
	}
	if err != nil {
		return fmt.Errorf("restore to %v: %w", p.last, err)
	}
	return s.disk.RemoveAll("/new")
}

func TestRandomMediaFailuresLoseNothing(t *testing.T) {
	onOneThread(t)
	first, count := *firstSeed, *mediaSchedules
	if *onlySeed != 0 {
		first, count = *onlySeed, 1
	} else if testing.Short() {
		count = (count + 9) / 10
	}
	for seed := first; seed < first+count; seed++ {
		s := newMediaSimulation(seed)
		if err := s.play(t); err != nil {
			t.Errorf("seed %d, with %s: %v\nagain: go test ./store -run MediaFailures -seed %d -v", seed, s.trouble.name, err, seed)
		}
		if *onlySeed != 0 {
			t.Log(&s.story)
		}
	}
}

func TestABackupOrAnInstalledFileThatIsNotSyncedIsCaught(t *testing.T) {
	onOneThread(t)
	for _, files := range []string{".backup", ".restoring"} {
		caught := false
		for seed := uint64(1); seed < 200 && !caught; seed++ {
			s := newMediaSimulation(seed)
			s.trouble, s.unsynced = diskTrouble{}, files
			caught = errors.Is(s.play(t), store.ErrCorrupt)
		}
		require.True(t, caught, files)
	}
}
