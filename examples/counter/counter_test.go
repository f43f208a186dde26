package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// addIn opens the counter in dir, adds to it, and closes it.
func addIn(t *testing.T, dir string, numbers ...string) (int64, error) {
	t.Helper()
	log, c, err := open(dir)
	require.NoError(t, err)
	err = add(t.Context(), log, numbers...)
	require.NoError(t, log.Close())
	return c.value.Load(), err
}

func assertAdds(t *testing.T, want int64, dir string, numbers ...string) {
	t.Helper()
	got, err := addIn(t, dir, numbers...)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAllNumbersAreAddedOrNone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	assertAdds(t, 3, dir, "5", "-2")
	got, err := addIn(t, dir, "10", "ten")
	require.ErrorContains(t, err, `"ten"`)
	assert.EqualValues(t, 3, got)
	assertAdds(t, 4, dir, "1")
}

func TestDamagedSnapshotIsRebuiltOnceRemoved(t *testing.T) {
	dir := t.TempDir()
	assertAdds(t, 5, dir, "5")
	assertAdds(t, 7, dir, "2")
	snapshot := filepath.Join(dir, "counter")
	require.NoError(t, os.Truncate(snapshot, 12))
	_, _, err := open(dir)
	require.ErrorContains(t, err, "remove it")
	require.NoError(t, os.Remove(snapshot))
	assertAdds(t, 7, dir)
}

func TestCrashKeepsOnlyWhatWasCommitted(t *testing.T) {
	const crashIn = "COUNTER_CRASH_IN"
	if dir := os.Getenv(crashIn); dir != "" {
		log, _, err := open(dir)
		require.NoError(t, err)
		require.NoError(t, log.Begin().Change(t.Context(), "counter", []byte("100"), []byte("-100")))
		require.NoError(t, log.Checkpoint(t.Context())) // the snapshot has the 100, and not the 5
		require.NoError(t, add(t.Context(), log, "5"))
		os.Exit(3)
	}
	dir := t.TempDir()
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), crashIn+"="+dir)
	out, err := child.CombinedOutput()
	require.EqualError(t, err, "exit status 3", string(out))

	saved := &counter{path: filepath.Join(dir, "counter")}
	_, err = saved.Load(nil)
	require.NoError(t, err)
	assert.EqualValues(t, 100, saved.value.Load())
	assertAdds(t, 5, dir)
}
