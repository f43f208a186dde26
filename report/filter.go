package report

import (
	"bytes"
	"slices"
	"strings"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// A Filter selects records. A record must satisfy each field that is set, and any one element of a list.
type Filter struct {
	// The bounds are inclusive, as in CSQ1LOGP. An end of 0 is none.
	RBAStart, RBAEnd   rba.RBA
	LRSNStart, LRSNEnd rba.LRSN

	URIDs    []rba.RBA
	Managers []string // in any letter case
	Types    []logmgr.RecordType
	Data     [][]byte // anywhere in the expanded data

	PageSets []int
	// Queues and Tables count as one list. A name that ends in * stands for all that start like it.
	Queues, Tables []string
	MessageIDs     []string
}

func (f *Filter) needsData() bool {
	return len(f.Data)+len(f.PageSets)+len(f.Queues)+len(f.Tables)+len(f.MessageIDs) > 0
}

// narrows reports whether anything but the bounds is set.
func (f *Filter) narrows() bool {
	return f.needsData() || len(f.URIDs)+len(f.Managers)+len(f.Types) > 0
}

// matches tests all but the bounds, which the reader keeps to.
func (f *Filter) matches(e *entry) bool {
	return anyOf(f.URIDs, func(urid rba.RBA) bool { return urid == e.URID }) &&
		anyOf(f.Types, func(t logmgr.RecordType) bool { return t == e.Type }) &&
		anyOf(f.Managers, func(name string) bool { return strings.EqualFold(name, e.log.managers[e.RM]) }) &&
		anyOf(f.PageSets, func(want int) bool { return want == e.pageSet() }) &&
		anyOf(f.MessageIDs, func(id string) bool { return e.ofStore && id == string(e.change.ID) || e.pursued() }) &&
		(len(f.Queues)+len(f.Tables) == 0 || e.ofStore && (named(f.Queues, e.change.Queue) || named(f.Tables, e.change.Table))) &&
		anyOf(f.Data, func(data []byte) bool { return bytes.Contains(e.Data, data) })
}

func anyOf[T any](list []T, test func(T) bool) bool {
	return len(list) == 0 || slices.ContainsFunc(list, test)
}

func named(patterns []string, name []byte) bool {
	return len(name) > 0 && slices.ContainsFunc(patterns, func(pattern string) bool {
		if prefix, generic := strings.CutSuffix(pattern, "*"); generic {
			return prefix == string(name[:min(len(name), len(prefix))])
		}
		return pattern == string(name)
	})
}
