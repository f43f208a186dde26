package logmgr_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

func archiving(o archive.Options) func(*logmgr.Options) {
	return func(opts *logmgr.Options) { opts.Archive = o }
}

// inBubble runs a scenario on a rig that archives, with a clock of its own.
func inBubble(t *testing.T, o archive.Options, scenario func(*testing.T, *rig), more ...func(*logmgr.Options)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { scenario(t, newRig(t, append(more, archiving(o))...)) })
}

// fill writes so many data sets, and lets offload catch up.
func (r *rig) fill(dataSets int) {
	r.t.Helper()
	for range dataSets {
		r.write(4, dataSet/4-block/2)
		synctest.Wait()
	}
}

// archives returns the paths of the archives in a folder.
func (r *rig) archives(dir string) (paths []string) {
	names, _ := r.disk.FS().ReadDir(dir)
	for _, name := range names {
		if strings.HasSuffix(name, ".archive") {
			paths = append(paths, path.Join(dir, name))
		}
	}
	return paths
}

func TestReadsPassFromArchivesToTheRingWithNoSeam(t *testing.T) {
	inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
		var followed []logmgr.Record
		go func() { followed, _ = collect(r.Follow(t.Context(), 0)) }()
		r.fill(10)
		r.write(1, 9*dataSet) // larger than the ring
		r.write(30, 7000)
		synctest.Wait()
		r.disk.PowerCut()
		r.open()
		synctest.Wait()
		requireSame(t, r.acked, followed)
		r.requireAcked()
		got, err := collect(r.inspect().Records(t.Context(), 0))
		require.NoError(t, err)
		requireSame(t, r.acked, got)
		for _, want := range slices.Backward(got) {
			rec, err := r.Read(t.Context(), want.RBA)
			require.NoError(t, err)
			require.Equal(t, want, rec)
			at, err := r.FindLRSN(t.Context(), want.LRSN)
			require.NoError(t, err)
			require.Equal(t, want.RBA, at)
		}
		require.Empty(t, r.damage())
		require.Contains(t, r.messages.String(), "CSQJ003I")
		require.Positive(t, r.Stats().ArchiveReads)
	})
}

func TestAnArchiveIsTheDataSetInZstdAndOneReadExpandsOneFrame(t *testing.T) {
	inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
		text := []byte(strings.Repeat("all work and no play ", 1000))
		for range 100 { // compressible, and then not
			r.writeData(text)
		}
		for r.Bounds().End < 8<<20 {
			r.write(1, 20000)
		}
		synctest.Wait()
		want, err := r.disk.ReadFile("/log/active.001")
		require.NoError(t, err)
		stored, err := r.disk.ReadFile(r.archives("/log/archive")[0])
		require.NoError(t, err)
		require.Less(t, len(stored), len(want)*3/4)
		z, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		require.NoError(t, err)
		got, err := z.DecodeAll(stored, nil)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got))

		r.open()
		synctest.Wait()
		before := r.disk.Stats().BytesRead
		_, err = r.Read(t.Context(), r.acked[200].RBA)
		require.NoError(t, err)
		require.EqualValues(t, 0, r.Stats().ActiveReads)
		require.Less(t, r.disk.Stats().BytesRead-before, int64(300<<10))
	}, func(o *logmgr.Options) { o.DataSets, o.DataSetSize = 2, 8<<20 })
}

func TestAnOutageDelaysNoCommitUntilTheRingIsFull(t *testing.T) {
	inBubble(t, archive.Options{To: "/vault"}, func(t *testing.T, r *rig) {
		r.inject(crashfs.Create, "/vault", ioError)
		began := time.Now()
		r.fill(4)
		require.Zero(t, time.Since(began))
		_, err := r.Write(t.Context(), nil)
		require.ErrorIs(t, err, logmgr.ErrFull)
		require.ErrorContains(t, err, "4 of 4 data sets await offload: create /vault/")
		require.ErrorIs(t, r.Offload(t.Context()), crashfs.ErrIO)
		require.EqualValues(t, 4*dataSet, r.Stats().OffloadBacklog)

		time.Sleep(10 * time.Minute)
		require.Less(t, strings.Count(r.messages.String(), "CSQJ115E"), 35, "retries back off")
		r.disk.PowerCut()
		r.open()
		r.disk.SetHook(nil)
		time.Sleep(time.Minute)
		r.fill(6)
		r.requireAcked()
	}, failWhenFull)
}

// A quirky destination is a folder whose Put is intercepted.
type quirky struct {
	archive.Destination
	put func(ctx context.Context, store func() error) error
}

func (q quirky) Put(ctx context.Context, name string, content io.Reader) error {
	store := func() error { return q.Destination.Put(ctx, name, content) }
	if !strings.HasSuffix(name, ".archive") {
		return store()
	}
	return q.put(ctx, store)
}

func (r *rig) useQuirky(put func(context.Context, func() error) error) {
	require.NoError(r.t, vfs.MkdirAll(r.disk.FS(), "/bucket"))
	r.opts.Archive = archive.Options{To: "test://bucket", Open: func(context.Context, string) (archive.Destination, error) {
		return quirky{archive.Folder(r.disk.FS(), "/bucket"), put}, nil
	}}
	r.open()
}

func TestCloseDoesNotWaitForASlowDestination(t *testing.T) {
	inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
		r.useQuirky(func(context.Context, func() error) error {
			time.Sleep(time.Hour) // and deaf to its context
			return crashfs.ErrIO
		})
		r.fill(2)
		done := make(chan error)
		go func() {
			_, err := r.Write(t.Context(), make([]byte, 8*dataSet))
			done <- err
		}()
		synctest.Wait()
		began := time.Now()
		r.close()
		require.Less(t, time.Since(began), time.Second)
		require.ErrorIs(t, <-done, logmgr.ErrClosed)

		r.useQuirky(func(_ context.Context, store func() error) error { return store() })
		r.fill(6)
		r.requireAcked()
		time.Sleep(time.Hour)
	})
}

func TestALostReplyIsSuccessAndADifferentObjectIsNot(t *testing.T) {
	inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
		r.useQuirky(func(_ context.Context, store func() error) error {
			if err := store(); err != nil {
				return err
			}
			return errors.New("the reply was lost")
		})
		r.fill(1)
		time.Sleep(time.Second)
		require.Len(t, r.Map().Archives, 1)

		first := r.archives("/bucket")[0]
		second := strings.Replace(first, "0000000000000000-0000000000010000", "0000000000010000-0000000000020000", 1)
		require.NoError(t, r.disk.Copy(first, second))
		r.fill(1)
		require.ErrorContains(t, r.Offload(t.Context()), "holds something else")
		require.Len(t, r.Map().Archives, 1)
	})
}

func TestOffloadVerifiesWhatItStoredAndReadsTheSoundCopy(t *testing.T) {
	inBubble(t, archive.Options{To: "/vault"}, func(t *testing.T, r *rig) {
		var lost atomic.Bool
		r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
			return crashfs.Fault{Lost: op.Kind == crashfs.Write && strings.Contains(op.Path, ".archive") && !lost.Swap(true)}
		})
		r.flip("/log", r.write(1, 10))
		r.flip("/mirror", r.write(1, 10))
		r.fill(1)
		require.Empty(t, r.Map().Archives)
		time.Sleep(time.Second)
		r.fill(6)
		require.Empty(t, r.damage())
		r.requireAcked()
	}, dual)
}

func TestABrokenArchiveIsNamedAndItsTwinServes(t *testing.T) {
	for cause, harm := range map[string]func(d *crashfs.Disk, victim, other string) error{
		"missing":           func(d *crashfs.Disk, victim, _ string) error { return d.RemoveAll(victim) },
		"cut short":         func(d *crashfs.Disk, victim, _ string) error { return d.Truncate(victim, 5000) },
		"holds the archive": func(d *crashfs.Disk, victim, other string) error { return d.Copy(other, victim) },
		"checksum":          func(d *crashfs.Disk, victim, _ string) error { return d.Flip(victim, 5000) },
	} {
		for _, limit := range []int{1000, 2} {
			inBubble(t, archive.Options{To: "/one", Mirror: "/two", MaxArchives: limit}, func(t *testing.T, r *rig) {
				r.fill(10)
				one, two := r.archives("/one"), r.archives("/two")
				require.NoError(t, harm(r.disk, one[2], one[3]))
				r.open()
				r.requireAcked()
				found := r.damage()
				require.Len(t, found, 1)
				require.False(t, found[0].Lost)
				_, err := r.Repair(t.Context())
				require.NoError(t, err)
				require.Empty(t, r.damage())

				require.NoError(t, errors.Join(harm(r.disk, one[2], one[3]), harm(r.disk, two[2], two[3])))
				r.open()
				got, err := collect(r.Records(t.Context(), 0))
				requireSame(t, r.acked[:8], got)
				require.ErrorIs(t, err, logmgr.ErrCorrupt)
				require.ErrorContains(t, err, cause)
				require.ErrorContains(t, err, "RBA 0000000000020000-0000000000030000")
				require.ErrorContains(t, err, "/one/"+r.Map().ID+"-0000000000020000-")
				seen := 0
				for _, err := range r.inspect().All(t.Context(), 0) {
					if err == nil {
						seen++
					}
				}
				require.Equal(t, len(r.acked)-4, seen)
			})
		}
	}
}

func TestAnArchiveMendsTheRing(t *testing.T) {
	inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
		r.fill(2)
		r.flip("/log", r.acked[1].RBA)
		r.open()
		r.requireAcked()
		require.Empty(t, r.damage())
	})
}

func TestArchivesExpireByHoldsSizeAndAge(t *testing.T) {
	inBubble(t, archive.Options{HistoryBytes: 2 * dataSet, KeepFor: time.Hour}, func(t *testing.T, r *rig) {
		kept := func() int {
			synctest.Wait()
			require.Len(t, r.Map().Archives, len(r.archives("/log/archive")))
			return len(r.Map().Archives)
		}
		r.fill(6)
		time.Sleep(2 * time.Hour)
		require.NoError(t, r.Hold(t.Context(), "audit", r.acked[4].RBA))
		r.fill(6)
		r.releaseAll()
		require.Equal(t, 12, kept(), "eleven held, and one of history")
		require.NoError(t, r.DropHold(t.Context(), "audit"))
		require.Equal(t, 8, kept(), "six young, and two of history")
		time.Sleep(time.Hour + time.Second)
		require.Equal(t, 2, kept())
		require.Empty(t, r.damage())
	})
}

func TestTheLimitNeverCostsANeededArchive(t *testing.T) {
	inBubble(t, archive.Options{MaxArchives: 3}, func(t *testing.T, r *rig) {
		r.fill(12)
		require.Len(t, r.Map().Archives, 3)
		require.Equal(t, 9, strings.Count(r.messages.String(), "RLOG007W"))
		r.open()
		r.requireAcked()

		r.acked = r.acked[20:]
		require.NoError(t, r.Release(t.Context(), r.acked[0].RBA))
		synctest.Wait()
		require.Len(t, r.archives("/log/archive"), 7)
		r.requireAcked()
		r.releaseAll()
		require.NoError(t, r.SetMaxArchives(t.Context(), 2))
		synctest.Wait()
		require.Len(t, r.archives("/log/archive"), 2)
	})
}

func TestOnAFullDiskHistoryAndThenArchivingGiveWay(t *testing.T) {
	inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
		r.fill(3)
		r.releaseAll()
		r.disk.SetCapacity(r.disk.Stats().BytesUsed)
		r.fill(3 + 4) // three in place of the history, and then the ring
		_, err := r.Write(t.Context(), nil)
		require.ErrorIs(t, err, logmgr.ErrFull)
		require.True(t, vfs.IsFull(err))

		for i := range 100 {
			r.disk.KillAt(1 + i%30)
			_ = r.tryOpen()
			synctest.Wait()
			r.disk.Kill()
		}
		r.open()
		r.requireAcked()
		r.disk.SetCapacity(0)
		for range 5 {
			r.releaseAll()
			synctest.Wait()
			r.fill(2)
			r.requireAcked()
		}
		require.Contains(t, r.messages.String(), "RLOG008W")
		require.Empty(t, r.archives("/log/archive"))
		require.Empty(t, r.damage())
	}, failWhenFull)
}

func TestOffloadNowAndEverySoOften(t *testing.T) {
	inBubble(t, archive.Options{Every: time.Minute}, func(t *testing.T, r *rig) {
		for i := 1; i <= 10; i++ {
			r.write(2, 100)
			if i%2 == 0 {
				require.NoError(t, r.Offload(t.Context()))
				require.NoError(t, r.Offload(t.Context()))
			} else {
				time.Sleep(59 * time.Second)
				require.Len(t, r.Map().Archives, i-1)
				time.Sleep(time.Hour)
			}
			require.Len(t, r.Map().Archives, i)
			require.Equal(t, r.Bounds().End, r.Map().Archived)
		}
		r.fill(5)
		r.disk.PowerCut()
		r.open()
		r.requireAcked()
		require.Empty(t, r.damage())
	})
}

func TestADataSetAddedOnlineEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, dual)
		r.fill(4)
		go func() { _ = r.AddDataSet(t.Context()) }()
		r.fill(1)
		r.opts.DataSets = 7
		r.open()
		r.fill(2)
		require.Len(t, r.Map().DataSets, 7)
		r.requireDual()
	})
}

func TestASuspendedLogChangesNoFile(t *testing.T) {
	r := newRig(t, archiving(archive.Options{}))
	r.write(40, 7000)
	at, err := r.Append(t.Context(), []byte("last"))
	require.NoError(t, err)
	r.acked = append(r.acked, logmgr.Record{RBA: at, Data: []byte("last")})
	require.NoError(t, r.Suspend(t.Context()))
	before, snapshot := r.disk.Stats().BytesWritten, &rig{t: t, disk: r.disk.Clone(), dir: "/log", acked: r.acked}

	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = r.Write(brief, nil)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorIs(t, r.Release(brief, at), context.DeadlineExceeded)
	r.requireAcked()
	require.Equal(t, before, r.disk.Stats().BytesWritten)

	snapshot.open()
	snapshot.requireAcked()
	snapshot.close()
	time.AfterFunc(20*time.Millisecond, r.Resume)
	r.write(40, 7000)
	r.requireAcked()
}

func TestADualLogKeepsItsArchivesOnBothDisks(t *testing.T) {
	for dir := range otherCopy {
		inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
			r.fill(6)
			r.inject(crashfs.Write, dir+"/archive", ioError)
			r.fill(6)
			require.Equal(t, 1, r.Stats().Copies)
			r.disk.SetHook(nil)
			time.Sleep(time.Minute)
			r.requireDual()

			r.close()
			r.dir = otherCopy[dir]
			require.NoError(t, r.disk.RemoveAll(r.dir))
			r.dir = dir
			r.repair(logmgr.RepairOptions{})
			r.dir = "/log"
			r.open()
			r.fill(2)
			r.requireDual()
			require.Len(t, r.archives("/mirror/archive"), 14)
		}, dual)
	}
}

func TestACopyOfALogOnlyReadsTheOriginalsArchives(t *testing.T) {
	inBubble(t, archive.Options{To: "/vault", HistoryBytes: -1}, func(t *testing.T, r *rig) {
		r.fill(8)
		r.close()
		require.NoError(t, errors.Join(r.disk.Copy("/log", "/copy"), r.disk.Copy("/log", "/moved")))
		c := &rig{t: t, disk: r.disk, dir: "/copy", acked: slices.Clone(r.acked)}
		defer c.abandon()
		c.requireRefused(logmgr.ErrNeedsRepair, "copy of the log in /log")

		// With the first gone, both look moved. The destination knows which came first.
		require.NoError(t, r.disk.RemoveAll("/log"))
		r.dir = "/moved"
		r.open()
		require.ErrorContains(t, c.tryOpen(), "copy of the log in /moved")

		c.repair(logmgr.RepairOptions{})
		c.open()
		c.fill(6)
		c.requireAcked()
		c.releaseAll()
		synctest.Wait()
		require.Len(t, r.archives("/vault"), 8)
		require.Empty(t, r.archives("/copy/archive"))
		r.requireAcked()
	})
}

var lazily = archive.Options{Lazy: true, HistoryBytes: -1}

func TestALazyLogArchivesOnlyWhatTheRingCannotHold(t *testing.T) {
	inBubble(t, lazily, func(t *testing.T, r *rig) {
		for range 20 {
			r.fill(1)
			require.Zero(t, r.Health().Backlog)
			r.releaseAll()
		}
		require.Zero(t, r.Stats().Archives)

		r.fill(10)
		require.InDelta(t, 8, len(r.archives("/log/archive")), 1)
		r.open()
		r.requireAcked()
		require.NoError(t, r.Offload(t.Context()))
		require.GreaterOrEqual(t, r.Map().Archived, r.Bounds().End)
		r.releaseAll()
		synctest.Wait()
		require.Empty(t, r.archives("/log/archive"))
	}, ringOf(6, dataSet))
}

func TestALazyLogMakesRoomForARecordOfAnySize(t *testing.T) {
	for dataSets := 2; dataSets <= 7; dataSets++ {
		inBubble(t, lazily, func(_ *testing.T, r *rig) {
			for halves := 1; halves <= 2*dataSets+2; halves++ {
				r.fill(dataSets)
				r.write(1, halves*dataSet/2)
			}
			r.requireAcked()
		}, ringOf(dataSets, dataSet))
	}
}

func TestALazyLogDeletesAnArchiveThatItNeverCatalogued(t *testing.T) {
	inBubble(t, lazily, func(t *testing.T, r *rig) {
		r.inject(crashfs.Read, ".archive", crashfs.Fault{Err: crashfs.ErrIO})
		r.fill(1)
		require.Error(t, r.Offload(t.Context()))
		require.NotEmpty(t, r.archives("/log/archive"))
		r.close()
		r.disk.SetHook(nil)
		r.open()
		for range 4 {
			r.releaseAll()
			r.fill(1)
		}
		require.Empty(t, r.archives("/log/archive"))
	}, ringOf(6, dataSet))
}

func TestALazyLogWarnsOnlyWhenItShould(t *testing.T) {
	for dataSets := 3; dataSets <= 7; dataSets++ {
		inBubble(t, lazily, func(t *testing.T, r *rig) {
			for range 3 * dataSets {
				r.fill(1)
				r.releaseAll()
			}
			require.NotContains(t, r.messages.String(), "WARN", "%d data sets", dataSets)

			r.inject(crashfs.Create, ".part", crashfs.Fault{Err: crashfs.ErrIO})
			r.fill(dataSets - 2)
			r.write(1, dataSet/2)
			r.fill(1)
			require.NotEmpty(t, r.Health().OffloadFailure)
			require.GreaterOrEqual(t, r.Health().Backlog, dataSets-1)
		}, ringOf(dataSets, dataSet))
	}
}

func TestArchivesThatAreWantedForThemselvesAreNeverLazy(t *testing.T) {
	for _, o := range []archive.Options{
		{}, {HistoryBytes: -1, To: "/vault"}, {HistoryBytes: -1, Mirror: "/vault"}, {HistoryBytes: -1, KeepFor: time.Hour}, {HistoryBytes: -1, Every: time.Hour},
	} {
		o.Lazy = true
		inBubble(t, o, func(t *testing.T, r *rig) {
			r.write(1, dataSet)
			synctest.Wait()
			require.EqualValues(t, 1, r.Stats().Archives, "%+v", o)
		}, ringOf(6, dataSet))
	}
}

func TestArchivingCanBeTurnedOffOnAndElsewhere(t *testing.T) {
	inBubble(t, archive.Options{HistoryBytes: -1}, func(t *testing.T, r *rig) {
		r.fill(6)
		r.opts.Archive = archive.Options{To: "/vault"}
		r.open()
		r.fill(6)
		r.opts.Archive = archive.Options{Off: true}
		r.open()
		r.fill(3)
		r.requireAcked()
		for range 8 {
			r.releaseAll()
			r.fill(1)
		}
		require.Empty(t, slices.Concat(r.archives("/vault"), r.archives("/log/archive")))

		r.opts.Archive = archive.Options{}
		r.open()
		require.False(t, r.Map().Archiving)
		r.opts.Archive = archive.Options{On: true}
		r.open()
		r.fill(8)
		r.requireAcked()
		require.Empty(t, r.damage())

		r.opts.Archive = archive.Options{To: "s3://key:secret@bucket"}
		r.requireRefused(nil, "Archive.Open")
		require.NotContains(t, r.tryOpen().Error(), "secret")
		_, err := r.disk.FS().Resolve("/s3:")
		require.ErrorIs(t, err, fs.ErrNotExist)
	})
}

func TestAnOvertakenReaderGoesOnFromTheArchive(t *testing.T) {
	inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
		r.write(40, 3000)
		want, in := slices.Clone(r.acked), r.inspect()
		var got []rba.RBA
		for rec, err := range in.Records(t.Context(), 0) {
			require.NoError(t, err)
			if got = append(got, rec.RBA); len(got) == 2 {
				r.fill(10)
			}
		}
		require.Equal(t, rbas(want), got)
	})
}

func TestOffloadEverySoOftenDoesNotWaitForARecordThatWaitsForIt(t *testing.T) {
	inBubble(t, archive.Options{}, func(_ *testing.T, r *rig) {
		r.useQuirky(func(_ context.Context, store func() error) error {
			time.Sleep(time.Second)
			return store()
		})
		r.opts.Archive.Every = time.Second
		r.open()
		r.write(3, 20*dataSet)
		r.requireAcked()
		time.Sleep(time.Minute)
	})
}

func TestADeadFormerDestinationHoldsUpNothing(t *testing.T) {
	inBubble(t, archive.Options{To: "/a", Mirror: "/b", HistoryBytes: -1}, func(t *testing.T, r *rig) {
		r.fill(6)
		r.opts.Archive = archive.Options{To: "/c", Mirror: "none"}
		r.inject(crashfs.ReadDir, "/b", ioError)
		r.open()
		began := time.Now()
		for range 20 {
			r.fill(1)
			r.releaseAll()
		}
		require.Zero(t, time.Since(began))
		time.Sleep(time.Minute)
		require.Empty(t, slices.Concat(r.archives("/a"), r.archives("/c")))
		require.Contains(t, r.messages.String(), "RLOG010W")
		require.NotContains(t, r.messages.String(), "CSQJ115E")
	})
}

func TestADataSetThatCannotBeOpenedIsArchivedLaterAndNotBlank(t *testing.T) {
	inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
		r.disk.SetHook(func(op crashfs.Op) (fault crashfs.Fault) {
			if op.Kind == crashfs.Open && op.Mode == vfs.Direct && strings.HasSuffix(op.Path, "active.001") {
				fault = ioError
			}
			return fault
		})
		r.fill(2)
		r.releaseAll() // so that it is only history
		require.Error(t, r.Offload(t.Context()))
		r.disk.SetHook(nil)
		require.NoError(t, r.Offload(t.Context()))
		require.Empty(t, r.damage())
	})
}

func TestALogRestoredFromASnapshotNeverMixesTwoHistories(t *testing.T) {
	inBubble(t, archive.Options{To: "/vault", MaxArchives: 1}, func(t *testing.T, r *rig) {
		r.close()
		require.NoError(t, r.disk.Copy("/log", "/snapshot"))
		r.open()
		r.write(1, 10)
		require.NoError(t, r.Offload(t.Context()))
		r.close()
		require.NoError(t, r.disk.Copy("/snapshot", "/log"))
		r.acked = nil
		r.open()
		r.fill(1)
		require.ErrorContains(t, r.Offload(t.Context()), "repair --fork")
		r.close()
		r.repair(logmgr.RepairOptions{Fork: true})
		r.opts.Archive = archive.Options{}
		r.open()
		r.fill(8)
		r.requireAcked()
	})
}

func TestAnUnmountedDestinationExpiresNothingThatIsHeldByAge(t *testing.T) {
	inBubble(t, archive.Options{To: "/vault", MaxArchives: 2, KeepFor: time.Hour}, func(t *testing.T, r *rig) {
		r.fill(8)
		r.releaseAll()
		r.close()
		require.NoError(t, errors.Join(r.disk.Copy("/vault", "/away"), r.disk.RemoveAll("/vault"), r.disk.FS().Mkdir("/vault")))
		r.open()
		synctest.Wait()
		require.Zero(t, r.Map().Oldest)
	})
}
