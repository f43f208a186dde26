package cluster

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/reclog/internal/event"
	"example.com/reclog/mq/channel"
)

// A sender is what the manager knows of one cluster sender channel, manual or automatic.
type sender struct {
	handshake
	unsaved bool

	state    channel.State
	broken   bool // it has failed or been stopped, and not run since
	unswept  bool // its messages may have somewhere better to go
	hastened time.Time
	memos    map[string]*memo // by cluster
	stray    string           // why it cannot start, as last reported
	warned   []string         // the clusters in which its partner has been reported to be no full repository
}

// A handshake is what came of a sender's last connection.
type handshake struct {
	Address  string          `json:"address"`
	Offered  []string        `json:"offered"`
	Partner  string          `json:"partner"`
	Accepted map[string]bool `json:"accepted"` // each cluster, and whether the partner is a full repository of it
	At       uint64          `json:"at"`
}

// covers reports whether the handshake was for a manual sender as that is now defined.
func (h *handshake) covers(d *channel.Definition, clusters []string) bool {
	return h.Address == d.Address && !slices.ContainsFunc(clusters, func(name string) bool { return !slices.Contains(h.Offered, name) })
}

// revoke has a manual sender shake hands again for a cluster that its partner has left. Nothing else would tell of the
// partner's return, for that forgets the members.
func (s *sender) revoke(cluster string) {
	s.Offered = slices.DeleteFunc(slices.Clone(s.Offered), func(name string) bool { return name == cluster })
	s.Accepted, s.unsaved = maps.Clone(s.Accepted), true
	delete(s.Accepted, cluster)
}

// Observe implements [channel.Cluster].
func (m *Manager) Observe(status channel.Status) {
	if status.Type != channel.ClusterSender {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.sender(status.Channel)
	s.state = status.State
	switch s.state {
	case channel.Retrying, channel.Stopped:
		s.broken, s.unswept = true, true
		m.moveDue.Ring()
	case channel.Running:
		clear(s.memos)
		fallthrough
	case channel.Inactive:
		s.broken = false
		m.sweepAll()
	default:
		return
	}
	m.roundDue.Ring()
}

// revived returns the failed sender, if any, that leads to the author of an update. That member is evidently back, and may
// be waiting for an answer. The pause keeps two senders that fail at once from hastening each other for ever.
func (m *Manager) revived(u *update) (name string, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.repositories[u.Cluster]
	if r == nil || r.cards[u.From] == nil {
		return "", false
	}
	name = r.cards[u.From].Receiver.Name
	s := m.senders[name]
	if s == nil || s.state != channel.Retrying || time.Since(s.hastened) < time.Second {
		return "", false
	}
	s.hastened = time.Now()
	return name, true
}

// Offer implements [channel.Cluster]. A sender offers the clusters that it names, and any in which it leads to a member.
func (m *Manager) Offer(d *channel.Definition) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	clusters := slices.Clone(m.settings.clusters(d.Scope))
	for _, r := range m.repositories {
		for _, c := range r.cards {
			if c.live() && c.Receiver.Name == d.Name && !slices.Contains(clusters, r.cluster) {
				clusters = append(clusters, r.cluster)
			}
		}
	}
	offer, _ := json.Marshal(clusters)
	return offer
}

// Answer implements [channel.Cluster]. A receiver accepts the clusters that it names too.
func (m *Manager) Answer(d *channel.Definition, offer []byte) ([]byte, error) {
	var offered []string
	if err := json.Unmarshal(offer, &offered); err != nil {
		return nil, fmt.Errorf("mq: the sender's list of clusters is malformed: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s, accepted := m.settings, map[string]bool{}
	for _, name := range s.clusters(d.Scope) {
		if slices.Contains(offered, name) {
			accepted[name] = slices.Contains(s.clusters(s.Full), name)
		}
	}
	if len(accepted) == 0 {
		return nil, fmt.Errorf("mq: the cluster receiver %s is in %q, and its sender in %.300q", d.Name, s.clusters(d.Scope), offered)
	} else if len(accepted) < len(offered) {
		m.choosy[d.Name] = s.clusters(d.Scope)
	}
	return json.Marshal(accepted)
}

// tendReceivers has senders call again if they were refused some cluster, and their receiver's clusters have changed.
func (m *Manager) tendReceivers(definitions []channel.Definition) {
	for _, d := range definitions {
		m.mu.Lock()
		were, choosy := m.choosy[d.Name]
		changed := choosy && !slices.Equal(were, m.settings.clusters(d.Scope))
		if changed {
			delete(m.choosy, d.Name)
		}
		m.mu.Unlock()
		if changed {
			m.channels.Interrupt(d.Name)
		}
	}
}

// Shake implements [channel.Cluster].
func (m *Manager) Shake(d *channel.Definition, partner string, offer, answer []byte) error {
	h := handshake{Address: d.Address, Partner: partner}
	if err := errors.Join(json.Unmarshal(offer, &h.Offered), json.Unmarshal(answer, &h.Accepted)); err != nil {
		return fmt.Errorf("mq: the receiver's list of clusters is malformed: %w", err)
	} else if partner == m.cfg.Name {
		return fmt.Errorf("mq: the cluster sender %s leads to a queue manager of this one's own name", d.Name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.sender(d.Name)
	h.At = s.At
	if s.Partner != partner {
		h.At, s.warned = after(0), nil
	}
	s.handshake, s.unsaved = h, s.unsaved || !reflect.DeepEqual(h, s.handshake)
	return nil
}

// partners returns the members that accepted a cluster over a manual sender, in the order in which they first did. It
// is called with the manager locked.
func (m *Manager) partners(cluster string, definitions []channel.Definition) (all []partner) {
	for _, d := range definitions {
		s, clusters := m.senders[d.Name], m.settings.clusters(d.Scope)
		if d.Type != channel.ClusterSender || s == nil || !slices.Contains(clusters, cluster) || s.Address != d.Address {
			continue
		} else if full, ok := s.Accepted[cluster]; ok {
			all = append(all, partner{s.Partner, d.Name, full})
		}
	}
	slices.SortStableFunc(all, func(a, b partner) int { return cmp.Compare(m.senders[a.channel].At, m.senders[b.channel].At) })
	return all
}

// warn reports, once, a manual sender that leads to no full repository. It is called with the manager locked.
func (m *Manager) warn(r *repository, p partner) {
	if s := m.senders[p.channel]; !r.isFull(p) && !slices.Contains(s.warned, r.cluster) {
		s.warned = append(s.warned, r.cluster)
		m.log.Say(event.NotRepository, slog.String("channel", p.channel), slog.String("partner", p.member), slog.String("cluster", r.cluster))
	}
}

// warnIfStray reports, once, a manual sender that is in none of the queue manager's clusters. It never dials, so it has
// no status to show that in. It is called with the manager locked.
func (m *Manager) warnIfStray(d *channel.Definition, joined bool) {
	s, why := m.sender(d.Name), ""
	if !joined && d.Scope != (channel.Scope{}) {
		why = whyStray(m.settings.clusters(d.Scope)...)
	}
	if why != "" && why != s.stray {
		m.log.Say(event.StraySender, slog.String("channel", d.Name), slog.String("cause", why))
	}
	s.stray = why
}

func whyStray(clusters ...string) string {
	if len(clusters) == 0 {
		return "its namelist is missing or empty; correct its CLUSNL"
	}
	return fmt.Sprintf("this queue manager has no CLUSRCVR channel in cluster %s; correct the name, or define one", strings.Join(clusters, " or "))
}
