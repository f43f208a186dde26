package btree

import (
	"sync"

	"example.com/reclog/store/internal/pager"
)

// A survey lists the pages of a tree. Those that only an unreadable one points to are left out.
type survey struct {
	nodes, blobs []pager.Ref
	done         int // nodes that have been read
}

// Survey reads the tree for a Drop, which then need not. It releases mu at each page, and gives up if the tree changes
// or proceed returns false.
func (t *Tree) Survey(mu sync.Locker, proceed func() bool) {
	if t.survey == nil && t.Root != 0 {
		t.survey = &survey{nodes: []pager.Ref{t.Root}}
	}
	s, set, n := t.survey, t.Set, node{new([pager.PageBytes]byte)}
	for ; s != nil && t.survey == s && s.done < len(s.nodes) && proceed(); s.done++ {
		if set.Copy(n.Page, s.nodes[s.done], mu) != nil {
			continue
		} else if !n.leaf() {
			for at := range n.count() + 1 {
				s.nodes = append(s.nodes, n.child(at))
			}
			continue
		}
		for i := range n.count() {
			if _, blob, length := n.cell(i).parts(); length > 0 {
				s.blobs = set.AppendBlobRefs(s.blobs, blob, length, mu)
			}
		}
	}
}

// kept is a lock that is never really released.
type kept struct{}

func (kept) Lock()   {}
func (kept) Unlock() {}

// Drop empties the tree.
func (t *Tree) Drop() {
	if t.Survey(kept{}, func() bool { return true }); t.survey != nil {
		for _, r := range append(t.survey.nodes, t.survey.blobs...) {
			t.Set.Release(r)
		}
	}
	t.Root, t.survey = 0, nil
}
