package logmgr_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/logmgr"
	"example.com/reclog/vfs/crashfs"
)

func failWhenFull(o *logmgr.Options) { o.FailWhenFull = true }

func TestTheRingWrapsOverReleasedRecordsInTurn(t *testing.T) {
	for _, dataSets := range []int{2, 3, 310} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, failWhenFull, func(o *logmgr.Options) { o.DataSets = dataSets })
			for range 2*dataSets + 1 {
				r.releaseAll()
				r.write(2, dataSet/2-block/2)
				synctest.Wait()
			}
			r.write(1, 10)
			r.disk.PowerCut()
			r.open()
			r.requireAcked() // equal records of the lap before lie just beyond the end
			require.Equal(t, 2*dataSets+1, strings.Count(r.messages.String(), "CSQJ002I"))
			require.True(t, r.Map().DataSets[1].Current)
			_, err := r.Read(t.Context(), 40)
			require.ErrorIs(t, err, logmgr.ErrReleased)
		})
	}
}

func TestAFullRingWarnsAndThenWaitsForRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.write(3*dataSet/block, 10)
		synctest.Wait()
		require.NotContains(t, r.messages.String(), "CSQJ110E")
		r.write(dataSet/block, 10)
		synctest.Wait()
		require.Contains(t, r.messages.String(), "CSQJ110E")

		brief, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := r.Write(brief, nil)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Contains(t, r.messages.String(), "CSQJ111A")
		r.requireAcked()

		done := make(chan error)
		go func() {
			_, err := r.Write(t.Context(), nil)
			done <- err
		}()
		synctest.Wait()
		r.releaseAll()
		require.NoError(t, <-done)
	})
}

func TestAFullRingOnAFullDiskReopensEndlesslyAndDrains(t *testing.T) {
	r := newRig(t, dual, failWhenFull)
	r.write(4*dataSet/block, 10)
	used, end := r.disk.Stats().BytesUsed, r.Bounds().End
	r.disk.SetCapacity(used)
	for i := range 100 {
		r.disk.KillAt(1 + i%25)
		if r.tryOpen() == nil && i%2 == 0 {
			_ = r.Checkpoint(t.Context())
			_ = r.Close()
		}
		r.disk.Kill()
	}
	r.open()
	require.Equal(t, end, r.Bounds().End)
	require.Equal(t, 2, r.Stats().Copies)
	r.requireAcked()
	_, err := r.Write(t.Context(), nil)
	require.ErrorIs(t, err, logmgr.ErrFull)
	require.ErrorContains(t, err, "unreleased records")
	r.releaseAll()
	r.write(40, 10)
	require.Equal(t, used, r.disk.Stats().BytesUsed)
}

func TestARecordThatTheRingCouldNeverHoldIsRefused(t *testing.T) {
	r := newRig(t, failWhenFull)
	_, err := r.Write(t.Context(), make([]byte, 4*dataSet))
	require.ErrorIs(t, err, logmgr.ErrTooLarge)
	for range 5 { // one just within the limit fits wherever the log stands, if its forerunner is released
		at := r.write(1, 3*dataSet*9/10)
		require.NoError(t, r.Release(t.Context(), at+1))
	}
}

func TestHoldsKeepReleasedRecordsAcrossRestart(t *testing.T) {
	r, ctx := newRig(t, failWhenFull), t.Context()
	early, at := r.write(20, 10), r.write(1, 10)
	require.NoError(t, r.Hold(ctx, "billing", at))
	r.write(43, 10)
	require.NoError(t, r.Release(ctx, r.Bounds().End))
	r.acked = r.acked[20:]
	r.write(16, 10)
	r.disk.PowerCut()
	r.open()

	r.requireAcked()
	require.Equal(t, []logmgr.Hold{{Name: "billing", RBA: at}}, r.Holds())
	require.ErrorIs(t, r.Hold(ctx, "late", early), logmgr.ErrReleased)
	require.ErrorContains(t, r.Hold(ctx, "a\nb", at), "printable")
	_, err := r.Write(ctx, nil)
	require.ErrorContains(t, err, `hold "billing"`)
	require.NoError(t, r.DropHold(ctx, "billing"))
	r.acked = r.acked[44:]
	r.write(1, 10)
	r.requireAcked()
}

func TestTheMostHoldsFitTheLargestRing(t *testing.T) {
	r := newRig(t, func(o *logmgr.Options) { o.DataSets, o.StartRBA = 310, 1<<63 })
	for i := range 1000 {
		require.NoError(t, r.Hold(t.Context(), fmt.Sprintf("%0100d", i), 0))
	}
	require.ErrorIs(t, r.Hold(t.Context(), "one more", 0), logmgr.ErrTooLarge)
	r.open()
	require.Len(t, r.Holds(), 1000)
}

func TestReleaseForcesTheLogThatFar(t *testing.T) {
	r := newRig(t)
	at, err := r.Append(t.Context(), noise(1, 3*block))
	require.NoError(t, err)
	require.NoError(t, r.Release(t.Context(), r.Bounds().End))
	r.disk.PowerCut()
	r.open()
	require.Greater(t, r.write(1, 10), at+3*block)
	r.requireAcked()
}

func TestReadersKeepTheirBytesAndKnowWhenTheyAreOvertaken(t *testing.T) {
	r := newRig(t)
	r.write(40, 3000)
	want, in := r.acked, r.inspect()
	var kept []logmgr.Record
	for rec, err := range r.Records(t.Context(), 0) {
		if err != nil {
			require.ErrorIs(t, err, logmgr.ErrReleased)
			break
		}
		if kept = append(kept, rec); len(kept) == 2 {
			for range 10 {
				r.releaseAll()
				r.write(20, 3000)
			}
		}
	}
	require.Less(t, len(kept), len(want))
	requireSame(t, want[:len(kept)], kept)

	_, err := collect(in.All(t.Context(), 0))
	require.ErrorIs(t, err, logmgr.ErrReleased)
	for d, err := range in.Verify(t.Context()) {
		require.Fail(t, "a later lap was taken for damage", "%v %v", d, err)
	}
}

func TestTheFirstLapIsWrittenThroughAheadOfTheLogAndNeverOverIt(t *testing.T) {
	r := newRig(t, func(o *logmgr.Options) { o.DataSetSize = 1 << 20 })
	var zeroings atomic.Int32
	r.disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind == crashfs.Write && op.Bytes > block { // so slow that the log catches it up
			zeroings.Add(1)
			time.Sleep(5 * time.Millisecond)
		} else if op.Kind == crashfs.Write {
			runtime.Gosched()
		}
		return crashfs.Fault{}
	})
	for range 6 {
		r.write(150, 10)
		r.disk.Kill()
		r.open()
	}
	assert.Positive(t, zeroings.Load())
	r.requireAcked()
}

func TestAnAppendThatWaitsForSpaceForcesWhatAConsumerCouldRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(o *logmgr.Options) { o.DataSets = 2 })
		go func() {
			for rec, err := range r.Follow(t.Context(), 0) {
				if err == nil {
					_ = r.Release(t.Context(), rec.RBA+1)
				}
			}
		}()
		for _, size := range []int{58 << 10, 14 << 10, 56 << 10} {
			_, err := r.Append(t.Context(), noise(1, size))
			require.NoError(t, err)
			synctest.Wait()
		}
		r.close()
	})
}
