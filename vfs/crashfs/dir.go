package crashfs

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A node is a *file or a *dir.
type node interface {
	cutPower(*rand.Rand)
	pagesUsed() int64
	// clone copies the node. A node may have a durable name and an unsynced one, so the copies made so far
	// are kept in clones.
	clone(clones map[node]node) node
}

type dir struct {
	entries, durable entries
	unsynced         []dirChange
}

type entries map[string]node

// A dirChange makes a name stand for another node, where nil is none. That node loses any other name.
type dirChange struct {
	name          string
	before, after node
}

func newDir() *dir { return &dir{entries: entries{}, durable: entries{}} }

func (e entries) apply(c dirChange) {
	maps.DeleteFunc(e, func(name string, n node) bool { return name == c.name || n == c.after })
	if c.after != nil {
		e[c.name] = c.after
	}
}

func (d *dir) names() []string { return slices.Sorted(maps.Keys(d.entries)) }

func (d *dir) set(name string, n node) {
	c := dirChange{name, d.entries[name], n}
	d.entries.apply(c)
	d.unsynced = append(d.unsynced, c)
}

func (d *dir) sync() { d.durable, d.unsynced = maps.Clone(d.entries), nil }

// forget keeps the unsynced changes to a name from ever landing.
func (d *dir) forget(name string) {
	d.unsynced = slices.DeleteFunc(d.unsynced, func(c dirChange) bool { return c.name == name })
}

func (d *dir) cutPower(r *rand.Rand) {
	for _, c := range d.unsynced {
		// A name cannot be reused unless the change that freed it landed: that would destroy a file which
		// nobody removed.
		if holder := d.durable[c.name]; r.IntN(2) == 0 && (holder == nil || holder == c.before) {
			d.durable.apply(c)
		}
	}
	d.entries, d.unsynced = maps.Clone(d.durable), nil
	for _, name := range d.names() {
		d.entries[name].cutPower(r)
	}
}

func (d *dir) pagesUsed() (pages int64) {
	for _, n := range d.entries {
		pages += n.pagesUsed()
	}
	return pages
}

func (d *dir) clone(clones map[node]node) node {
	cloneOf := func(n node) node {
		if n != nil && clones[n] == nil {
			clones[n] = n.clone(clones)
		}
		return clones[n]
	}
	c := newDir()
	for name, n := range d.entries {
		c.entries[name] = cloneOf(n)
	}
	for name, n := range d.durable {
		c.durable[name] = cloneOf(n)
	}
	for _, change := range d.unsynced {
		c.unsynced = append(c.unsynced, dirChange{change.name, cloneOf(change.before), cloneOf(change.after)})
	}
	return c
}

// clean returns the form of a path that the rest of the package works with.
func clean(name string) string {
	return path.Join("/", filepath.ToSlash(name[len(filepath.VolumeName(name)):]))
}

func (d *Disk) find(name string) (node, error) {
	var n node = d.root
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		parent, ok := n.(*dir)
		if !ok {
			return nil, syscall.ENOTDIR
		}
		if n = parent.entries[part]; n == nil {
			return nil, fs.ErrNotExist
		}
	}
	return n, nil
}

func (d *Disk) findDir(name string) (*dir, error) { return findAs[*dir](d, name, syscall.ENOTDIR) }

func (d *Disk) findFile(name string) (*file, error) { return findAs[*file](d, name, syscall.EISDIR) }

func findAs[N node](d *Disk, name string, wrongKind error) (N, error) {
	n, err := d.find(name)
	found, ok := n.(N)
	if err == nil && !ok {
		err = wrongKind
	}
	return found, err
}
