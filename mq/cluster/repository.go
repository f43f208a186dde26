package cluster

import (
	"maps"
	"reflect"
	"slices"
)

// A repository is what this queue manager knows of one cluster.
type repository struct {
	cluster, self string
	standing
	cards     map[string]*card // by member, its own among them
	interests map[string]*interest

	index   map[tag][]*card // nil when a card has changed
	unsaved map[string]bool // the members whose card or interest has changed; for itself, its standing too
	fresh   bool            // a card has changed since messages were last given the chance to move
}

// A standing is how a partial repository is served.
type standing struct {
	Servers  []string       `json:"servers"` // the full repositories that it uses, at most two
	Told     []string       `json:"told"`    // of these, by its servers
	Asked    map[tag]uint64 `json:"asked"`   // the version of its interest from which it has wanted each
	Version  uint64         `json:"version"`
	Answered uint64         `json:"answered"`
}

func newRepository(cluster, self string) *repository {
	return &repository{
		cluster: cluster, self: self, standing: standing{Asked: map[tag]uint64{}},
		cards: map[string]*card{}, interests: map[string]*interest{}, unsaved: map[string]bool{},
	}
}

func (r *repository) own() *card { return r.cards[r.self] }

func (r *repository) keep(c *card) {
	r.cards[c.Member], r.index, r.unsaved[c.Member], r.fresh = c, nil, true, true
}

// find returns the other members that have a tag, in the order of their names.
func (r *repository) find(t tag) []*card {
	if r.index == nil {
		r.index = map[tag][]*card{}
		for _, member := range slices.Sorted(maps.Keys(r.cards)) {
			for _, t := range r.cards[member].Tags {
				if member != r.self {
					r.index[t] = append(r.index[t], r.cards[member])
				}
			}
		}
	}
	return r.index[t]
}

// publish makes its own card say this, with a new version if that is news.
func (r *repository) publish(draft card) {
	old := r.own()
	if old == nil {
		old = &card{Member: r.self}
	}
	if slices.Equal(draft.Tags, old.Tags) && (!draft.live() || reflect.DeepEqual(draft.Receiver, old.Receiver)) {
		return
	}
	c := old.next(after(old.Version), draft.Tags)
	if c.live() {
		c.Receiver = draft.Receiver
	}
	if !old.live() {
		c.Joined, r.Version = c.Version, after(r.Version)
	}
	r.keep(c)
}

// absorb takes an update in, and returns the members that it shows to have left.
func (r *repository) absorb(u *update) (left []string) {
	for _, c := range u.Cards {
		if c == nil || c.check() != nil {
			continue
		}
		c.Tags = slices.Compact(slices.Sorted(slices.Values(c.Tags)))
		switch old := r.cards[c.Member]; {
		case old != nil && c.Version <= old.Version:
		case c.Member != r.self:
			r.keep(c)
			if !c.live() {
				left = append(left, c.Member)
			}
		case c.live() && old != nil: // from an earlier life, whose clock was ahead
			r.keep(old.next(after(c.Version), old.Tags))
		}
	}
	if u.Interest != nil && r.cards[u.From] != nil && u.From != r.self {
		slices.Sort(u.Interest.Tags)
		r.interests[u.From], r.unsaved[u.From] = u.Interest, true
	}
	if u.Answered != 0 && slices.Contains(r.Servers, u.From) {
		r.Answered, r.Told, r.unsaved[r.self] = max(r.Answered, u.Answered), u.Repositories, true
	}
	return left
}

// chooseServers keeps the full repositories that a partial one uses, and finds others for those that are no more. The
// first is the partner of a manual sender. The second is one that the first has told of, whatever other senders there are.
func (r *repository) chooseServers(partners []partner) {
	servers := slices.DeleteFunc(slices.Clone(r.Servers), func(name string) bool {
		return r.own().full() || r.cards[name] != nil && !r.cards[name].full()
	})
	for _, name := range r.Told {
		if len(servers) < 2 && !r.own().full() && name != r.self && r.cards[name].full() && !slices.Contains(servers, name) {
			servers = append(servers, name)
		}
	}
	for _, p := range partners {
		if len(servers) == 0 && !r.own().full() && r.isFull(p) {
			servers = append(servers, p.member)
		}
	}
	if !slices.Equal(servers, r.Servers) {
		r.Servers, r.unsaved[r.self] = servers, true
	}
}

// isFull goes by a partner's card, or else by what it said in its handshake.
func (r *repository) isFull(p partner) bool {
	if c := r.cards[p.member]; c != nil {
		return c.full()
	}
	return p.full
}

// askedMax is how many names a partial repository wants before it forgets those that nobody has.
const askedMax = 4096

// knows reports whether the repository has all the cards with a tag.
func (r *repository) knows(t tag) bool {
	since, asked := r.Asked[t]
	return r.own().full() || asked && since <= r.Answered
}

// ask adds a tag to a partial repository's interest, and reports whether that is new.
func (r *repository) ask(t tag) bool {
	if _, asked := r.Asked[t]; asked || r.own().full() {
		return false
	}
	if len(r.Asked) >= askedMax {
		maps.DeleteFunc(r.Asked, func(t tag, _ uint64) bool { return len(r.find(t)) == 0 })
	}
	r.Version = after(r.Version)
	r.Asked[t], r.unsaved[r.self] = r.Version, true
	return true
}
