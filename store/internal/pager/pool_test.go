package pager

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/vfs"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAPoolTakesLittleMoreThanItsSizeAndGivesItBackWhenItShrinks(t *testing.T) {
	const large, small, slack = 32 << 20, 1 << 20, 8 << 20
	p, before := New(vfs.OS{}, t.TempDir()), liveBytes()
	defer p.Close()
	set := p.Sets[0]
	set.Pool.Resize(large)
	refs := make([]Ref, large*3/2/PageBytes)
	require.NoError(t, set.Grow(len(refs)))
	for i := range refs {
		r, page, err := set.New()
		require.NoError(t, err)
		refs[i], page[HeaderBytes], page[PageBytes-1] = r, byte(i), byte(i>>8)
		require.NoError(t, set.Trim())
	}
	require.InDelta(t, large, liveBytes()-before, slack)

	set.Pool.Resize(small)
	require.Less(t, liveBytes()-before, int64(2*small))
	for i, r := range refs {
		page, err := set.Read(r)
		require.NoError(t, err)
		require.Equal(t, i, int(page[PageBytes-1])<<8|int(page[HeaderBytes]))
		require.NoError(t, set.Trim())
	}
}
