package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A view is all that the input has from one queue manager.
type view struct {
	local    string
	listings []*listing
	entries  map[entryKey]*Entry
	clusters map[string]*Cluster
	vague    map[listed]kinds // what the entries that lack an attribute may be
	unsure   string           // why nothing in it can be called sound
	changed  bool             // between two commands, so a fault may be mended already
}

type listed struct {
	listing *listing
	cluster string
}

func (v *view) judge(r *Report) {
	v.merge()
	if len(v.clusters) == 0 {
		r.doubt(v.local, "", cmp.Or(v.unsure, "no entry is shown: it is in no cluster, or a filter hid them all"))
	}
	m := newMender(v.local, v.entries)
	for _, name := range slices.Sorted(maps.Keys(v.clusters)) {
		c := v.clusters[name]
		if own := c.having(receivers); len(own) > 0 {
			c.Role = roles[own[0].QMType]
		}
		shown, told := v.coverage(name)
		var findings []Finding
		if !v.changed {
			findings = apply(c, told, m)
		}
		r.Findings = append(r.Findings, findings...)
		switch reason := cmp.Or(v.unsure, c.lack(shown, told)); {
		case reason != "":
			c.Verdict = CannotJudge
			r.doubt(v.local, name, reason)
		case len(findings) > 0:
			c.Verdict = Faulty
		default:
			c.Verdict = Sound
		}
		r.Clusters = append(r.Clusters, *c)
	}
}

// merge joins the parts of each entry, which several commands may have shown.
func (v *view) merge() {
	v.entries, v.clusters = make(map[entryKey]*Entry, len(v.listings[0].entries)), map[string]*Cluster{}
	for _, l := range v.listings {
		v.unsure = cmp.Or(v.unsure, l.damage)
		for _, e := range l.entries {
			if known := v.entries[e.key()]; known == nil {
				v.add(e)
			} else if !known.merge(&e) {
				v.unsure, v.changed = fmt.Sprintf("the input shows %s in two states: give only the newest output", e.Name), true
			}
		}
	}
	v.vague = map[listed]kinds{}
	for _, l := range v.listings {
		for i := range l.entries {
			if part := &l.entries[i]; part.vague() && v.entries[part.key()].vague() {
				v.vague[listed{l, part.Cluster}] |= v.entries[part.key()].kinds()
			}
		}
	}
}

func (v *view) add(e Entry) {
	c := v.clusters[e.Cluster]
	if c == nil {
		c = &Cluster{Name: e.Cluster, QueueManager: v.local}
		v.clusters[e.Cluster] = c
	}
	v.entries[e.key()], c.Entries = &e, append(c.Entries, &e)
}

// coverage returns the kinds of entry in a cluster of which every one was shown, and those of which every one was
// also told from the rest. Only of these does absence prove anything.
func (v *view) coverage(cluster string) (shown, told kinds) {
	for _, l := range v.listings {
		if l.damage == "" && (l.echoed || v.seemsWhole(l)) {
			shows := l.shows(v.local, cluster)
			shown |= shows
			told |= shows &^ v.vague[listed{l, cluster}]
		}
	}
	return shown, told
}

// seemsWhole reports whether nothing suggests that a listing with no echo was filtered: no other has an entry that it
// lacks, and it is not of a full repository that knows only itself.
func (v *view) seemsWhole(l *listing) bool {
	return len(l.entries) >= len(v.entries) &&
		slices.ContainsFunc(l.entries, func(e Entry) bool { return e.kinds() != receivers&fulls })
}
