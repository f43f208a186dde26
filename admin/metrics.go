package admin

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/reclog/compress"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

// NewCollector returns the metrics of a log and, unless s is nil, of the store on it. They are read at each scrape,
// and cost nothing in between. To register several logs, give each a label with [prometheus.WrapRegistererWith].
func NewCollector(log *logmgr.Log, s *store.Store) prometheus.Collector { return collector{log, s} }

type collector struct {
	log   *logmgr.Log
	store *store.Store
}

var (
	queueDepth    = describeMetric("queue_depth", "Messages on a queue.", "queue")
	queueDepthMax = describeMetric("queue_depth_max", "The depth at which a queue refuses messages, if it has one.", "queue")
	sharedDepth   = describeMetric("shared_queue_depth", "Messages on a shared queue.", "structure", "queue")
	structureSize = describeMetric("structure_size_bytes", "The memory at which a structure refuses messages.", "structure")
	structureUsed = describeMetric("structure_used_bytes", "Memory that a structure uses.", "structure")
	structureDown = describeMetric("structure_failed", "1 if a structure cannot be used.", "structure")
	commitLatency = describeMetric("commit_duration_seconds", "The longest wait in each group commit.")
)

func describeMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("reclog_"+name, help, labels, nil)
}

// Describe implements [prometheus.Collector].
func (c collector) Describe(out chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(c, out)
	// There may be no queue or structure yet.
	for _, later := range []*prometheus.Desc{queueDepth, queueDepthMax, sharedDepth, structureSize, structureUsed, structureDown} {
		out <- later
	}
}

// Collect implements [prometheus.Collector].
func (c collector) Collect(out chan<- prometheus.Metric) {
	s, m := StatusOf(c.log, c.store), metrics(out)
	m.counters(s.Stats)
	m.gauges(s)
	m.latency(c.log.Latency())
	if s.Store != nil {
		m.store(s.Store)
		m.structures(s.Store.Structures)
	}
}

type metrics chan<- prometheus.Metric

// put sends one value, with no label or with a label's name and value.
func (m metrics) put(kind prometheus.ValueType, name, help string, value float64, label ...string) {
	half := len(label) / 2
	m <- prometheus.MustNewConstMetric(describeMetric(name, help, label[:half]...), kind, value, label[half:]...)
}

func (m metrics) counter(name, help string, n uint64, label ...string) {
	m.put(prometheus.CounterValue, name+"_total", help, float64(n), label...)
}

func (m metrics) gauge(name, help string, value float64, label ...string) {
	m.put(prometheus.GaugeValue, name, help, value, label...)
}

func (m metrics) flag(name, help string, set bool) {
	var value float64
	if set {
		value = 1
	}
	m.gauge(name, help, value)
}

func (m metrics) counters(s logmgr.Stats) {
	m.counter("appends", "Records appended.", s.Appends)
	m.counter("append_bytes", "Bytes of data in the records appended.", s.AppendBytes)
	m.counter("forces", "Requests to make records durable.", s.Forces)
	m.counter("writes", "Durable writes to the ring. One to both copies counts once.", s.Writes)
	m.counter("blocks_written", "Blocks written to the ring.", s.Blocks)
	m.counter("buffer_waits", "Appends that waited for room in the buffer.", s.BufferWaits)
	m.counter("space_waits", "Appends that waited for room in the ring.", s.SpaceWaits)
	for source, n := range map[string]uint64{"buffer": s.BufferReads, "active": s.ActiveReads, "archive": s.ArchiveReads} {
		m.counter("reads", "Reads of the log, by what served them.", n, "source", source)
	}
	m.counter("bsds_updates", "Updates of the bootstrap data set.", s.BSDSUpdates)
	m.counter("blocks_repaired", "Blocks rewritten from the other copy.", s.BlocksRepaired)
	m.counter("archives", "Archives made.", s.Archives)
	m.counter("blocks_offloaded", "Blocks in the archives made.", s.BlocksOffloaded)
	m.counter("archive_bytes", "Size of the archives made.", s.ArchiveBytes)
	m.counter("commits", "Units committed that had logged something.", s.Commits)
	m.counter("backouts", "Units rolled back that had logged something.", s.Backouts)
	m.counter("checkpoints", "Checkpoints taken.", s.Checkpoints)
	m.counter("shunts", "Shunts of long units.", s.Shunts)
	m.counter("shunt_bytes", "Bytes that shunts copied forward.", s.ShuntBytes)
	for op, c := range map[string]compress.Stats{"compress": s.Compression, "expand": s.Expansion} {
		m.counter("compression_requests", "Records given to be compressed or expanded.", c.Requests, "op", op)
		m.counter("compression_failures", "Records that would not shrink, or would not expand.", c.Failures, "op", op)
		m.counter("compression_in_bytes", "Bytes given to be compressed or expanded.", c.BytesIn, "op", op)
		m.counter("compression_out_bytes", "Bytes that came out.", c.BytesOut, "op", op)
	}
}

func (m metrics) gauges(s Status) {
	h := s.Log
	m.flag("failed", "1 if every call fails until the log is reopened.", h.Failure != "")
	m.flag("suspended", "1 while the log is suspended.", h.Suspended)
	m.gauge("copies", "Copies that the log is set to keep.", float64(len(h.Copies)))
	m.gauge("copies_in_service", "Copies that are being written.", float64(s.Stats.Copies))
	m.gauge("ring_size_bytes", "Size of one copy of the ring.", float64(h.RingBytes))
	m.gauge("ring_used_bytes", "Space in the ring that is not reusable, or is reserved for open units.", float64(h.RingBytes-h.FreeBytes))
	m.gauge("held_bytes", "Log from the low-water mark to the end.", float64(h.End-min(h.Mark, h.End)))
	m.flag("offload_failing", "1 if the last attempt to offload failed.", h.OffloadFailure != "")
	m.gauge("offload_lag_bytes", "Size of the full data sets that await offload.", float64(s.Stats.OffloadBacklog))
	m.gauge("offload_lag_seconds", "Time since the oldest of them filled, or 0.", s.age(h.BacklogSince).Seconds())
	m.gauge("units_open", "Open units that have logged something, those in doubt included.", float64(h.OpenUnits))
	m.gauge("units_in_doubt", "Prepared units that wait for their coordinator.", float64(len(s.InDoubt)))
	m.gauge("oldest_unit_age_seconds", "Time since the oldest open unit began, or 0.", s.age(h.OldestSince).Seconds())
	m.gauge("checkpoint_age_seconds", "Time since the last checkpoint, or 0.", s.age(h.Checkpoint).Seconds())
	m.gauge("backups", "Backups that are kept, the log's own included.", float64(len(s.Backups)))
	m.gauge("backup_age_seconds", "Time since the latest backup, or 0.", s.age(s.latestBackup().Time).Seconds())
	m.gauge("rba_headroom_bytes", "Log that can be written before the RBA range ends.", float64(s.RBAHeadroom))
	m.gauge("rba_urgency", "0 if the RBA range is ample; 1, 2 and 3 as it runs out.", float64(h.RBABytes.Urgency(h.End)))
}

func (m metrics) latency(l logmgr.Latency) {
	buckets := map[float64]uint64{}
	for _, b := range l.Buckets {
		buckets[b.Limit.Seconds()] = b.Count
	}
	m <- prometheus.MustNewConstHistogram(commitLatency, l.Count, l.Sum.Seconds(), buckets)
}

func (m metrics) structures(all []StructureStatus) {
	for _, st := range all {
		var down int64
		if st.Failure != "" {
			down = 1
		}
		for metric, n := range map[*prometheus.Desc]int64{structureSize: st.Size, structureUsed: st.Used, structureDown: down} {
			m <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(n), st.Name)
		}
		for _, q := range st.Queues {
			m <- prometheus.MustNewConstMetric(sharedDepth, prometheus.GaugeValue, float64(q.Depth), st.Name, q.Name)
		}
	}
}

func (m metrics) store(s *StoreStatus) {
	for _, q := range s.Queues {
		m <- prometheus.MustNewConstMetric(queueDepth, prometheus.GaugeValue, float64(q.Depth), q.Name)
		if q.MaxDepth > 0 {
			m <- prometheus.MustNewConstMetric(queueDepthMax, prometheus.GaugeValue, float64(q.MaxDepth), q.Name)
		}
	}
	for _, p := range s.PageSets {
		id := strconv.Itoa(p.ID)
		m.gauge("page_set_size_bytes", "Size of a page set.", float64(p.Pages)*store.PageBytes, "page_set", id)
		m.gauge("page_set_used_bytes", "Pages of a page set that are in use.", float64(p.Used)*store.PageBytes, "page_set", id)
	}
	for _, p := range s.Pools {
		id := strconv.Itoa(p.ID)
		m.gauge("pool_size_bytes", "Size of a buffer pool.", float64(p.Size), "pool", id)
		m.gauge("pool_used_bytes", "Pages that a buffer pool holds.", float64(p.Used), "pool", id)
		m.counter("pool_hits", "Pages found in a buffer pool.", p.Hits, "pool", id)
		m.counter("pool_misses", "Pages read into a buffer pool.", p.Misses, "pool", id)
	}
}
