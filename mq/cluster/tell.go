package cluster

import (
	"maps"
	"slices"
)

// A partner is the member at the other end of a manual sender that has shaken hands.
type partner struct {
	member, channel string
	full            bool
}

// A correspondent is a member that this one keeps up to date, and with what. Each gets this one's own card.
//
//	correspondent                          is sent
//	the partner of a manual sender         an interest in that partner's card
//	the same, if both are full             every card
//	a server of this partial repository    an interest in all that it has asked for
//	one with an interest, if this is full  the cards that concern it, and an answer
type correspondent struct {
	channel    string
	everything bool
	wants      *interest // this member's, from it
}

func (r *repository) correspondents(partners []partner) map[string]correspondent {
	all := map[string]correspondent{}
	for member := range r.interests {
		if c := r.cards[member]; c.live() {
			all[member] = correspondent{channel: c.Receiver.Name}
		}
	}
	for _, p := range partners {
		all[p.member] = correspondent{p.channel, r.own().full() && r.isFull(p), &interest{Tags: []tag{memberTag(p.member)}}}
	}
	for _, member := range r.Servers {
		to := all[member]
		if c := r.cards[member]; to.channel == "" && c != nil {
			to.channel = c.Receiver.Name
		}
		to.wants = &interest{r.Version, slices.AppendSeq([]tag{repositoryTag}, maps.Keys(r.Asked))}
		slices.Sort(to.wants.Tags)
		if to.channel != "" {
			all[member] = to
		}
	}
	return all
}

// A memo is what a correspondent has been sent. It is forgotten whenever their channel connects, so that all is sent
// again to one that may have lost it.
type memo struct {
	joined       uint64
	versions     map[string]uint64
	wants        *interest
	answered     uint64
	repositories []string
}

// news returns what a correspondent has not been sent, or nil.
func (r *repository) news(member string, to correspondent, sent *memo) *update {
	if c := r.cards[member]; sent.versions == nil || c != nil && c.Joined != sent.joined {
		*sent = memo{versions: map[string]uint64{}}
		if c != nil {
			sent.joined = c.Joined
		}
	}
	u, theirs := &update{Cluster: r.cluster, From: r.self}, r.interests[member]
	serving := r.own().full() && theirs != nil
	for name, c := range r.cards {
		if c.Version > sent.versions[name] && name != member && (name == r.self || to.everything || serving && c.concerns(theirs.Tags)) {
			u.Cards = append(u.Cards, c)
		}
	}
	if to.wants != nil && (sent.wants == nil || sent.wants.Version != to.wants.Version) {
		u.Interest = to.wants
	}
	if serving && theirs.Version != 0 {
		var others []string
		for _, c := range r.find(repositoryTag) {
			others = append(others, c.Member)
		}
		if theirs.Version != sent.answered || !slices.Equal(others, sent.repositories) {
			u.Answered, u.Repositories = theirs.Version, others
		}
	}
	if len(u.Cards) == 0 && u.Interest == nil && u.Answered == 0 {
		return nil
	}
	return u
}

func (m *memo) note(u *update) {
	for _, c := range u.Cards {
		m.versions[c.Member] = c.Version
	}
	if u.Interest != nil {
		m.wants = u.Interest
	}
	if u.Answered != 0 {
		m.answered, m.repositories = u.Answered, u.Repositories
	}
}

// updateTagsMax keeps an update well within a channel's usual size of message.
const updateTagsMax = 2000

// split returns an update as several, of which the last has all but the cards.
func (u *update) split() (parts []*update) {
	last, tags := *u, 0
	last.Cards = nil
	for _, c := range u.Cards {
		size := 10 + len(c.Tags) + len(c.Former)
		tags += size
		if tags > updateTagsMax && len(last.Cards) > 0 {
			parts, last.Cards, tags = append(parts, &update{Cluster: u.Cluster, From: u.From, Cards: last.Cards}), nil, size
		}
		last.Cards = append(last.Cards, c)
	}
	return append(parts, &last)
}
