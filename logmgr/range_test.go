package logmgr_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

func startingAt(width int, at rba.RBA) func(*logmgr.Options) {
	return func(o *logmgr.Options) { o.RBABytes, o.StartRBA = width, at }
}

func TestWarningsStartJustBeyondTheWarningPointAndRise(t *testing.T) {
	for width, points := range map[int][2]rba.RBA{6: {0xF000_0000_0000, 0xFFF8_0000_0000}, 8: {0xFFFF_8000_0000_0000, 0xFFFF_FFC0_0000_0000}} {
		warning, stop := points[0], points[1]
		require.NotContains(t, newRig(t, startingAt(width, warning)).messages.String(), "CSQJ032E")
		for at, id := range map[rba.RBA]string{warning + 1: "CSQI045I", stop - (stop-warning)/4: "CSQI046E", stop - 1<<20: "CSQI047E"} {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, startingAt(width, at))
				r.fill(2)
				require.Equal(t, 3, strings.Count(r.messages.String(), "CSQJ032E"), "at open and at each switch")
				require.Equal(t, 3, strings.Count(r.messages.String(), `level=WARN msg="`+id))
			})
		}
	}
}

func TestTheLogStopsAtTheLastByteOfItsRange(t *testing.T) {
	for width, stop := range map[int]rba.RBA{6: 0xFFF8_0000_0000, 8: 0xFFFF_FFC0_0000_0000} {
		r := newRig(t, startingAt(width, stop-block), archiving(archive.Options{}))
		const fits = block - 40 - 14
		_, err := r.Write(t.Context(), make([]byte, fits+1))
		require.ErrorIs(t, err, logmgr.ErrRangeEnd)
		require.ErrorContains(t, err, "00D10257")
		r.write(1, fits)
		r.open()
		_, err = r.Write(t.Context(), nil)
		require.ErrorIs(t, err, logmgr.ErrRangeEnd)
		require.NoError(t, r.Offload(t.Context()))
		r.requireAcked()
	}
}

// afterEachCut calls check on the log as a power cut at each step of change leaves it.
func (r *rig) afterEachCut(change func(logmgr.Options) error, check func(*rig)) {
	r.t.Helper()
	r.close()
	for step, disk := range r.disk.EveryStep(func(fsys vfs.FS) { _ = change(logmgr.Options{FS: fsys}) }) {
		after := &rig{t: r.t, disk: disk, dir: r.dir, acked: r.acked[:len(r.acked):len(r.acked)]}
		require.NoError(r.t, after.tryOpen(), "cut at step %d", step)
		after.requireDual()
		check(after)
		after.close()
	}
}

func TestWideningSurvivesACrashAtAnyStep(t *testing.T) {
	r := newRig(t, dual, startingAt(6, 0xFFF8_0000_0000-2*block))
	r.write(2, 10)
	widened := 0
	r.afterEachCut(func(o logmgr.Options) error { return logmgr.WidenRBA(t.Context(), "/log", o) }, func(r *rig) {
		if r.Map().RBABytes == 8 {
			widened++
			r.write(20, 10)
			r.requireAcked()
		}
	})
	require.Positive(t, widened)
}

func TestAResetLosesNothingAndSurvivesACrashAtAnyStep(t *testing.T) {
	r := newRig(t, dual, startingAt(6, 0xFFF0_0000_0000), archiving(archive.Options{}))
	r.write(30, 9000)
	id := r.Map().ID
	r.close()
	require.ErrorContains(t, logmgr.ResetRBA(t.Context(), "/log", logmgr.Options{FS: r.disk.FS()}), "unreleased records")
	r.open()
	r.requireAcked()
	r.releaseAll()
	require.NoError(t, r.Offload(t.Context()))

	reset := 0
	r.afterEachCut(func(o logmgr.Options) error { return logmgr.ResetRBA(t.Context(), "/log", o) }, func(r *rig) {
		at := r.write(1, 10)
		require.Equal(t, at == 40, r.Map().ID != id)
		if at == 40 {
			reset++
		}
		r.write(30, 9000)
		r.requireAcked()
	})
	require.Positive(t, reset)
}
