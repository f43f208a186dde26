package cluster

import (
	"cmp"
	"slices"
	"strings"

	"example.com/reclog/mq/channel"
)

// A DefinitionType says how this queue manager is joined to a member.
type DefinitionType string

// The types, as MQ names them.
const (
	Own         DefinitionType = "CLUSRCVR" // it is this one
	Automatic   DefinitionType = "CLUSSDRA" // it has been learnt of, and no manual sender leads to it
	Accepted    DefinitionType = "CLUSSDRB" // a manual sender has shaken hands with it
	Unconfirmed DefinitionType = "CLUSSDR"  // a manual sender has not
)

// An Entry is what is known of one member of one cluster.
type Entry struct {
	Cluster, Member  string
	Channel, Address string
	Type             DefinitionType
	Full             bool // it is a full repository or, if Type is Unconfirmed and nothing is known of it, is meant to be
	Serves           bool // it is one of the two full repositories that this partial one uses
	State            channel.State
	Reason           string // why a manual sender cannot start, if this queue manager is not in the cluster
}

// Entries describes the members, in the order of their clusters and then their names.
func (m *Manager) Entries() (all []Entry) {
	definitions := m.channels.Definitions()
	drafts := m.drafts(definitions)
	m.mu.Lock()
	for cluster, c := range drafts {
		all = append(all, Entry{Cluster: cluster, Member: c.Member, Channel: c.Receiver.Name, Address: c.Receiver.Address, Type: Own, Full: c.full()})
	}
	manual := map[[2]string]bool{}
	for _, d := range definitions {
		for _, cluster := range m.settings.clusters(d.Scope) {
			if d.Type == channel.ClusterSender {
				e := m.manualEntry(cmp.Or(m.repositories[cluster], newRepository(cluster, m.cfg.Name)), d)
				if _, in := drafts[cluster]; !in {
					e.Reason = whyStray(cluster)
				}
				all, manual[[2]string{cluster, e.Member}] = append(all, e), true
			}
		}
	}
	for cluster, r := range m.repositories {
		for member, c := range r.cards {
			if _, in := drafts[cluster]; in && c.live() && member != r.self && !manual[[2]string{cluster, member}] {
				all = append(all, Entry{cluster, member, c.Receiver.Name, c.Receiver.Address, Automatic, c.full(), slices.Contains(r.Servers, member), "", ""})
			}
		}
	}
	m.mu.Unlock()
	for i := range all {
		all[i].State = m.channels.State(all[i].Channel)
	}
	slices.SortFunc(all, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Member, b.Member))
	})
	return all
}

func (m *Manager) manualEntry(r *repository, d channel.Definition) Entry {
	e := Entry{Cluster: r.cluster, Member: "SYSTEM.TEMPQMGR." + d.Address, Channel: d.Name, Address: d.Address, Type: Unconfirmed, Full: true}
	for _, c := range r.cards {
		if c.live() && c.Receiver.Name == d.Name {
			e.Member, e.Full = c.Member, c.full()
		}
	}
	for _, p := range m.partners(r.cluster, []channel.Definition{d}) {
		if c := r.cards[p.member]; c == nil || c.live() {
			e.Member, e.Type, e.Full = p.member, Accepted, r.isFull(p)
		}
	}
	e.Serves = slices.Contains(r.Servers, e.Member)
	return e
}

// A Queue is one instance of a cluster queue.
type Queue struct{ Name, Cluster, Member string }

// Queues lists the instances that this queue manager has, or knows to be current, in the order of their names.
func (m *Manager) Queues() (all []Queue) {
	drafts := m.drafts(m.channels.Definitions())
	m.mu.Lock()
	defer m.mu.Unlock()
	add := func(cluster string, c *card, known func(tag) bool) {
		for _, t := range c.Tags {
			if name, ok := strings.CutPrefix(string(t), string(queueTag(""))); ok && known(t) {
				all = append(all, Queue{name, cluster, c.Member})
			}
		}
	}
	for cluster, own := range drafts {
		add(cluster, &own, own.has)
		r := cmp.Or(m.repositories[cluster], new(repository))
		for member, c := range r.cards {
			add(cluster, c, func(t tag) bool { return member != r.self && (own.full() || r.Asked[t] != 0) })
		}
	}
	slices.SortFunc(all, func(a, b Queue) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Member, b.Member))
	})
	return all
}
