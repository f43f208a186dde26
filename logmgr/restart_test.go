package logmgr_test

import (
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

func requireDamage(t *testing.T, err error, file string, at rba.RBA) {
	t.Helper()
	require.ErrorIs(t, err, logmgr.ErrCorrupt)
	d, ok := errors.AsType[*logmgr.DamageError](err)
	require.True(t, ok)
	require.Equal(t, file, d.File)
	require.True(t, d.Range.Contains(at), "%v does not hold %v", d.Range, at)
}

// crashed returns a rig whose power was cut after five commits, of which nothing but the later ones vouches for.
func crashed(t *testing.T, configure func(*logmgr.Options)) (r *rig) {
	t.Helper()
	r = newRig(t, configure)
	r.write(5, 100)
	r.disk.PowerCut()
	return r
}

func TestFindingTheEnd(t *testing.T) {
	for label, scenario := range map[string]func(*testing.T){
		"R1 sound in every copy": func(t *testing.T) {
			r := crashed(t, dual)
			r.open()
			r.requireAcked()
			require.Zero(t, r.Stats().BlocksRepaired)
		},
		"R2 sound in one copy": func(t *testing.T) {
			r := crashed(t, dual)
			r.flip("/log", r.acked[1].RBA)
			r.flip("/mirror", r.acked[2].RBA)
			r.flip("/log", r.acked[4].RBA)
			r.open()
			require.EqualValues(t, 3, r.Stats().BlocksRepaired)
			require.Empty(t, r.damage())
			r.requireAcked()
		},
		"R3 sound in no copy, not proven durable": func(t *testing.T) {
			r := crashed(t, single)
			r.flip("/log", r.acked[4].RBA)
			r.acked = r.acked[:4]
			r.open()
			r.requireAcked()
		},
		"R4 sound in no copy, proven durable": func(t *testing.T) {
			r := crashed(t, dual)
			r.flip("/log", r.acked[3].RBA)
			r.flip("/mirror", r.acked[3].RBA)
			requireDamage(t, r.tryOpen(), "/log/active.001", r.acked[3].RBA)
		},
		"R5 readable in no copy": func(t *testing.T) {
			r := crashed(t, single)
			r.inject(crashfs.Read, "active", crashfs.Fault{Err: crashfs.ErrIO})
			require.ErrorContains(t, r.tryOpen(), crashfs.ErrIO.Error())
			r.disk.SetHook(nil)
			r.open()
			r.requireAcked()
		},
	} {
		t.Run(label, func(t *testing.T) { synctest.Test(t, scenario) })
	}
}

func TestAnIdleLogVouchesForItsLastCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for range 3 {
			r.write(1, 100)
			time.Sleep(time.Second)
		}
		r.disk.PowerCut()
		r.flip("/log", r.acked[2].RBA)
		requireDamage(t, r.tryOpen(), "/log/active.001", r.acked[2].RBA)
	})
}

func TestAZeroedMegabyteIsNotTheEndAndItsLossCanBeAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(o *logmgr.Options) { o.DataSetSize = 4 << 20 })
		r.write(40, 60<<10)
		r.disk.PowerCut()
		require.NoError(t, r.disk.Overwrite("/log/active.001", dataSet, make([]byte, 1<<20)))
		err := r.tryOpen()
		requireDamage(t, err, "/log/active.001", dataSet)
		require.ErrorContains(t, err, "--accept-loss")

		var seen, damaged int
		for _, err := range r.inspect().All(t.Context(), 0) {
			if err != nil {
				damaged++
			} else {
				seen++
			}
		}
		require.Equal(t, 40-16, seen)
		require.Positive(t, damaged)

		require.NotEmpty(t, r.repair(logmgr.RepairOptions{AcceptLoss: true}).Lost)
		r.open()
		_, err = collect(r.Records(t.Context(), 0))
		require.ErrorIs(t, err, logmgr.ErrCorrupt)
		r.acked = r.acked[17:]
		require.NoError(t, r.Release(t.Context(), r.acked[0].RBA))
		r.requireAcked()
	})
}

// tear appends a batch, and leaves it as a crash might: with one block of it missing.
func (r *rig) tear(missingBlock int, batch ...[]byte) []rba.RBA {
	r.t.Helper()
	synctest.Wait()
	before := r.disk.Clone()
	ats, err := r.AppendBatch(r.t.Context(), nil, batch...)
	require.NoError(r.t, err)
	require.NoError(r.t, r.Force(r.t.Context(), ats[0]))
	r.disk.PowerCut()
	for _, name := range []string{"/log/bsds.1", "/log/bsds.2"} { // they would not have vouched for an unfinished write
		old, err := before.ReadFile(name)
		require.NoError(r.t, err)
		require.NoError(r.t, r.disk.Overwrite(name, 0, old))
	}
	r.flip("/log", ats[0]+rba.RBA(missingBlock*block))
	return ats
}

func TestAnUnfinishedRecordOrBatchStaysVoid(t *testing.T) {
	for _, batch := range [][][]byte{{noise(1, 4*block)}, {noise(1, 10), noise(2, block), noise(3, 10), noise(4, 3*block)}} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(o *logmgr.Options) { o.DataSetSize = 1 << 20 }) // so that a batch is one write
			var void []rba.RBA
			for range 4 {
				r.write(1, 10)
				void = append(void, r.tear(2, batch...)...)
				got, err := collect(r.inspect().Records(t.Context(), 0))
				require.NoError(t, err)
				requireSame(t, r.acked, got)
				r.open()
				r.requireAcked()
			}
			r.write(2, 3*block)
			r.open()
			r.requireAcked()
			for _, at := range void {
				_, err := r.Read(t.Context(), at)
				require.ErrorIs(t, err, logmgr.ErrNoRecord)
			}
		})
	}
}

func TestADeadBlockNeverShowsThroughALostWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.tear(0, noise(1, block-60), noise(2, block-60), noise(3, block-60))
		r.open()
		r.write(1, 10)
		r.inject(crashfs.Write, "active", crashfs.Fault{Lost: true})
		lost := r.write(1, 10)
		r.disk.SetHook(nil)
		r.write(2, 10)
		r.disk.PowerCut()
		requireDamage(t, r.tryOpen(), "/log/active.001", lost)

		r.repair(logmgr.RepairOptions{AcceptLoss: true}) // the dead block's epoch is now forgotten
		r.open()
		_, err := r.Read(t.Context(), lost)
		requireDamage(t, err, "/log/active.001", lost)
	})
}

func TestAMisplacedWriteIsCaught(t *testing.T) {
	r := newRig(t, dual)
	r.write(2, 10)
	r.inject(crashfs.Write, "/log/active", crashfs.Fault{Shift: -block})
	r.write(1, 10)
	r.disk.SetHook(nil)
	r.close()
	require.Len(t, r.damage(), 1)
	r.open()
	r.requireAcked()
	require.Empty(t, r.damage())
	require.Contains(t, r.messages.String(), "belongs at another RBA")
}

func TestABrokenDataSetIsReportedOrFilledFromTheMirror(t *testing.T) {
	const victim = "/log/active.002"
	for name, harm := range map[string]func(*crashfs.Disk) error{
		"shortened": func(d *crashfs.Disk) error { return d.Truncate(victim, 100) },
		"deleted":   func(d *crashfs.Disk) error { return d.RemoveAll(victim) },
		"swapped":   func(d *crashfs.Disk) error { return d.Copy("/log/active.001", victim) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.write(40, 10)
			r.close()
			require.NoError(t, harm(r.disk))
			err := r.tryOpen()
			if err == nil {
				_, err = collect(r.Records(t.Context(), 0))
			}
			requireDamage(t, err, victim, dataSet)

			r = newRig(t, dual)
			r.write(40, 10)
			r.close()
			require.NoError(t, harm(r.disk))
			r.open()
			r.requireAcked()
			require.Empty(t, r.damage())
		})
	}
}

func TestOneFailedReadDuringOpenCutsNothingOff(t *testing.T) {
	for _, configure := range []func(*logmgr.Options){single, dual} {
		for n := int32(1); n < 16; n++ {
			r := crashed(t, configure)
			var reads atomic.Int32
			r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
				if (op.Kind == crashfs.Read || op.Kind == crashfs.ReadDir) && reads.Add(1) == n {
					return crashfs.Fault{Err: crashfs.ErrIO}
				}
				return crashfs.Fault{}
			})
			_ = r.tryOpen()
			r.disk.SetHook(nil)
			r.open()
			r.requireAcked()
		}
	}
}

func TestAFailedWriteIsNeverRetriedAndEndsTheLog(t *testing.T) {
	r := newRig(t)
	at := r.write(1, 10)
	r.inject(crashfs.Write, "active", crashfs.Fault{Err: crashfs.ErrIO, Lost: true})
	_, err := r.Write(t.Context(), nil)
	require.ErrorIs(t, err, logmgr.ErrUnknownOutcome)
	require.ErrorIs(t, err, crashfs.ErrIO)
	r.disk.SetHook(nil)
	for name, err := range r.everyCall(at) {
		require.ErrorIs(t, err, logmgr.ErrFailed, name)
	}
	require.ErrorIs(t, r.Close(), logmgr.ErrFailed)
	r.open()
	r.requireAcked()
}

func TestWhatRestartShowsSurvivesAPowerCut(t *testing.T) {
	for range 20 {
		r := newRig(t)
		r.inject(crashfs.Write, "active", crashfs.Fault{IgnoreSync: true}) // as if killed before each sync
		r.write(5, 2*block)
		r.disk.Kill()
		r.disk.SetHook(nil)
		r.open()
		r.disk.PowerCut()
		r.open()
		r.requireAcked()
	}
}

func TestAPowerCutDuringCreationLeavesNoLogOrAnEmptyOne(t *testing.T) {
	opts := logmgr.Options{MirrorDir: "/b/mirror", DataSets: 2, DataSetSize: dataSet}
	open := func(fsys vfs.FS) error {
		opts.FS = fsys
		log, err := logmgr.Open("/a/log", opts)
		if err != nil {
			return err
		}
		if log.Stats().Copies != 2 || log.Bounds().End != 0 {
			err = errors.New("not a sound, empty log")
		}
		return errors.Join(err, log.Close())
	}
	try := func(fsys vfs.FS) { _ = open(fsys) }
	for first, disk := range crashfs.New(1).EveryStep(try) {
		for second, disk := range disk.EveryStep(try) {
			require.NoError(t, open(disk.FS()), "cuts at steps %d and %d", first, second)
		}
	}
}

func TestCreationOnAFullDiskLeavesNothing(t *testing.T) {
	disk := crashfs.New(1)
	disk.SetCapacity(100 << 20)
	_, err := logmgr.Open("/log", logmgr.Options{FS: disk.FS()})
	require.True(t, vfs.IsFull(err), err)
	require.Zero(t, disk.Stats().BytesUsed)
}

func TestEitherBootstrapSlotIsEnough(t *testing.T) {
	r := newRig(t)
	for _, slot := range []string{"/log/bsds.1", "/log/bsds.2", "/log/bsds.1"} {
		r.write(1, 10)
		r.releaseAll()
		r.write(2, 10)
		r.close()
		require.NoError(t, r.disk.Flip(slot, 30))
		require.Equal(t, slot, r.damage()[0].File)
		for step, disk := range r.disk.EveryStep(func(fsys vfs.FS) {
			if log, err := logmgr.Open("/log", logmgr.Options{FS: fsys}); err == nil {
				_ = log.Close()
			}
		}) {
			again := &rig{t: t, disk: disk, dir: "/log", acked: r.acked}
			require.NoError(t, again.tryOpen(), "cut at step %d", step)
			again.requireAcked()
			again.close()
		}
		r.open()
	}
	r.close()
	require.NoError(t, errors.Join(r.disk.RemoveAll("/log/bsds.1"), r.disk.Flip("/log/bsds.2", 30)))
	r.requireRefused(logmgr.ErrCorrupt, "no valid bootstrap data set")
}

func TestDeletionUnderARunningLogIsNoticed(t *testing.T) {
	for _, victim := range []string{"/log", "/log/active.001"} {
		for _, call := range []func(*rig) error{(*rig).Close, func(r *rig) error { return r.Checkpoint(t.Context()) }} {
			r := newRig(t)
			require.NoError(t, r.disk.RemoveAll(victim))
			require.ErrorIs(t, call(r), logmgr.ErrFailed)
		}
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.write(1, 10)
			require.NoError(t, r.disk.RemoveAll(victim))
			r.write(dataSet/block-1, 10)
			synctest.Wait()
			_, err := r.Write(t.Context(), nil)
			require.ErrorIs(t, err, logmgr.ErrFailed)
			require.Contains(t, r.messages.String(), "RLOG005A")
		})
	}
}

func TestInspectingChangesNothing(t *testing.T) {
	r := crashed(t, dual)
	r.flip("/log", r.acked[1].RBA)
	before := r.disk.Stats().Writes
	for _, r.dir = range []string{"/log", "/mirror"} {
		got, err := collect(r.inspect().Records(t.Context(), 0))
		require.NoError(t, err)
		requireSame(t, r.acked, got)
		found := r.damage()
		require.Len(t, found, 1)
		require.False(t, found[0].Lost)
		requireDamage(t, found[0], "/log/active.001", r.acked[1].RBA)
	}
	require.Equal(t, before, r.disk.Stats().Writes)
}

func TestADataSetReplacedUnderARunningLogIsNoticed(t *testing.T) {
	r := newRig(t)
	r.write(1, 10)
	require.NoError(t, errors.Join(r.disk.Copy("/log/active.001", "/twin"), r.disk.Copy("/twin", "/log/active.001")))
	require.ErrorIs(t, r.Close(), vfs.ErrReplaced)
}

func TestAVoidRecordNeitherPinsTheRingNorOvertakesAReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, failWhenFull)
		long := noise(1, 180<<10)
		r.tear(44, long)
		r.open()
		r.writeData(long)
		r.releaseAll()

		first := r.write(1, 10)
		r.tear(44, long)
		r.open()
		r.write(1, 10)
		var got []logmgr.Record
		for rec, err := range r.Records(t.Context(), 0) {
			require.NoError(t, err)
			got = append(got, rec)
			require.NoError(t, r.Release(t.Context(), first+1))
			_, err = r.Write(t.Context(), noise(2, dataSet))
			require.NoError(t, err)
		}
		requireSame(t, r.acked, got)
	})
}

func TestALostSlotWriteAndThenAPowerCutLoseNoUpdate(t *testing.T) {
	for range 30 {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.write(2, 10)
			r.inject(crashfs.Write, "bsds.2", crashfs.Fault{Lost: true})
			r.releaseAll()
			r.inject(crashfs.Write, "bsds", ioError) // torn
			require.Error(t, r.Checkpoint(t.Context()))
			r.disk.SetHook(nil)
			r.open()
			r.requireAcked()
		})
	}
}

func TestInspectorsSeeAPrefixAndNoDamageBesideAWriter(t *testing.T) {
	dir := t.TempDir()
	// With every archive kept, each inspection would give the writer time to make the next one longer.
	log, err := logmgr.Open(dir, logmgr.Options{MirrorDir: t.TempDir(), DataSetSize: dataSet, Archive: archive.Options{MaxArchives: 10}})
	require.NoError(t, err)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer log.Close()
	wg.Go(func() {
		for i := 0; ; i++ {
			at, err := log.Write(t.Context(), binary.AppendUvarint(nil, uint64(i)))
			if err != nil || log.Release(t.Context(), at-min(at, 2*dataSet)) != nil {
				return
			}
		}
	})
	for range 100 {
		in, err := logmgr.Inspect(dir, logmgr.InspectOptions{})
		require.NoError(t, err)
		got, err := collect(in.All(t.Context(), 0))
		require.True(t, err == nil || errors.Is(err, logmgr.ErrReleased), err)
		for i := 1; i < len(got); i++ {
			before, _ := binary.Uvarint(got[i-1].Data)
			require.Equal(t, binary.AppendUvarint(nil, before+1), got[i].Data)
		}
		for d, err := range in.Verify(t.Context()) {
			require.Fail(t, "false damage", "%v %v", d, err)
		}
		require.NoError(t, in.Close())
	}
}
