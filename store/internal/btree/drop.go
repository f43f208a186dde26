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

// Survey reads the tree for a Drop, which then need not. Given mu, it releases that at each page. It gives up if the
// tree changes or proceed returns false.
func (t *Tree) Survey(mu sync.Locker, proceed func() bool) {
	if t.survey == nil && t.Root != 0 {
		t.survey = &survey{nodes: []pager.Ref{t.Root}}
	}
	s, set, buf := t.survey, t.Set, new([pager.PageBytes]byte)
	for ; s != nil && t.survey == s && s.done < len(s.nodes) && proceed(); s.done++ {
		page, err := set.Glimpse(buf, s.nodes[s.done], mu)
		n := node{page}
		if err != nil || t.survey != s {
			continue
		} else if !n.leaf() {
			for at := range n.count() + 1 {
				s.nodes = append(s.nodes, n.child(at))
			}
			continue
		}
		for i := range n.count() {
			if _, blob, length := n.cell(i).parts(); length > 0 {
				set.EachBlobPage(blob, length, mu, func(r pager.Ref) { s.blobs = append(s.blobs, r) })
			}
		}
	}
}

// Drop empties the tree.
func (t *Tree) Drop() {
	if t.Survey(nil, func() bool { return true }); t.survey != nil {
		for _, r := range append(t.survey.nodes, t.survey.blobs...) {
			t.Set.Release(r)
		}
	}
	t.Root, t.survey = 0, nil
}
