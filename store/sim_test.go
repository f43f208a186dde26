package store_test

// The crash simulation. A schedule is a few lives of one store on a crashfs disk. Each life opens the store, compares
// it with a plain model, does random operations, and ends in a close, a kill or a power cut, which may also come at
// any step before. A last, calm life empties the store, which must give all its pages back.
//
//	go test ./store -run RandomSchedules -schedules 20000 -timeout 1h   more of them; -from shifts the seeds
//	go test ./store -run RandomSchedules -seed 1234 -v                  one, with its story

import (
	"errors"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/store"
	"example.com/reclog/vfs/crashfs"
)

var (
	schedules = flag.Uint64("schedules", 800, "how many random schedules to run")
	firstSeed = flag.Uint64("from", 1, "the first seed")
	patience  = flag.Duration("patience", 30*time.Second, "how long one schedule may take")
	onlySeed  = flag.Uint64("seed", 0, "run only this seed, and tell its story")
)

// onOneThread has goroutines take turns much the same way each time, so that a seed which failed fails again.
func onOneThread(t *testing.T) {
	threads := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(threads) })
}

func TestRandomSchedulesKeepThePromises(t *testing.T) {
	onOneThread(t)
	first, count := *firstSeed, *schedules
	if *onlySeed != 0 {
		first, count = *onlySeed, 1
	} else if testing.Short() {
		count = (count + 9) / 10
	}
	for seed := first; seed < first+count; seed++ {
		s := newSimulation(seed)
		// A goroutine that waits for a mutex stops a bubble's clock, so only the real one can tell of that hang.
		watchdog := time.AfterFunc(*patience, func() {
			debug.SetTraceback("all")
			panic(fmt.Sprintf("seed %d hangs\n%s", seed, &s.story))
		})
		err := s.play(t)
		if watchdog.Stop(); err != nil {
			t.Errorf("seed %d: %v\nagain: go test ./store -run RandomSchedules -seed %d -v", seed, err, seed)
		}
		if *onlySeed != 0 {
			t.Log(&s.story)
		}
	}
}

// A simulation that cannot fail proves nothing.
func TestADiskThatIgnoresSyncsIsCaught(t *testing.T) {
	onOneThread(t)
	for files, symptom := range map[string]error{pageSetFiles: store.ErrCorrupt, dataSetFiles: errMismatch} {
		caught := 0
		for seed := uint64(1); seed < 5000 && caught < 2; seed++ {
			s := newSimulation(seed)
			s.trouble = diskTrouble{fault: func(_ *simulation, op crashfs.Op) crashfs.Fault {
				return crashfs.Fault{IgnoreSync: isFile(op, files) && (files == dataSetFiles || op.Kind == crashfs.Sync)}
			}}
			if errors.Is(s.play(t), symptom) {
				caught++
			}
		}
		require.Equal(t, 2, caught, files)
	}
}
