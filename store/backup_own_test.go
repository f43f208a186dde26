package store_test

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/logmgr"
)

// A bulky is a resource whose image claims a size.
type bulky struct {
	tally
	bytes int64
}

func (b *bulky) ImageBytes() int64 { return b.bytes }

// inflateArchives stops the store, and has its catalogue say that its first archive is this large.
func (v *vault) inflateArchives(bytes int64) {
	v.abandon()
	dir := bsds.ReadDirectory(v.disk.FS(), v.dir)
	boot := bsds.NewStore(v.disk.FS(), event.Log{}, dir.State, [...]*bsds.Directory{bsds.Primary: dir, bsds.Mirror: nil}, [bsds.Mirror + 1]io.Closer{})
	defer boot.Close()
	require.NoError(v.t, boot.Update(func(s *bsds.State) error {
		s.Archives[0].Bytes = bytes
		return nil
	}))
}

func TestAStoreBacksItselfUpWhenItsArchivesPassBothAGibibyteAndItsSize(t *testing.T) {
	const gibibyte, margin = 1 << 30, 2 << 20
	for _, c := range []struct{ image, threshold int64 }{{0, gibibyte}, {3 * gibibyte, 3 * gibibyte}} {
		synctest.Test(t, func(t *testing.T) {
			v := newVault(t, func(o *logmgr.Options) {
				o.Resources = map[string]logmgr.Resource{"tally": &bulky{tally{dir: "/store"}, c.image}}
			})
			v.write(1)
			v.offload()
			v.inflateArchives(c.threshold - margin)
			v.open()
			synctest.Wait()
			require.Empty(t, v.Log().Backups())

			for len(v.Log().Backups()) == 0 {
				require.Less(t, v.serial, 2*margin/1500, "the archives have passed the threshold")
				v.write(50)
				v.offload()
				time.Sleep(time.Second)
			}
			v.write(50)
			v.offload()
			time.Sleep(time.Second)
			own := v.Log().Backups()
			require.Len(t, own, 1)
			require.True(t, own[0].Own)
			require.Less(t, own[0].RBA, v.Log().Bounds().End-50*1500, "only the archives since the backup count towards the next")
		})
	}
}
