package store_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/reclog/store"
)

// slots is how many transactions can be open or in doubt. Each keeps to the keys that start with its slot's number,
// so that one goroutine can run them all.
const slots = 4

func slotName(slot int) string { return fmt.Sprint(slot) }

// An address is a key of a table, or the id of a message. Ids sort in the order of enqueueing.
type address struct{ object, key string }

func isQueue(object string) bool { return object[0] == 'Q' }

// An item is a value or a message.
type item struct {
	value, correlation string
	priority, attempts int
	due                int64
}

// An edit is a change, as the model and the feed have it.
type edit struct {
	action store.Action
	address
	item
}

func (e edit) String() string {
	return fmt.Sprintf("%s %s %.8q: %d bytes, correlation %q, priority %d, attempts %d, due %d",
		e.action, e.object, e.key, len(e.value), e.correlation, e.priority, e.attempts, e.due)
}

// A model is all that a store has made durable.
type model struct {
	objects  map[string]int // the page set of each
	items    map[address]item
	prepared map[int][]edit // by slot
	feed     [][]edit       // the commits that the feed is not done with
}

func (m *model) clone() *model {
	return &model{maps.Clone(m.objects), maps.Clone(m.items), maps.Clone(m.prepared), slices.Clone(m.feed)}
}

func (m *model) commit(edits ...edit) {
	if len(edits) > 0 {
		m.feed = append(m.feed, edits)
	}
	applyEdits(m.items, edits)
}

func applyEdits(items map[address]item, edits []edit) {
	for _, e := range edits {
		switch e.action {
		case store.ActionSet, store.ActionEnqueue:
			items[e.address] = e.item
		case store.ActionDelete, store.ActionDequeue:
			delete(items, e.address)
		case store.ActionClear, store.ActionDrop:
			maps.DeleteFunc(items, func(a address, _ item) bool { return a.object == e.object })
		}
	}
}

// visible returns what a transaction that has made these edits sees of an object, by key. That leaves out what
// others have changed.
func (m *model) visible(object, prefix string, own []edit, others [][]edit) (seen []edit) {
	items := maps.Clone(m.items)
	applyEdits(items, own)
	for _, e := range slices.Concat(others...) {
		delete(items, e.address)
	}
	for a, it := range items {
		if a.object == object && strings.HasPrefix(a.key, prefix) {
			seen = append(seen, edit{address: a, item: it})
		}
	}
	slices.SortFunc(seen, byKey)
	return seen
}

func byKey(a, b edit) int { return cmp.Compare(a.key, b.key) }

// depths counts the entries of each object, with the edits of unfinished transactions.
func (m *model) depths(unfinished [][]edit) map[string]int64 {
	items, depths := maps.Clone(m.items), map[string]int64{}
	applyEdits(items, slices.Concat(unfinished...))
	for name := range m.objects {
		depths[name] = 0
	}
	for a := range items {
		depths[a.object]++
	}
	return depths
}

var errMismatch = errors.New("the store is not as the model is")

func mismatch(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errMismatch, fmt.Sprintf(format, args...))
}

// sameEdits ignores when messages fall due, which only the order of delivery shows.
func sameEdits(what string, got, want []edit) error {
	for i := range max(len(got), len(want)) {
		var g, w edit
		if i < len(got) {
			g = got[i]
		}
		if i < len(want) {
			w = want[i]
		}
		if g.due = w.due; g != w {
			return mismatch("%s has %d entries, want %d; number %d is {%v}, want {%v}", what, len(got), len(want), i, g, w)
		}
	}
	return nil
}

func messageEdit(queue string, m store.Message) edit {
	return edit{address: address{queue, m.ID}, item: item{value: string(m.Body), correlation: m.CorrelationID, priority: m.Priority, attempts: m.Attempts}}
}
