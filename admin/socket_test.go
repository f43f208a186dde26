//go:build unix

package admin_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

func listening(t *testing.T, dir string) (*store.Store, *admin.Socket) {
	t.Helper()
	s, err := store.Open(dir, store.Options{Log: logmgr.Options{DataSetSize: 256 << 10}})
	require.NoError(t, err)
	socket, err := admin.New(s).Listen()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = socket.Close(), s.Close() })
	return s, socket
}

func dialled(t *testing.T, dir string) *admin.Client {
	t.Helper()
	c, err := admin.Dial(dir)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestTheSocketIsPrivateAndWorksAtALongPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("d", 200))
	s, socket := listening(t, dir)
	for name, want := range map[string]os.FileMode{"admin": 0o700, "admin/socket": 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm())
	}
	_, err := admin.New(s).Listen()
	assert.ErrorContains(t, err, "already")

	c := dialled(t, dir)
	expect(t, c, admin.OK, "DEFINE QLOCAL(Q)")
	status, err := c.Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []admin.QueueStatus{{Name: "Q"}}, status.Store.Queues)

	require.NoError(t, socket.Close())
	assert.NoFileExists(t, filepath.Join(dir, "admin/socket"))
	_, err = c.Execute(t.Context(), "DISPLAY LOG")
	assert.ErrorContains(t, err, "lost the program")
}

func TestASocketLeftByACrashIsReplaced(t *testing.T) {
	dir := t.TempDir()
	s, socket := listening(t, dir)
	path := filepath.Join(dir, "admin/socket")
	require.NoError(t, os.Rename(path, path+"~"))
	require.NoError(t, socket.Close())
	require.NoError(t, s.Close())
	require.NoError(t, os.Rename(path+"~", path))
	_, err := admin.Dial(dir)
	require.Error(t, err)

	listening(t, dir)
	expect(t, dialled(t, dir), admin.OK, "DISPLAY LOG")
}

func TestMessagesThatAreNotConfirmedGoBack(t *testing.T) {
	dir := t.TempDir()
	s, socket := listening(t, dir)
	want := [][]byte{[]byte("one"), []byte("\xff")}
	first := dialled(t, dir)
	bodies, err := queueOf(t, first, "Q", "one", "\xff").Take(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, bodies)
	require.NoError(t, first.Close())
	require.Eventually(t, func() bool { return len(s.Log().Units()) == 0 }, 5*time.Second, time.Millisecond)

	q := queueOf(t, dialled(t, dir), "Q")
	require.Eventually(t, func() bool {
		bodies, _ := q.Take(t.Context())
		return assert.ObjectsAreEqual(want, bodies)
	}, 5*time.Second, time.Millisecond)
	require.NoError(t, socket.Close())
	assert.Error(t, q.Confirm())
	assert.EqualValues(t, 2, s.Queues()[0].Entries)
}

func TestAnInterruptedPutSaysThatItDidNothing(t *testing.T) {
	dir := t.TempDir()
	s, _ := listening(t, dir)
	q := queueOf(t, dialled(t, dir), "Q")
	require.NoError(t, s.Log().Suspend(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := q.Put(ctx, [][]byte{[]byte("one")})
	s.Log().Resume()
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.NotErrorIs(t, err, store.ErrUnknownOutcome)
	assert.Zero(t, s.Queues()[0].Entries)
}

func TestDisplaysAnswerWhileAWriterWaits(t *testing.T) {
	dir := t.TempDir()
	s, _ := listening(t, dir)
	q := queueOf(t, dialled(t, dir), "Q")
	require.NoError(t, s.Log().Suspend(t.Context()))
	put := make(chan error)
	go func() {
		_, err := q.Put(t.Context(), [][]byte{[]byte("one")})
		put <- err
	}()
	time.Sleep(50 * time.Millisecond)
	c := dialled(t, dir)
	for _, command := range []string{"DIS LOG", "DIS USAGE", "DIS QL(*)", "DIS CONN(*)", "RESUME QMGR LOG"} {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		reply, err := c.Execute(ctx, command)
		cancel()
		if !assert.NoError(t, err, command) {
			s.Log().Resume()
			break
		}
		assert.Equal(t, admin.OK, reply.Outcome, command)
	}
	assert.NoError(t, <-put)
}
