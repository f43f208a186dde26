package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	unknownChannel = "<receiver channel of a full repository>"
	unknownAddress = "<host(port)>"

	removalNote = "On IBM MQ, follow a DELETE with START CHANNEL, or the automatic sender of that name stays stopped."
)

// A mender writes the commands for one queue manager. It follows their effect, since one channel may serve several
// clusters through a namelist, and what is right for it in one depends on what was done for another.
type mender struct {
	local  string
	serves map[string][]string // the clusters of each manual sender
}

func newMender(local string, entries map[entryKey]*Entry) *mender {
	m := &mender{local, map[string][]string{}}
	for _, e := range entries {
		if e.manual() {
			m.serves[e.Channel] = append(m.serves[e.Channel], e.Cluster)
		}
	}
	return m
}

// add gives the entry's cluster a manual sender to it.
func (m *mender) add(e *Entry) []Command {
	if e.Channel != "" {
		m.serves[e.Channel] = append(m.serves[e.Channel], e.Cluster)
		if len(m.serves[e.Channel]) > 1 {
			return m.alter(e.Channel)
		}
	}
	define := m.command("DEFINE CHANNEL(%s) CHLTYPE(CLUSSDR) CONNAME(%s) CLUSTER(%s)",
		cmp.Or(e.Channel, unknownChannel), cmp.Or(e.ConName, unknownAddress), e.Cluster)
	define.Placeholders = e.ConName == ""
	return []Command{define}
}

// remove takes a manual sender out of the entry's cluster, and leaves it in any other.
func (m *mender) remove(e *Entry) []Command {
	m.serves[e.Channel] = slices.DeleteFunc(m.serves[e.Channel], func(cluster string) bool { return cluster == e.Cluster })
	if len(m.serves[e.Channel]) > 0 {
		return m.alter(e.Channel)
	}
	return []Command{m.command("STOP CHANNEL(%s)", e.Channel), m.command("DELETE CHANNEL(%s)", e.Channel)}
}

// alter gives a channel a namelist of its own if it needs one: the one that it has may serve other objects.
func (m *mender) alter(channel string) []Command {
	clusters := slices.Compact(slices.Sorted(slices.Values(m.serves[channel])))
	if len(clusters) == 1 {
		return []Command{m.command("ALTER CHANNEL(%s) CHLTYPE(CLUSSDR) CLUSTER(%s) CLUSNL(' ')", channel, clusters[0])}
	}
	namelist := channel + ".CLUSTERS"
	return []Command{
		m.command("DEFINE NAMELIST(%s) NAMES(%s"+strings.Repeat(",%s", len(clusters)-1)+") REPLACE", append([]string{namelist}, clusters...)...),
		m.command("ALTER CHANNEL(%s) CHLTYPE(CLUSSDR) CLUSTER(' ') CLUSNL(%s)", channel, namelist),
	}
}

func (m *mender) start(e *Entry) []Command {
	return []Command{m.command("START CHANNEL(%s)", e.Channel)}
}

func handshakeNote(e *Entry) string {
	return fmt.Sprintf("If it stays so, see why with DISPLAY CHSTATUS(%[1]s) ALL. The target must be running, with a "+
		"CLUSRCVR channel of that name in %[2]s. For a wrong address: ALTER CHANNEL(%[1]s) CHLTYPE(CLUSSDR) CONNAME(%[3]s).",
		quote(e.Channel), e.Cluster, quote(unknownAddress))
}

func (m *mender) command(format string, values ...string) Command {
	quoted := make([]any, len(values))
	for i, value := range values {
		quoted[i] = quote(value)
	}
	return Command{QueueManager: m.local, MQSC: fmt.Sprintf(format, quoted...)}
}

// quote writes a value so that MQSC takes it as it is.
func quote(value string) string {
	if strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._") == "" {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", "''") + "'"
}
