package cluster

import (
	"cmp"
	"slices"
	"time"

	"example.com/reclog/mq/channel"
)

// A tag is something that a member can be looked up by.
type tag string

const repositoryTag tag = "repository"

func queueTag(name string) tag  { return tag("queue " + name) }
func memberTag(name string) tag { return tag("member " + name) }

// A card is all that a member says of itself in one cluster. The one with the highest version stands, so cards can
// travel by any path, in any order, and more than once. It is never changed once it is made.
type card struct {
	Member   string             `json:"member"`
	Version  uint64             `json:"version"`
	Joined   uint64             `json:"joined"` // since when it has remembered what it was told
	Receiver channel.Definition `json:"receiver"`
	// Tags are sorted, and there are none once it has left. Former are those that it has given up, latest last, so
	// that whoever looked it up by one hears of that.
	Tags   []tag `json:"tags"`
	Former []tag `json:"former,omitempty"`
}

const formerMax = 4096

func (c *card) has(t tag) bool {
	_, found := slices.BinarySearch(c.Tags, t)
	return found
}

func (c *card) live() bool { return c != nil && len(c.Tags) > 0 }
func (c *card) full() bool { return c != nil && c.has(repositoryTag) }

// concerns reports whether a member that wants these tags, which are sorted, is to hear of the card.
func (c *card) concerns(wanted []tag) bool {
	among := func(t tag) bool { _, found := slices.BinarySearch(wanted, t); return found }
	return slices.ContainsFunc(c.Tags, among) || slices.ContainsFunc(c.Former, among)
}

// next returns the card's successor.
func (c card) next(version uint64, tags []tag) *card {
	was := slices.Concat(c.Former, c.Tags)
	c.Version, c.Tags = version, tags
	c.Former = slices.DeleteFunc(was, c.has)
	c.Former = c.Former[max(len(c.Former)-formerMax, 0):]
	return &c
}

func (c *card) check() error {
	return cmp.Or(channel.CheckName("queue manager", c.Member), automatic(c).Check())
}

// after returns a version above another. It follows the clock, so that a member made anew outbids its old cards.
func after(version uint64) uint64 { return max(version+1, uint64(max(time.Now().UnixMicro(), 0))) }

// An interest is what one member wants to be kept told of by another.
type interest struct {
	Version uint64 `json:"version"`
	Tags    []tag  `json:"tags"` // sorted
}

// An update is a message from one member's repository to another's.
type update struct {
	Cluster  string    `json:"cluster"`
	From     string    `json:"from"`
	Cards    []*card   `json:"cards,omitempty"`
	Interest *interest `json:"interest,omitempty"`

	// A full repository tells the members that it serves which version of their interest it has answered in full,
	// and of the other full repositories.
	Answered     uint64   `json:"answered,omitempty"`
	Repositories []string `json:"repositories,omitempty"`
}
