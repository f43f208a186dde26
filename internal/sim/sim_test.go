package sim

import (
	"errors"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs/crashfs"
)

var (
	schedules = flag.Uint64("schedules", 5000, "how many random schedules to run")
	from      = flag.Uint64("from", 1, "the first seed")
	patience  = flag.Duration("patience", 30*time.Second, "how long one schedule may take")
	only      = flag.Uint64("seed", 0, "run only this seed, and tell its story")
)

func TestMain(m *testing.M) {
	// On one thread goroutines take turns much the same way each time, so a seed that failed fails again.
	runtime.GOMAXPROCS(1)
	// The heap is tiny and each life allocates its buffers afresh, so without ballast most time goes on collection.
	ballast := make([]byte, 64<<20)
	m.Run()
	runtime.KeepAlive(ballast)
}

func seeds(count uint64) (first, end uint64) {
	if *only != 0 {
		return *only, *only + 1
	}
	if testing.Short() {
		count = (count + 9) / 10
	}
	return *from, *from + count
}

// check plays a schedule, and tells its story if it fails or is the only one.
func check(t *testing.T, s schedule) *run {
	t.Helper()
	r := newRun(s)
	if *only != 0 {
		r.tellMessages()
	}
	// A goroutine that waits for a mutex stops a bubble's clock, so only the real one can tell of that hang.
	defer time.AfterFunc(*patience, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("seed %d hangs\n%s", s.seed, r))
	}).Stop()
	if err := r.play(t); err != nil {
		t.Fatalf("seed %d: %v\nagain: go test ./internal/sim -run '%s' -seed %d -count 20\n%s", s.seed, err, t.Name(), s.seed, r)
	}
	if *only != 0 {
		t.Log(r)
	}
	return r
}

// One schedule in a few hundred thousand has this in it.
func TestAnArchiveWhoseNameFailedToSyncIsMadeDurableWhenItsCopyReturns(t *testing.T) {
	check(t, schedule{seed: 348954})
}

func TestRandomSchedulesKeepThePromises(t *testing.T) {
	first, end := seeds(*schedules)
	for seed := first; seed < end; seed++ {
		check(t, schedule{seed: seed})
		if done := seed - first + 1; done%100_000 == 0 {
			t.Logf("%d schedules", done)
		}
	}
}

// The first life creates the log, and the second restarts it from whatever the first left.
func TestAPowerCutAtEveryStepKeepsThePromises(t *testing.T) {
	for life := 1; life <= 2; life++ {
		t.Run(fmt.Sprint("life", life), func(t *testing.T) {
			atEveryStep(t, *schedules/400, schedule{cut: cut{life: life}})
		})
	}
}

// offloadAndExpiry makes two archives, and lets go of them.
var offloadAndExpiry = []operation{
	{name: "write", do: func(l *life) error { return l.submitMakingRoom(l.write, 1) }},
	{name: "offload", do: (*life).offload},
	{name: "write", do: func(l *life) error { return l.submitMakingRoom(l.write, 1) }},
	{name: "offload", do: (*life).offload},
	{name: "release", do: func(l *life) error { return l.release(l.log.Bounds().End) }},
	{name: "idle", do: (*life).idle},
}

func TestACrashAtEveryStepOfOffloadAndExpiryKeepsThePromises(t *testing.T) {
	for name, kill := range map[string]bool{"power": false, "kill": true} {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, *schedules/400, schedule{cut: cut{life: 1, kill: kill}, script: offloadAndExpiry})
		})
	}
}

// unitsOfEveryKind shunts units and ends them in each way, and leaves some for the next life's restart.
var unitsOfEveryKind = []operation{
	{name: "prepare", do: onAUnit((*worker).prepare)},
	{name: "savepoint", do: onAUnit((*worker).savepoint)},
	{name: "shunt", do: (*life).shunt},
	{name: "roll back to a savepoint", do: onAUnit((*worker).rollbackTo)},
	{name: "resolve", do: (*life).resolveOne},
	{name: "crowd of units", do: (*life).crowdOfUnits},
	{name: "change", do: onAUnit((*worker).changes)},
	{name: "short unit", do: (*life).shortUnit},
}

func TestACrashAtEveryStepOfCheckpointShuntRollbackAndRestartKeepsThePromises(t *testing.T) {
	for name, cut := range map[string]cut{"power": {life: 2}, "kill": {life: 2, kill: true}} {
		t.Run(name, func(t *testing.T) {
			atEveryStep(t, *schedules/1000, schedule{cut: cut, script: unitsOfEveryKind, units: true})
		})
	}
}

func atEveryStep(t *testing.T, count uint64, s schedule) {
	t.Helper()
	first, end := seeds(count)
	for s.seed = first; s.seed < end; s.seed++ {
		for s.cut.step = 1; check(t, s).cutCame; {
			s.cut.step++
		}
	}
}

// A simulation that cannot fail proves nothing.
func TestADiskThatIgnoresSyncsIsCaught(t *testing.T) {
	for name, ignored := range map[string]func(crashfs.Op) bool{
		"durable writes":  writesDataSet,
		"directory syncs": func(op crashfs.Op) bool { return op.Kind == crashfs.SyncDir },
	} {
		t.Run(name, func(t *testing.T) {
			lying := trouble{name: name + " ignored", fault: func(_ *saboteur, op crashfs.Op) crashfs.Fault {
				return crashfs.Fault{IgnoreSync: ignored(op)}
			}}
			caught := 0
			for seed := range uint64(100) {
				if errors.Is(newRun(schedule{seed: seed, trouble: &lying}).play(t), errLost) {
					caught++
				}
			}
			require.GreaterOrEqual(t, caught, 3)
		})
	}
}

func TestUnitsThatAreNotKeptSafeAreCaught(t *testing.T) {
	for _, flaw := range []trouble{
		{name: "saved ahead of the log", savesEarly: true},
		{name: "commits not forced", fault: func(_ *saboteur, op crashfs.Op) crashfs.Fault {
			return crashfs.Fault{IgnoreSync: writesDataSet(op)}
		}},
	} {
		t.Run(flaw.name, func(t *testing.T) {
			caught := 0
			for seed := uint64(0); seed < 1000 && caught < 3; seed++ {
				err := newRun(schedule{seed: seed, trouble: &flaw, script: unitsOfEveryKind, units: true}).play(t)
				if errors.Is(err, errLost) || err != nil && strings.Contains(err.Error(), "after this log's last record") {
					caught++
				}
			}
			require.Equal(t, 3, caught)
		})
	}
}

func TestAnArchiveThatIsNotSyncedIsCaught(t *testing.T) {
	for _, kind := range []crashfs.Kind{crashfs.Sync, crashfs.SyncDir} {
		t.Run(string(kind), func(t *testing.T) {
			lying := trouble{name: "archives not synced", fault: func(_ *saboteur, op crashfs.Op) crashfs.Fault {
				inDestination := strings.Contains(op.Path, "/archive") || strings.HasPrefix(op.Path, vaults+"/")
				return crashfs.Fault{IgnoreSync: inDestination && op.Kind == kind && !strings.Contains(op.Path, ".owner")}
			}}
			caught := 0
			for seed := range uint64(50) {
				err := newRun(schedule{seed: seed, trouble: &lying, script: offloadAndExpiry[:4]}).play(t)
				if errors.Is(err, logmgr.ErrCorrupt) {
					caught++
				}
			}
			require.GreaterOrEqual(t, caught, 3)
		})
	}
}
