package admin_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
	"example.com/reclog/store"
	"example.com/reclog/store/storetest"
	"example.com/reclog/vfs/crashfs"
)

func watchedLog(t *testing.T, opts logmgr.Options) (*logmgr.Log, *crashfs.Disk) {
	t.Helper()
	disk := crashfs.New(1)
	opts.FS, opts.DataSets, opts.DataSetSize, opts.FailWhenFull = disk.FS(), 4, 64<<10, true
	log, err := logmgr.Open("/log", opts)
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return log, disk
}

func writeUntilFull(t *testing.T, log *logmgr.Log) {
	t.Helper()
	var err error
	for err == nil {
		_, err = log.Write(t.Context(), []byte("x"))
	}
	require.ErrorIs(t, err, logmgr.ErrFull)
}

func failWritesUnder(disk *crashfs.Disk, dir string) {
	disk.SetHook(func(op crashfs.Op) (f crashfs.Fault) {
		if op.Kind == crashfs.Write && strings.HasPrefix(op.Path, dir) {
			f.Err = syscall.EIO
		}
		return f
	})
}

func problemKinds(s admin.Status) (kinds []string) {
	for _, p := range s.Problems {
		kinds = append(kinds, p.Kind)
	}
	return kinds
}

func screenOf(t *testing.T, s admin.Status) string {
	t.Helper()
	var b strings.Builder
	require.NoError(t, s.WriteText(&b))
	return b.String()
}

func putOn(t *testing.T, s *store.Store, queue string, n int) {
	t.Helper()
	q, err := s.Queue(t.Context(), queue)
	require.NoError(t, err)
	for range n {
		require.NoError(t, s.Update(t.Context(), func(tx *store.Tx) error { return tx.Enqueue(q, store.Message{Body: make([]byte, 500)}) }))
	}
}

func TestStatusOfAWellStoreFitsAScreen(t *testing.T) {
	m := storetest.New(t, store.Options{})
	for i := range 30 {
		putOn(t, m.Store, fmt.Sprintf("Q\u202e%d", i), i/10)
	}
	s := admin.StatusOf(m.Log(), m.Store)
	screen := screenOf(t, s)
	assert.Regexp(t, `\Astatus +OK\n`, screen)
	assert.Contains(t, screen, `Q\u202e20, depth 2`)
	assert.Less(t, strings.Count(screen, "\n"), 24)

	data, err := json.Marshal(s)
	require.NoError(t, err)
	var received admin.Status
	require.NoError(t, json.Unmarshal(data, &received))
	assert.Equal(t, screen, screenOf(t, received))
}

func TestStatusNamesWhatHoldsAFullLog(t *testing.T) {
	log, _ := watchedLog(t, logmgr.Options{Archive: archive.Options{Off: true}})
	require.NoError(t, log.Hold(t.Context(), "audit", 0))
	writeUntilFull(t, log)
	require.NoError(t, log.Release(t.Context(), log.Bounds().End))
	assert.Contains(t, screenOf(t, admin.StatusOf(log, nil)), `% full, held by hold "audit"`)

	require.NoError(t, log.DropHold(t.Context(), "audit"))
	assert.Empty(t, admin.StatusOf(log, nil).Problems)
}

func TestStatusReportsFailingOffloadAndItsLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, disk := watchedLog(t, logmgr.Options{})
		failWritesUnder(disk, "/log/archive")
		writeUntilFull(t, log)
		time.Sleep(time.Minute)
		s := admin.StatusOf(log, nil)
		assert.Equal(t, []string{"ring", "offload"}, problemKinds(s))
		assert.Contains(t, screenOf(t, s), "the first filled 1m0s ago")
		assert.InDelta(t, 60, scrape(t, admin.NewCollector(log, nil))["reclog_offload_lag_seconds"], 1)
	})
}

func TestStatusReportsARetiredCopyAndThenAFailedLog(t *testing.T) {
	log, disk := watchedLog(t, logmgr.Options{MirrorDir: "/mirror"})
	failWritesUnder(disk, "/mirror")
	_, err := log.Write(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"copy"}, problemKinds(admin.StatusOf(log, nil)))

	failWritesUnder(disk, "/")
	_, err = log.Write(t.Context(), nil)
	require.Error(t, err)
	assert.Equal(t, []string{"failed", "copy"}, problemKinds(admin.StatusOf(log, nil)))
}

func TestStatusAnswersWhileSuspendedNearTheEndOfTheRange(t *testing.T) {
	log, _ := watchedLog(t, logmgr.Options{RBABytes: 6, StartRBA: rba.Width6.Stop() - 1<<30})
	require.NoError(t, log.Suspend(t.Context()))
	s := admin.StatusOf(log, nil)
	assert.Equal(t, []string{"suspended", "rba"}, problemKinds(s))
	assert.InDelta(t, 1<<30, s.RBAHeadroom, 1<<16)
	assert.Contains(t, screenOf(t, s), "reclog rba widen")
}

func TestAUnitInDoubtKeepsItsAgeAcrossRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := storetest.New(t, store.Options{})
		q, err := m.Queue(t.Context(), "Q")
		require.NoError(t, err)
		tx, err := m.Begin(t.Context())
		require.NoError(t, err)
		require.NoError(t, tx.Enqueue(q, store.Message{}))
		require.NoError(t, tx.Prepare("order-1"))
		for _, age := range []string{"1h0m0s", "2h0m0s"} {
			time.Sleep(time.Hour)
			screen := screenOf(t, admin.StatusOf(m.Log(), m.Store))
			assert.Contains(t, screen, `in doubt: "order-1"`)
			assert.Contains(t, screen, "begun "+age+" ago")
			m.PowerCut()
		}
	})
}
