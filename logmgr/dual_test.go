package logmgr_test

import (
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs/crashfs"
)

var (
	ioError   = crashfs.Fault{Err: crashfs.ErrIO}
	otherCopy = map[string]string{"/log": "/mirror", "/mirror": "/log"}
)

func forEachCopy(t *testing.T, scenario func(t *testing.T, r *rig, dir string)) {
	t.Helper()
	for dir := range otherCopy {
		t.Run(dir, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { scenario(t, newRig(t, dual), dir) })
		})
	}
}

// requireDual checks that each copy alone has all that was acknowledged.
func (r *rig) requireDual() {
	r.t.Helper()
	require.Equal(r.t, 2, r.Stats().Copies)
	require.Empty(r.t, r.damage())
	r.requireAcked()
}

func TestAFailedCopyIsRetiredAndRebuiltOnline(t *testing.T) {
	forEachCopy(t, func(t *testing.T, r *rig, dir string) {
		r.write(5, 100)
		r.inject(crashfs.Write, dir, ioError)
		r.write(20, 100)
		require.Equal(t, 1, r.Stats().Copies)
		require.Contains(t, r.messages.String(), "RLOG002E")

		r.disk.PowerCut() // the retirement was recorded before those acknowledgements
		r.open()
		r.requireAcked()
		time.Sleep(time.Minute)
		require.Equal(t, 1, r.Stats().Copies)

		r.disk.SetHook(nil)
		time.Sleep(10 * time.Minute)
		require.Contains(t, r.messages.String(), "RLOG003I")
		r.write(1, 100)
		r.requireDual()
	})
}

func TestCommitsGoOnWhileACopyIsRebuilt(t *testing.T) {
	r := newRig(t, dual)
	for range 30 {
		r.inject(crashfs.Write, "/mirror", ioError)
		r.releaseAll()
		r.write(10, block)
		r.disk.SetHook(nil)
		var wg sync.WaitGroup
		var err error
		wg.Go(func() { _, err = r.Repair(t.Context()) })
		r.releaseAll()
		r.write(20, block)
		wg.Wait()
		require.NoError(t, err)
		r.requireDual()
	}
}

func TestTheLastCopyIsNeverRetired(t *testing.T) {
	forEachCopy(t, func(t *testing.T, r *rig, dir string) {
		r.inject(crashfs.Write, dir, ioError)
		r.write(3, 100)
		r.inject(crashfs.Write, otherCopy[dir], crashfs.Fault{Err: crashfs.ErrIO, Lost: true})
		_, err := r.Write(t.Context(), nil)
		require.ErrorIs(t, err, logmgr.ErrFailed)
		r.disk.SetHook(nil)
		r.open()
		r.requireAcked()
	})
}

func TestARetiredCopyCannotStandInForTheSurvivor(t *testing.T) {
	forEachCopy(t, func(t *testing.T, r *rig, dir string) {
		r.inject(crashfs.Write, dir, crashfs.Fault{Err: crashfs.ErrIO, Lost: true})
		r.write(3, 100)
		r.close()
		r.disk.SetHook(nil)
		survivor := otherCopy[dir]
		require.NoError(t, r.disk.Copy(survivor, "/away"))
		require.NoError(t, r.disk.RemoveAll(survivor))
		r.requireRefused(logmgr.ErrNeedsRepair, survivor, "reclog repair")

		require.NoError(t, r.disk.Copy("/away", survivor))
		require.NoError(t, r.disk.RemoveAll(dir))
		r.open() // the survivor knows that the other is retired
		r.requireAcked()
	})
}

func TestALostDirectoryNeedsRepair(t *testing.T) {
	forEachCopy(t, func(t *testing.T, r *rig, dir string) {
		r.write(30, 100)
		r.disk.PowerCut()
		require.NoError(t, r.disk.RemoveAll(dir))
		r.requireRefused(logmgr.ErrNeedsRepair, dir, "reclog repair")
		require.NoError(t, r.disk.FS().Mkdir(dir))
		r.requireRefused(logmgr.ErrNeedsRepair)

		r.dir = otherCopy[dir]
		require.Len(t, r.repair(logmgr.RepairOptions{}).Actions, 2)
		r.dir = "/log"
		r.open()
		r.requireDual()
	})
}

func TestAStaleCopyIsRecognised(t *testing.T) {
	for updates := range 4 {
		forEachCopy(t, func(t *testing.T, r *rig, dir string) {
			require.NoError(t, r.disk.Copy(dir, "/old"))
			for range updates {
				r.write(2, 100)
				require.NoError(t, r.Checkpoint(t.Context()))
			}
			r.write(2, 100)
			r.disk.Kill()
			require.NoError(t, r.disk.Copy("/old", dir))
			r.open()
			r.requireAcked()
			time.Sleep(time.Minute)
			r.requireDual()
		})
	}
}

func TestAWrongMirrorIsRefusedBeforeAnyWrite(t *testing.T) {
	r := newRig(t, dual)
	r.write(1, 10)
	other, err := logmgr.Open("/other", logmgr.Options{FS: r.disk.FS(), MirrorDir: "/other-mirror", DataSetSize: dataSet})
	require.NoError(t, err)

	r.opts.MirrorDir = "/other-mirror"
	r.requireRefused(logmgr.ErrLocked)
	require.NoError(t, other.Close())
	r.requireRefused(logmgr.ErrNeedsRepair, "mirror of the log in /other")
	r.opts.MirrorDir = "/log/../log"
	r.requireRefused(nil, "the log's own directory")
	r.dir, r.opts.MirrorDir = "/new", "/mirror"
	r.requireRefused(logmgr.ErrExists, "mirror of the log in /log")
	r.dir, r.opts.MirrorDir = "/mirror", ""
	r.requireRefused(logmgr.ErrNeedsRepair, "mirror of the log in /log")

	_, err = logmgr.Repair(t.Context(), "/log", logmgr.RepairOptions{FS: r.disk.FS(), MirrorDir: "/other-mirror"})
	require.ErrorIs(t, err, logmgr.ErrExists)
	r.dir = "/log"
	r.open()
	r.requireDual()
}

func TestAMirrorCanBeAddedAndMoved(t *testing.T) {
	r := newRig(t)
	r.write(30, 100)
	r.opts.MirrorDir = "/mirror"
	r.open()
	r.requireDual()
	r.close()
	require.NoError(t, r.disk.Copy("/mirror", "/moved"))
	require.NoError(t, r.disk.RemoveAll("/mirror"))
	r.opts.MirrorDir = "/moved"
	r.open()
	r.opts.MirrorDir = ""
	r.open()
	r.requireDual()
}

func TestACopyOfALogCannotWriteTheOriginalsMirror(t *testing.T) {
	r := newRig(t, dual)
	r.write(3, 100)
	require.NoError(t, r.disk.Copy("/log", "/copy"))
	c := &rig{t: t, disk: r.disk, dir: "/copy", acked: r.acked[:3:3]}
	r.write(3, 100)
	r.close()

	c.requireRefused(logmgr.ErrNeedsRepair, "copy of the log in /log")
	got, err := collect(c.inspect().Records(t.Context(), 0))
	require.NoError(t, err)
	requireSame(t, c.acked, got)

	r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind.IsStep() && !strings.HasPrefix(op.Path, "/copy") {
			t.Errorf("the copy did %v", op)
		}
		return crashfs.Fault{}
	})
	c.repair(logmgr.RepairOptions{})
	c.open()
	c.write(2, 200)
	c.open()
	c.requireAcked()
	id := c.Map().ID
	c.close()
	r.disk.SetHook(nil)

	r.open()
	r.requireDual()
	require.NotEqual(t, id, r.Map().ID)
}

func TestAMovedLogIsFollowed(t *testing.T) {
	for _, mirror := range []string{"/mirror", "/log/inside/mirror"} {
		r := newRig(t, func(o *logmgr.Options) { o.MirrorDir = mirror })
		r.write(3, 100)
		r.close()
		require.NoError(t, r.disk.Copy("/log", "/moved"))
		require.NoError(t, r.disk.RemoveAll("/log"))
		r.dir, r.opts.MirrorDir = "/moved", ""
		r.open()
		r.write(1, 100)
		r.requireDual()
	}
}

func TestRepairMendsEachCopyFromTheOther(t *testing.T) {
	r := newRig(t, dual)
	r.write(40, 100)
	r.close()
	r.flip("/log", r.acked[3].RBA)
	r.flip("/mirror", r.acked[4].RBA)
	r.flip("/mirror", r.acked[30].RBA)
	require.Len(t, r.damage(), 3)
	require.Equal(t, logmgr.RepairReport{Dir: "/log", Resources: []string{}, BlocksRepaired: 3}, r.repair(logmgr.RepairOptions{}))
	r.open()
	r.requireDual()
}

func TestACopyThatWasGivenUpForLostCannotComeBack(t *testing.T) {
	r := newRig(t, dual)
	r.inject(crashfs.Write, "/mirror", crashfs.Fault{Err: crashfs.ErrIO, Lost: true})
	r.write(3, 100)
	r.close()
	r.disk.SetHook(nil)
	require.NoError(t, errors.Join(r.disk.Copy("/log", "/away"), r.disk.RemoveAll("/log")))
	r.repair(logmgr.RepairOptions{MirrorDir: "/mirror"})
	r.open()
	r.write(1, 200)
	r.close()
	require.NoError(t, r.disk.Copy("/away", "/log"))
	mirror, err := r.disk.ReadFile("/mirror/active.001")
	require.NoError(t, err)

	r.acked = r.acked[:3] // it goes on alone, as it was doing, and leaves the other history be
	r.open()
	r.requireAcked()
	_, err = r.Repair(t.Context())
	require.ErrorContains(t, err, "/mirror is the mirror of")
	after, err := r.disk.ReadFile("/mirror/active.001")
	require.NoError(t, err)
	require.Equal(t, mirror, after)
}

func TestCloseDuringARepairGivesUpBothDirectories(t *testing.T) {
	for range 50 {
		r := newRig(t, dual)
		r.inject(crashfs.Write, "/mirror", ioError)
		r.write(20, 100)
		r.disk.SetHook(nil)
		var wg sync.WaitGroup
		log := r.Log
		wg.Go(func() { _, _ = log.Repair(t.Context()) })
		runtime.Gosched()
		r.close()
		wg.Wait()
		require.Zero(t, r.disk.Stats().OpenFiles)
		r.open()
		r.requireAcked()
	}
}

func TestAShortageOfDescriptorsRetiresNothing(t *testing.T) {
	r := newRig(t, dual)
	r.write(1, 100)
	until := time.Now().Add(50 * time.Millisecond)
	r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if (op.Kind == crashfs.Open || op.Kind == crashfs.ReadDir) && time.Now().Before(until) {
			return crashfs.Fault{Err: syscall.EMFILE}
		}
		return crashfs.Fault{}
	})
	require.NoError(t, r.Checkpoint(t.Context()))
	r.releaseAll()
	r.write(40, 100)
	r.requireDual()
	require.NotContains(t, r.messages.String(), "RLOG")
}

func TestAPrimaryThatMissedTheEndOfCreationIsNotTakenForNoLog(t *testing.T) {
	r := &rig{t: t, disk: crashfs.New(1), dir: "/log", opts: logmgr.Options{MirrorDir: "/mirror", DataSetSize: dataSet}}
	defer r.abandon()
	var writes atomic.Int32
	r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind != crashfs.Write || !strings.HasPrefix(op.Path, "/log/") || writes.Add(1) <= 2 {
			return crashfs.Fault{}
		}
		if writes.Load() <= 4 {
			return crashfs.Fault{Lost: true}
		}
		return crashfs.Fault{Lost: true, Err: crashfs.ErrIO}
	})
	r.open()
	r.write(2, 10)
	r.disk.PowerCut()
	r.disk.SetHook(nil)
	r.opts = logmgr.Options{}
	r.open()
	r.requireAcked()
}

func TestAStrayMendThatDestroysAnUnfinishedWriteOnlyShortensTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, dual)
		r.write(2, 100)
		synctest.Wait()
		r.inject(crashfs.Write, "/log/active", crashfs.Fault{Lost: true})
		unfinished, err := r.Write(t.Context(), []byte("only the mirror got this"))
		require.NoError(t, err)
		r.disk.PowerCut()

		// The search for the end reads it first, and finds it sound. It is gone when mending comes to it.
		var reads atomic.Int32
		r.disk.SetHook(func(op crashfs.Op) (_ crashfs.Fault) {
			covers := op.Offset <= int64(unfinished) && int64(unfinished) < op.Offset+op.Bytes
			if op.Kind == crashfs.Read && op.Path == "/mirror/active.001" && covers && reads.Add(1) == 2 {
				r.flip("/mirror", unfinished)
			}
			return
		})
		r.open()
		r.requireAcked()
	})
}
