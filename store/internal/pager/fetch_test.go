package pager

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/vfs/crashfs"
)

// A rival takes the lock first, when a fetch that has read its page wants it back.
type rival func()

func (r rival) Lock() { r() }
func (rival) Unlock() {}

// evicted returns a page that starts with a 1, and is only in the file.
func evicted(t *testing.T) (s *Set, r Ref, evict func()) {
	t.Helper()
	p := New(crashfs.New(1).FS(), "/")
	t.Cleanup(p.Close)
	s = p.Sets[0]
	r, page, err := s.New()
	require.NoError(t, err)
	page[HeaderBytes] = 1
	evict = func() {
		require.NoError(t, s.Trim())
		require.Nil(t, s.Cached(r))
	}
	evict()
	return s, r, evict
}

func TestAFetchCachesItsPage(t *testing.T) {
	s, r, _ := evicted(t)
	var mu sync.Mutex
	mu.Lock()
	s.Fetch(r, &mu)
	require.EqualValues(t, 1, s.Cached(r)[HeaderBytes])
	require.Empty(t, s.fetching)
}

func TestAFetchDropsAPageThatWasRewrittenMeanwhile(t *testing.T) {
	s, r, evict := evicted(t)
	s.Fetch(r, rival(func() {
		_, page, err := s.Edit(r)
		require.NoError(t, err)
		page[HeaderBytes] = 2
		evict()
	}))
	page, err := s.Read(r)
	require.NoError(t, err)
	require.EqualValues(t, 2, page[HeaderBytes])
}
