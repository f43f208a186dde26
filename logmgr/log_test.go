package logmgr_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs/crashfs"
)

func TestAnyPayloadRoundTrips(t *testing.T) {
	r := newRig(t, func(o *logmgr.Options) { o.DataSets = 40 })
	r.write(1, 100)
	aBlock, err := r.disk.ReadFile("/log/active.001")
	require.NoError(t, err)
	for _, data := range [][]byte{nil, {}, make([]byte, 3*block), aBlock[:block], aBlock[:2*block], noise(1, 5*dataSet)} {
		r.writeData(data)
	}
	for size := block - 80; size < block; size++ { // every way to meet the end of a block
		r.writeData(noise(size, size))
	}
	r.disk.PowerCut()
	r.open()
	r.requireAcked()
	for _, want := range r.acked {
		got, err := r.Read(t.Context(), want.RBA)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want.Data, got.Data))
		require.Equal(t, logmgr.TypePlain, got.Type)
		require.Equal(t, logmgr.RMApplication, got.RM)
	}
}

func TestTheLargestRecordOnARealDiskWithDefaults(t *testing.T) {
	dir, data := filepath.Join(t.TempDir(), "new", "log"), noise(1, logmgr.RecordBytesMax+1)
	log, err := logmgr.Open(dir, logmgr.Options{})
	require.NoError(t, err)
	_, err = log.Write(t.Context(), data)
	require.ErrorIs(t, err, logmgr.ErrTooLarge)
	require.Zero(t, log.Bounds().End)
	at, err := log.Write(t.Context(), data[1:])
	require.NoError(t, err)
	require.NoError(t, log.Close())

	log, err = logmgr.Open(dir, logmgr.Options{})
	require.NoError(t, err)
	defer log.Close()
	rec, err := log.Read(t.Context(), at)
	require.NoError(t, err)
	require.True(t, bytes.Equal(data[1:], rec.Data))
}

func TestReadForcesAndRecordsShowsOnlyWhatIsDurable(t *testing.T) {
	r := newRig(t)
	r.write(2, 10)
	at, err := r.Append(t.Context(), []byte("buffered"))
	require.NoError(t, err)
	r.requireAcked()
	require.LessOrEqual(t, r.Bounds().Durable, at)

	rec, err := r.Read(t.Context(), at)
	require.NoError(t, err)
	r.acked = append(r.acked, rec)
	r.disk.PowerCut()
	r.open()
	r.requireAcked()
}

func TestAnRBAThatIsNoRecordIsRefused(t *testing.T) {
	r := newRig(t)
	at := r.write(1, 3*block)
	r.write(1, 10)
	for _, bad := range []rba.RBA{0, at - 1, at + 1, at + block, r.Bounds().End, 1 << 40, 1<<64 - 1} {
		_, err := r.Read(t.Context(), bad)
		require.ErrorIs(t, err, logmgr.ErrNoRecord, bad)
	}
	require.ErrorIs(t, r.Force(t.Context(), 1<<64-1), logmgr.ErrNoRecord)
	require.ErrorIs(t, r.Release(t.Context(), r.Bounds().End+1), logmgr.ErrNoRecord)
	for _, from := range []rba.RBA{r.Bounds().End, 1<<64 - 1} {
		got, err := collect(r.Records(t.Context(), from))
		require.NoError(t, err)
		require.Empty(t, got)
	}
	got, err := collect(r.Records(t.Context(), at+1))
	require.NoError(t, err)
	requireSame(t, r.acked[1:], got)
}

func TestConcurrentCommitsShareWritesAndKeepTheirOrder(t *testing.T) {
	const writers, each = 32, 100
	log, err := logmgr.Open(t.TempDir(), logmgr.Options{MirrorDir: t.TempDir(), DataSetSize: 4 << 20})
	require.NoError(t, err)
	defer log.Close()
	var wg sync.WaitGroup
	for w := range writers {
		wg.Go(func() {
			for i := range each {
				_, err := log.Write(t.Context(), []byte{byte(w), byte(i)})
				assert.NoError(t, err)
			}
		})
	}
	wg.Wait()
	var next [writers]byte
	var last logmgr.Record
	for rec, err := range log.Scan(t.Context(), 0) {
		require.NoError(t, err)
		require.Equal(t, next[rec.Data[0]], rec.Data[1])
		require.Greater(t, rec.LRSN, last.LRSN)
		next[rec.Data[0]]++
		last = rec
	}
	require.Equal(t, bytes.Repeat([]byte{each}, writers), next[:])
	stats := log.Stats()
	require.EqualValues(t, writers*each, stats.Appends)
	require.LessOrEqual(t, stats.Writes, stats.Forces)
}

func TestCommitsThatArriveDuringAWriteShareTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		resume := r.hang()
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() {
				_, err := r.Write(t.Context(), []byte("x"))
				assert.NoError(t, err)
			})
			synctest.Wait()
		}
		resume(nil)
		wg.Wait()
		require.EqualValues(t, 2, r.Stats().Writes)
	})
}

// A group is split only if its committers take real time to run, so this cannot be on a fake clock.
func TestTheLastCommittersOfABurstFindALeader(t *testing.T) {
	r := newRig(t, func(o *logmgr.Options) { o.DataSetSize = 4 << 20 })
	for range 30 {
		done := make(chan error)
		for range 300 {
			go func() {
				var err error
				for i := 0; i < 4 && err == nil; i++ {
					_, err = r.Write(context.Background(), nil) // or the watchdog might rescue it
				}
				done <- err
			}()
		}
		for range 300 {
			require.NoError(t, <-done)
		}
		r.releaseAll()
	}
}

// hang makes writes to data sets wait until resume gives them their outcome.
func (r *rig) hang() (resume func(error)) {
	var outcome error
	gate := make(chan struct{})
	r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind != crashfs.Write || filepath.Base(op.Path)[0] != 'a' {
			return crashfs.Fault{}
		}
		<-gate
		return crashfs.Fault{Err: outcome}
	})
	return func(err error) {
		outcome = err
		close(gate)
	}
}

func TestEveryWaiterReturnsWhenFailureCancellationAndCloseRace(t *testing.T) {
	for _, outcome := range []error{nil, crashfs.ErrIO} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			resume := r.hang()
			impatient, cancel := context.WithCancel(t.Context())
			results := make([]error, 30) // enough to fill the buffer, and then the ring
			var wg sync.WaitGroup
			for i := range results {
				ctx := t.Context()
				if i%3 == 1 {
					ctx = impatient
				}
				wg.Go(func() { _, results[i] = r.Write(ctx, noise(i, 5*block)) })
				synctest.Wait()
			}
			cancel()
			time.Sleep(time.Second)
			wg.Go(func() { assert.ErrorIs(t, r.Close(), outcome) })
			synctest.Wait()
			resume(outcome)
			wg.Wait()

			require.ErrorIs(t, results[1], logmgr.ErrUnknownOutcome)
			require.NotErrorIs(t, results[1], context.Canceled)
			require.ErrorIs(t, results[28], context.Canceled)
			r.disk.SetHook(nil)
			r.open()
			got, err := collect(r.Records(t.Context(), 0))
			require.NoError(t, err)
			for i, err := range results {
				there := false
				for _, rec := range got {
					there = there || bytes.Equal(rec.Data, noise(i, 5*block))
				}
				if !errors.Is(err, logmgr.ErrUnknownOutcome) {
					require.Equal(t, err == nil, there, "write %d: %v", i, err)
				}
			}
		})
	}
}

func TestAClosedLogRefusesEveryCall(t *testing.T) {
	r := newRig(t)
	at := r.write(1, 10)
	r.close()
	for name, err := range r.everyCall(at) {
		require.ErrorIs(t, err, logmgr.ErrClosed, name)
	}
	require.ErrorIs(t, r.Close(), logmgr.ErrClosed)
	require.Zero(t, r.disk.Stats().OpenFiles)
}

func (r *rig) everyCall(at rba.RBA) map[string]error {
	ctx, errs := r.t.Context(), map[string]error{}
	_, errs["Append"] = r.Append(ctx, nil)
	_, errs["AppendBatch"] = r.AppendBatch(ctx, nil, nil, nil)
	_, errs["Write"] = r.Write(ctx, nil)
	_, errs["Read"] = r.Read(ctx, at)
	_, errs["Records"] = collect(r.Records(ctx, 0))
	_, errs["Follow"] = collect(r.Follow(ctx, 0))
	_, errs["FindLRSN"] = r.FindLRSN(ctx, 0)
	_, errs["Repair"] = r.Repair(ctx)
	errs["Force"], errs["Release"], errs["Checkpoint"] = r.Force(ctx, at), r.Release(ctx, at), r.Checkpoint(ctx)
	errs["Hold"], errs["DropHold"] = r.Hold(ctx, "h", at), r.DropHold(ctx, "h")
	return errs
}

func TestFollowWaitsForWhatBecomesDurable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.write(1, 10)
		var got []logmgr.Record
		var end error
		go func() { got, end = collect(r.Follow(t.Context(), 0)) }()
		r.write(3, 2*block)
		synctest.Wait()
		r.write(1, 5*dataSet/2) // longer than the buffer
		synctest.Wait()
		r.close()
		synctest.Wait()
		require.ErrorIs(t, end, logmgr.ErrClosed)
		requireSame(t, r.acked, got)
	})
}

func TestFindLRSNFindsEachRecordAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		began := time.Now()
		for i := range 60 {
			time.Sleep(time.Millisecond)
			_, err := r.Append(t.Context(), noise(i, i*i*i%9000))
			require.NoError(t, err)
		}
		require.NoError(t, r.Checkpoint(t.Context()))
		all, err := collect(r.Records(t.Context(), 0))
		require.NoError(t, err)
		for i, rec := range all {
			require.True(t, rec.LRSN.Time().Equal(began.Add(time.Duration(i+1)*time.Millisecond)))
			for _, lrsn := range []rba.LRSN{rec.LRSN - 1, rec.LRSN} {
				at, err := r.FindLRSN(t.Context(), lrsn)
				require.NoError(t, err)
				require.Equal(t, rec.RBA, at)
			}
		}
		_, err = r.FindLRSN(t.Context(), all[59].LRSN+1)
		require.ErrorIs(t, err, logmgr.ErrNoRecord)
	})
}

func TestAddressesNeverGoBackEvenIfTheClockDoes(t *testing.T) {
	for _, stop := range []func(*rig){(*rig).close, func(r *rig) { r.disk.PowerCut() }} {
		var disk *crashfs.Disk
		var last logmgr.Record
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			time.Sleep(24 * time.Hour)
			var err error
			last, err = r.Read(t.Context(), r.write(3, 10))
			require.NoError(t, err)
			r.releaseAll()
			stop(r)
			disk = r.disk.Clone()
		})
		synctest.Test(t, func(t *testing.T) { // a day earlier
			log, err := logmgr.Open("/log", logmgr.Options{FS: disk.FS()})
			require.NoError(t, err)
			defer log.Close()
			at, err := log.Write(t.Context(), nil)
			require.NoError(t, err)
			rec, err := log.Read(t.Context(), at)
			require.NoError(t, err)
			require.Greater(t, rec.RBA, last.RBA)
			require.Greater(t, rec.LRSN, last.LRSN)
		})
	}
}

func TestAppendsAndBorrowingScansDoNotAllocate(t *testing.T) {
	if raceEnabled {
		t.Skip("the race detector allocates")
	}
	log, err := logmgr.Open(t.TempDir(), logmgr.Options{})
	require.NoError(t, err)
	defer log.Close()
	ctx, data := t.Context(), noise(1, 300)
	require.Zero(t, testing.AllocsPerRun(20000, func() { _, err = log.Append(ctx, data) }))
	require.Zero(t, testing.AllocsPerRun(200, func() { _, err = log.Write(ctx, data) }))
	require.NoError(t, err)
	records := 0
	perScan := testing.AllocsPerRun(5, func() {
		records = 0
		for range log.Scan(ctx, 0) {
			records++
		}
	})
	require.Greater(t, records, 20000)
	require.Less(t, perScan, 10.0)
}

func TestBadOptionsAreNamedAndCreateNothing(t *testing.T) {
	for says, opts := range map[string]logmgr.Options{
		"DataSets is 1; want 2 to 310":     {DataSets: 1},
		"DataSets is 311; want 2 to 310":   {DataSets: 311},
		"DataSetSize is -1; want a mult":   {DataSetSize: -1},
		"DataSetSize is 100000; want a mu": {DataSetSize: 100000},
		"RBABytes is 262; want 6 or 8":     {RBABytes: 262},
		"StartRBA is 0001000000000000":     {RBABytes: 6, StartRBA: 1 << 48},
		"no log in":                        {MustExist: true},
	} {
		dir := filepath.Join(t.TempDir(), "log")
		_, err := logmgr.Open(dir, opts)
		require.ErrorContains(t, err, says)
		require.NoDirExists(t, dir)
	}
}

func TestOptionsThatContradictTheLogAreRefused(t *testing.T) {
	r := newRig(t)
	r.write(1, 2*dataSet)
	stored := r.opts
	for says, change := range map[string]func(*logmgr.Options){
		"DataSets is 2; want 0 or":        func(o *logmgr.Options) { o.DataSets = 2 },
		"DataSetSize is 131072; want 0 o": func(o *logmgr.Options) { o.DataSetSize *= 2 },
		"RBABytes is 6":                   func(o *logmgr.Options) { o.RBABytes = 6 },
		"log exists":                      func(o *logmgr.Options) { o.MustCreate = true },
	} {
		r.opts = stored
		change(&r.opts)
		r.requireRefused(nil, says)
	}
	r.opts = logmgr.Options{}
	r.open()
	r.requireAcked()
}

func TestADirectoryHasOneWriterAndIsUsedAsItIs(t *testing.T) {
	top := t.TempDir()
	target, link := filepath.Join(top, "mount"), filepath.Join(top, "link")
	require.NoError(t, os.MkdirAll(filepath.Join(target, "lost+found"), 0o700))
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	log, err := logmgr.Open(link, logmgr.Options{DataSetSize: dataSet})
	require.NoError(t, err)
	defer log.Close()
	_, err = logmgr.Open(target, logmgr.Options{})
	require.ErrorIs(t, err, logmgr.ErrLocked)

	info, err := os.Lstat(link)
	require.NoError(t, err)
	require.NotZero(t, info.Mode()&os.ModeSymlink)
	info, err = os.Stat(filepath.Join(target, "active.006"))
	require.NoError(t, err)
	require.Equal(t, "-rw-------", fmt.Sprint(info.Mode()))

	_, err = logmgr.Open(top, logmgr.Options{})
	require.ErrorContains(t, err, `holds other files, such as "link"`)
	require.NoFileExists(t, filepath.Join(top, "bsds.1"))
}

func TestAnIdleOrTinyLogCostsNextToNoIO(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(o *logmgr.Options) { o.DataSetSize = 64 << 20 })
		r.write(5, 100)
		time.Sleep(time.Second)
		before := r.disk.Stats()
		require.Less(t, before.BytesWritten, int64(100<<10))
		time.Sleep(time.Hour)
		require.Equal(t, before, r.disk.Stats())
	})
}
