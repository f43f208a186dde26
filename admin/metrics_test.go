package admin_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
	"example.com/reclog/store/storetest"
	"example.com/reclog/vfs/crashfs"
)

func scrape(t *testing.T, c prometheus.Collector) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(c))
	return gathered(t, registry)
}

// gathered returns each value under its name and its labels' values. That of a histogram is its sum.
func gathered(t *testing.T, from prometheus.Gatherer) map[string]float64 {
	t.Helper()
	families, err := from.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, f := range families {
		for _, m := range f.GetMetric() {
			key := []string{f.GetName()}
			for _, label := range m.GetLabel() {
				key = append(key, label.GetValue())
			}
			values[strings.Join(key, " ")] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetHistogram().GetSampleSum()
		}
	}
	return values
}

func TestMetricsFollowTheStoreAndAreAllDocumented(t *testing.T) {
	m := storetest.New(t, store.Options{Log: logmgr.Options{Compression: compress.RLE}})
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(admin.NewCollector(m.Log(), m.Store)))
	_, err := m.DefineQueue(t.Context(), "ORDERS", store.QueueOptions{MaxDepth: 10})
	require.NoError(t, err)
	before := gathered(t, registry)
	putOn(t, m.Store, "ORDERS", 3)

	after := gathered(t, registry)
	grown := func(name string) int { return int(after[name] - before[name]) }
	assert.Equal(t, 3, grown("reclog_queue_depth ORDERS"))
	assert.Equal(t, 3, grown("reclog_commits_total"))
	assert.GreaterOrEqual(t, grown("reclog_ring_used_bytes"), 3*4096)
	assert.Greater(t, grown("reclog_compression_in_bytes_total compress"), grown("reclog_compression_out_bytes_total compress")+1000)

	manual, err := os.ReadFile("../docs/monitoring.md")
	require.NoError(t, err)
	for key := range after {
		name, _, _ := strings.Cut(strings.TrimPrefix(key, "reclog_"), " ")
		assert.Contains(t, string(manual), "`"+name+"`")
	}
}

func TestCommitLatencyIncludesTheWaitForAnEarlierWrite(t *testing.T) {
	const slow = 40 * time.Millisecond
	log, disk := watchedLog(t, logmgr.Options{})
	before, writing, second := log.Latency(), make(chan struct{}, 1), make(chan error)
	disk.SetHook(func(op crashfs.Op) crashfs.Fault {
		if op.Kind == crashfs.Write && strings.Contains(op.Path, "active") {
			select {
			case writing <- struct{}{}:
			default:
			}
			for log.Stats().Appends < 2 {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(slow)
		}
		return crashfs.Fault{}
	})
	go func() {
		<-writing
		_, err := log.Write(t.Context(), nil)
		second <- err
	}()
	_, err := log.Write(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, <-second)

	after := log.Latency()
	assert.Equal(t, before.Count+2, after.Count)
	assert.GreaterOrEqual(t, after.Sum-before.Sum, 3*slow)
	assert.GreaterOrEqual(t, after.Quantile(1), 2*slow)
	assert.InDelta(t, after.Sum.Seconds(), scrape(t, admin.NewCollector(log, nil))["reclog_commit_duration_seconds"], 1e-6)
}
