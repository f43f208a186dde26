package s3

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/archive/archivetest"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

func TestALostDiskIsRestoredFromTheBucketTwice(t *testing.T) {
	onEachServer(t, func(t *testing.T, s *server) {
		ctx, dir := t.Context(), filepath.Join(t.TempDir(), "shop")
		opts := logmgr.Options{DataSetSize: 4 << 20, Archive: archive.Options{To: s.url(""), Open: Open}}
		bodies := slices.Collect(slices.Chunk(archivetest.Content(24<<20), 1<<20))
		update := func(shop *store.Store, bodies [][]byte, change func(*store.Tx, *store.Queue, []byte) error) {
			q, err := shop.Queue(ctx, "ORDERS")
			require.NoError(t, err)
			for _, body := range bodies {
				require.NoError(t, shop.Update(ctx, func(tx *store.Tx) error { return change(tx, q, body) }))
			}
		}
		put := func(tx *store.Tx, q *store.Queue, body []byte) error { return tx.Enqueue(q, store.Message{Body: body}) }

		for generation := range slices.Chunk(bodies, len(bodies)/2) {
			shop, err := store.Open(dir, store.Options{Log: opts})
			require.NoError(t, err)
			update(shop, generation[:len(generation)-2], put)
			backup, err := shop.Backup(ctx)
			require.NoError(t, err)
			update(shop, generation[len(generation)-2:], put)
			require.NoError(t, shop.Log().Offload(ctx))
			require.NoError(t, shop.Log().VerifyBackups(ctx))
			require.NoError(t, shop.Close())

			require.NoError(t, os.RemoveAll(dir))
			done, err := store.Restore(ctx, s.url(""), dir, logmgr.RestoreOptions{Log: opts})
			require.NoError(t, err)
			require.Equal(t, backup.Name, done.Backup)
		}

		shop, err := store.Open(dir, store.Options{Log: opts})
		require.NoError(t, err)
		defer shop.Close()
		update(shop, bodies, func(tx *store.Tx, q *store.Queue, body []byte) error {
			m, err := tx.Dequeue(q)
			require.True(t, err != nil || slices.Equal(body, m.Body), "a message is not the one that was put")
			return err
		})
		require.Zero(t, shop.Queues()[0].Entries)
	})
}
