package logmgr_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
)

func TestCheckpointsComeFromLoadSwitchRestartAndClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newUnitRig(t, func(o *logmgr.Options) { o.LogLoad = 200 })
		taken := func() int {
			synctest.Wait()
			return r.said("CSQP019I")
		}
		require.Equal(t, 1, taken())
		u := r.Begin()
		for range 199 {
			r.add(u, "a", 1, 0)
		}
		require.Equal(t, 1, taken())
		require.NoError(t, u.Prepare(t.Context(), "doubtful"))
		require.Equal(t, 2, taken())
		r.commit(1, dataSet)
		require.Equal(t, 3, taken())
		r.close()
		require.Equal(t, 4, taken())
		require.Equal(t, 3, r.said("xid=doubtful"))
		r.a.applied = 0
		r.open()
		require.Zero(t, r.a.applied)
		require.Len(t, r.Map().Checkpoints, 5)
		for _, id := range []string{"CSQR001I", "CSQR002I", "CSQR003I", "CSQR004I"} {
			require.Equal(t, 2, r.said(id), id)
		}
	})
}

func TestCommitsGoOnDuringACheckpointAndSwitchesAskForOneMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newUnitRig(t, ringOf(20, dataSet))
		r.b.onSave = func() error { time.Sleep(time.Minute); return nil }
		began := time.Now()
		for range 10 {
			r.commit(1, dataSet)
			synctest.Wait()
		}
		require.Zero(t, time.Since(began))
		time.Sleep(time.Hour)
		require.EqualValues(t, 3, r.Stats().Checkpoints)
		r.crash()
		r.requireSums(0, 10)
	})
}

func TestADamagedCheckpointStopsRestartAndDeletesNothing(t *testing.T) {
	r := newUnitRig(t, archiving(archive.Options{HistoryBytes: -1}))
	u := r.Begin()
	r.add(u, "a", 1, 6*dataSet)
	require.NoError(t, errors.Join(u.Prepare(t.Context(), "x"), r.Offload(t.Context())))
	r.close()
	m, archives := r.inspect().Map(), r.archives("/log/archive")
	at, set := m.Checkpoints[len(m.Checkpoints)-1].RBA, logmgr.DataSetStatus{}
	for _, d := range m.DataSets {
		if d.Range.Contains(at) {
			set = d
		}
	}
	flip := func() { require.NoError(t, r.disk.Flip("/log/"+set.Name, int64(at-set.Range.Start)+50)) }
	flip()
	require.ErrorIs(t, r.tryOpen(), logmgr.ErrCorrupt)
	require.Equal(t, archives, r.archives("/log/archive"))
	flip()
	r.open()
	require.Equal(t, []string{"x"}, r.InDoubt())
}
