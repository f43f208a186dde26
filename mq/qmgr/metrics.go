package qmgr

import (
	"github.com/prometheus/client_golang/prometheus"

	"example.com/reclog/mq/channel"
)

// Collector returns the metrics of the channels, to register beside those of admin.NewCollector. Their labels are
// only the names of defined channels and of states, so no partner or client can add a series.
func (qm *QueueManager) Collector() prometheus.Collector { return collector{qm.channels} }

type collector struct{ channels *channel.Manager }

func describeMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("reclog_"+name, help, labels, nil)
}

var (
	currentMetric    = describeMetric("channels_current", "Instances of channels that are current.")
	currentMaxMetric = describeMetric("channels_current_max", "The limit of current channels, MAXCHL.")
	activeMetric     = describeMetric("channels_active", "Instances of channels that have a slot.")
	activeMaxMetric  = describeMetric("channels_active_max", "The limit of active channels, ACTCHL.")
	instancesMetric  = describeMetric("channel_instances", "A channel's current instances in a state.", "channel", "state")
	inDoubtMetric    = describeMetric("channel_in_doubt", "1 while a current channel has a batch in doubt.", "channel")
	messagesMetric   = describeMetric("channel_messages_total", "Messages that a channel has committed.", "channel")
	batchesMetric    = describeMetric("channel_batches_total", "Batches that a channel has committed.", "channel")
	bytesMetric      = describeMetric("channel_bytes_total", "Bytes of bodies that a channel has committed.", "channel")
)

// Describe implements [prometheus.Collector].
func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{
		currentMetric, currentMaxMetric, activeMetric, activeMaxMetric, instancesMetric, inDoubtMetric, messagesMetric, batchesMetric, bytesMetric,
	} {
		out <- d
	}
}

// Collect implements [prometheus.Collector].
func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(d *prometheus.Desc, n uint64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(n), labels...)
	}
	limits, used := c.channels.Usage()
	gauge(currentMetric, uint64(used.Current))
	gauge(currentMaxMetric, uint64(limits.Current))
	gauge(activeMetric, uint64(used.Active))
	gauge(activeMaxMetric, uint64(limits.Active))

	instances := map[string][]channel.Status{}
	for _, s := range c.channels.Statuses() {
		instances[s.Channel] = append(instances[s.Channel], s)
	}
	for name, all := range instances {
		var inDoubt uint64
		states := map[channel.State]uint64{}
		for _, s := range all {
			states[s.State]++
			if s.InDoubt {
				inDoubt = 1
			}
		}
		for state, n := range states {
			gauge(instancesMetric, n, name, string(state))
		}
		gauge(inDoubtMetric, inDoubt, name)
	}
	for name, t := range c.channels.Traffic() {
		for d, n := range map[*prometheus.Desc]uint64{messagesMetric: t.Messages, batchesMetric: t.Batches, bytesMetric: t.Bytes} {
			out <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(n), name)
		}
	}
}
