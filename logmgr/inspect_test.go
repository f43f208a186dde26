package logmgr_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/reclog/archive"
	"example.com/reclog/logmgr"
)

func TestAnInspectorReadsArchivesAloneAndLoneFiles(t *testing.T) {
	inBubble(t, archive.Options{To: "/vault"}, func(t *testing.T, r *rig) {
		r.fill(3)
		r.write(2, 100)
		r.close()
		require.NoError(t, r.disk.Copy(r.archives("/vault")[1], "/renamed"))
		require.NoError(t, r.disk.Copy("/log/active.004", "/lone"))
		for path, want := range map[string][]logmgr.Record{"/vault": r.acked[:12], "/renamed": r.acked[4:8], "/lone": r.acked[12:]} {
			r.dir = path
			got, err := collect(r.inspect().All(t.Context(), 0))
			require.NoError(t, err)
			requireSame(t, want, got)
			require.Empty(t, r.damage())
			require.Equal(t, "detached", r.inspect().Map().State)
		}
		require.NoError(t, r.disk.Flip("/renamed", 5000))
		r.dir = "/renamed"
		requireDamage(t, r.damage()[0], "/renamed", dataSet)
		_, err := logmgr.Inspect("/log/bsds.1", logmgr.InspectOptions{FS: r.disk.FS()})
		require.ErrorIs(t, err, logmgr.ErrNoLog)

		other := &rig{t: t, disk: r.disk, dir: "/other", opts: r.opts}
		other.open()
		other.fill(1)
		id := other.Map().ID
		other.close()
		_, err = logmgr.Inspect("/vault", logmgr.InspectOptions{FS: r.disk.FS()})
		require.ErrorContains(t, err, id)
		in, err := logmgr.Inspect("/vault", logmgr.InspectOptions{FS: r.disk.FS(), LogID: id})
		require.NoError(t, err)
		require.EqualValues(t, dataSet, in.Map().Bounds.End)
		require.NoError(t, in.Close())
	})
}

func TestAnInspectorFollowsThroughLapsAndRestarts(t *testing.T) {
	inBubble(t, archive.Options{}, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		var got []logmgr.Record
		var end error
		in := r.inspect()
		go func() { got, end = collect(in.Select(ctx, logmgr.Selection{Follow: true})) }()
		for i := range 6 {
			r.fill(i)
			r.write(1, 10)
			time.Sleep(time.Second)
			r.open()
		}
		cancel()
		synctest.Wait()
		require.ErrorIs(t, end, context.Canceled)
		requireSame(t, r.acked, got)
	})
}
