package admin_test

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/store/storetest"
)

func TestABackupShowsInTheStatusAndTheMetrics(t *testing.T) {
	m := storetest.New(t, store.Options{})
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(admin.NewCollector(m.Log(), m.Store)))
	before := gathered(t, registry)
	assert.Zero(t, before["reclog_backups"])
	assert.Zero(t, before["reclog_backup_age_seconds"])

	taken, err := admin.New(m.Store).Backup(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []logmgr.BackupStatus{taken}, admin.StatusOf(m.Log(), m.Store).Backups)
	after := gathered(t, registry)
	assert.InDelta(t, 1, after["reclog_backups"], 0)
	assert.Positive(t, after["reclog_backup_age_seconds"])
}
