package btree

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/store/internal/pager"
	"example.com/reclog/vfs/crashfs"
)

type entry struct {
	tag   uint64
	value string
}

// A rig is a tree, and the map that it must match.
type rig struct {
	Tree
	t            *testing.T
	rand         *rand.Rand
	disk         *crashfs.Disk
	pages        *pager.Pager
	prefix       string
	valueBytes   int
	source       string
	serial       int
	model, saved map[string]entry
	keys         []string // that have been put, and may be gone
}

func newRig(t *testing.T, seed uint64) *rig {
	source := make([]byte, 64<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(source)
	r := &rig{t: t, rand: rand.New(rand.NewPCG(seed, 0)), disk: crashfs.New(seed), source: string(source), model: map[string]entry{}}
	r.prefix = strings.Repeat("p", []int{0, sharedMax - 3, KeyBytesMax - 24, KeyBytesMax - 24}[seed%4])
	r.valueBytes = []int{20, 600, inlineBytesMax + 200}[seed%3]
	r.open()
	r.save(0)
	return r
}

func (r *rig) open() {
	r.pages = pager.New(r.disk.FS(), "/")
	r.Tree = Tree{Set: r.pages.Sets[0], Scratch: new(Scratch)}
	r.Set.Pool.Resize(int64(1+r.rand.IntN(40)) * pager.PageBytes)
}

func (r *rig) newKey() string {
	if r.serial++; r.serial/200%3 == 0 {
		return fmt.Sprintf("%s%08d", r.prefix, r.serial)
	}
	key := []byte(r.prefix)
	if r.rand.IntN(20) == 0 {
		key = key[:r.rand.IntN(len(key)+1)]
	}
	for range r.rand.IntN(25) {
		key = append(key, "\x00\x00a\xff"[r.rand.IntN(4)])
	}
	return string(key)
}

func (r *rig) oldKey() string {
	if len(r.keys) == 0 {
		return r.newKey()
	}
	return r.keys[r.rand.IntN(len(r.keys))]
}

// look may leave a trail, to this key or another, for the next change.
func (r *rig) look(key string) {
	for range r.rand.IntN(3) {
		_, found, err := r.Get([]byte(key))
		if r.had(key, found, err); r.rand.IntN(2) == 0 {
			return
		}
		key = r.oldKey()
	}
}

func (r *rig) put(key string) {
	r.look(key)
	size := r.rand.IntN(r.valueBytes)
	if r.rand.IntN(50) == 0 {
		size = r.rand.IntN(3 * pager.PageBytes)
	}
	e := entry{r.rand.Uint64(), r.source[r.rand.IntN(1000):][:size]}
	old, found, err := r.Put([]byte(key), e.tag, []byte(e.value))
	r.had(key, found, err)
	require.Equal(r.t, r.model[key].tag, old)
	r.model[key], r.keys = e, append(r.keys, key)
}

func (r *rig) had(key string, found bool, err error) {
	require.NoError(r.t, err)
	_, want := r.model[key]
	require.Equal(r.t, want, found, "key %q", key)
}

func (r *rig) delete(key string) {
	deleted, err := r.Delete([]byte(key), func(Item) bool { return true })
	r.had(key, deleted, err)
	delete(r.model, key)
}

func (r *rig) change() {
	key, tag := r.oldKey(), r.rand.Uint64()
	was := r.model[key]
	r.look(key)
	switch r.rand.IntN(10) {
	case 0:
		r.delete(key)
	case 1:
		old, found, err := r.Retag([]byte(key), tag)
		if r.had(key, found, err); found {
			require.Equal(r.t, was.tag, old)
			r.model[key] = entry{tag, was.value}
		}
	case 2:
		to := r.newKey()
		to = to[:min(len(to), len(key))]
		found, err := r.Move([]byte(key), []byte(to), tag)
		if r.had(key, found, err); found {
			delete(r.model, key)
			r.model[to], r.keys = entry{tag, was.value}, append(r.keys, to)
		}
	case 3:
		it, found, err := r.Get([]byte(key))
		if r.had(key, found, err); found {
			r.matches(it, key)
		}
		deleted, err := r.Delete([]byte(key), func(Item) bool { return false })
		require.NoError(r.t, err)
		require.False(r.t, deleted)
	case 4:
		r.put(key)
	default:
		r.put(r.newKey())
	}
}

func (r *rig) matches(it Item, key string) {
	value, err := r.CopyValue(it)
	require.NoError(r.t, err)
	require.True(r.t, string(it.Key()) == key && entry{it.Tag(), string(value)} == r.model[key], "got key %q for %q", it.Key(), key)
}

// An interloper is a lock whose other user runs whenever a save lets go of it.
type interloper func()

func (interloper) Lock()     {}
func (i interloper) Unlock() { i() }

// save takes a snapshot, and makes so many changes between each two of its writes.
func (r *rig) save(changes int) {
	r.saved = maps.Clone(r.model)
	meanwhile := interloper(func() {
		for range changes {
			r.change()
		}
	})
	save := r.pages.Snapshot(1, le.AppendUint64(nil, uint64(r.Root)), meanwhile)
	meanwhile()
	require.NoError(r.t, save())
}

func (r *rig) reload() {
	r.disk.PowerCut()
	r.open()
	_, catalog, err := r.pages.Load()
	require.NoError(r.t, err)
	r.Root, r.model = pager.Ref(le.Uint64(catalog)), maps.Clone(r.saved)
}

// check compares the tree with the model, and its pages with those in use.
func (r *rig) check() {
	for _, from := range []string{"", r.newKey()} {
		keys := slices.Sorted(maps.Keys(r.model))
		first, _ := slices.BinarySearch(keys, from)
		keys = keys[first:]
		require.NoError(r.t, r.Ascend([]byte(from), func(it Item) bool {
			require.NotEmpty(r.t, keys)
			r.matches(it, keys[0])
			keys = keys[1:]
			return true
		}))
		require.Empty(r.t, keys)
	}
	const rootsAndDirectory = 3
	require.Equal(r.t, rootsAndDirectory+r.countPages(r.Root, map[uint64]bool{}), r.Set.Pages()-r.Set.Free()-r.Set.Pending())
}

func (r *rig) countPages(ref pager.Ref, places map[uint64]bool) int {
	if ref == 0 {
		return 0
	}
	require.False(r.t, places[uint64(ref>>32)], "a page is used twice")
	places[uint64(ref>>32)] = true
	page, err := r.Set.Read(ref)
	require.NoError(r.t, err)
	n := node{pager.Page(bytes.Clone(page[:]))}
	pages := 1 + r.countPages(n.child(0), places)
	for i := range n.count() {
		if !n.leaf() {
			pages += r.countPages(n.child(i+1), places)
		} else {
			_, _, blobBytes := n.cell(i).parts()
			pages += pager.BlobPages(blobBytes)
		}
	}
	return pages
}

// thin deletes all but a few keys, from the front or at random.
func (r *rig) thin(keep int) {
	keys := slices.Sorted(maps.Keys(r.model))
	if r.rand.IntN(2) == 0 {
		r.rand.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	}
	for _, key := range keys[:max(len(keys)-keep, 0)] {
		r.delete(key)
	}
}

// A rival works whenever the lock is released.
type rival func()

func (rival) Lock()     {}
func (r rival) Unlock() { r() }

// surveyBesideChanges leaves a survey that is whole, cut short or spoilt.
func (r *rig) surveyBesideChanges() {
	for range r.rand.IntN(3) {
		odds := 1 + r.rand.IntN(500)
		r.Survey(rival(func() {
			if r.rand.IntN(odds) == 0 {
				r.change()
			}
		}), func() bool { return r.rand.IntN(odds) > 0 })
	}
}

func TestATreeMatchesASortedMapAndAccountsForEveryPage(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r := newRig(t, seed)
			for range 12 {
				for range r.rand.IntN(600) {
					r.change()
				}
				switch r.rand.IntN(10) {
				case 0, 5:
					r.surveyBesideChanges()
					r.Drop()
					clear(r.model)
				case 1, 2:
					r.thin(r.rand.IntN(100))
				case 3, 4:
					r.reload()
				default:
					r.save(r.rand.IntN(8))
				}
				r.check()
			}
			r.thin(0)
			r.check()
			require.LessOrEqual(t, r.countPages(r.Root, map[uint64]bool{}), 1)
		})
	}
}

func TestTheLongestInlineValuesCanMoveToLongerKeys(t *testing.T) {
	r := newRig(t, 0)
	for _, n := range r.rand.Perm(200) {
		key := fmt.Sprintf("%04d", n)
		to, e := key+strings.Repeat("x", 16), entry{1, r.source[n:][:inlineBytesMax-len(key)]}
		_, _, err := r.Put([]byte(key), 0, []byte(e.value))
		require.NoError(t, err)
		_, err = r.Move([]byte(key), []byte(to), e.tag)
		require.NoError(t, err)
		r.model[to] = e
	}
	r.check()
}
