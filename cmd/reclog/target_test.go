//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/reclog/admin"
	"example.com/reclog/logmgr"
	"example.com/reclog/store"
)

func run(t *testing.T, cmd *cobra.Command, input string, args ...string) (string, error) {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	defer out.Close()
	defer func(was *os.File) { os.Stdout = was }(os.Stdout)
	os.Stdout = out
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetIn(strings.NewReader(input))
	cmd.SetArgs(args)
	runErr := cmd.Execute()
	text, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	return string(text), runErr
}

func TestCommandsReachARunningStore(t *testing.T) {
	dir := t.TempDir()
	s, err := store.Open(dir, store.Options{Log: logmgr.Options{DataSetSize: 1 << 20}})
	require.NoError(t, err)
	defer s.Close()
	_, err = run(t, statusCommand(), "", dir)
	assert.ErrorContains(t, err, "admin.New(s).Listen()")

	socket, err := admin.New(s).Listen()
	require.NoError(t, err)
	defer socket.Close()
	_, err = run(t, mqscCommand(), "DEFINE QLOCAL(Q) MAXDEPTH(5000)", dir)
	require.NoError(t, err)
	fits := strings.Repeat("order\n\n", 2500)
	_, err = run(t, putCommand(), fits+"one more\n", dir, "Q")
	assert.ErrorContains(t, err, "line 5001 and those after it were not put")

	out, err := run(t, statusCommand(), "", dir, "--json")
	require.NoError(t, err)
	assert.Contains(t, out, `"depth":5000`)
	_, err = run(t, getCommand(), "", dir, "R")
	assert.ErrorContains(t, err, `the store has "Q"`)
	out, err = run(t, getCommand(), "", dir, "Q")
	require.NoError(t, err)
	assert.Equal(t, fits, out)
	assert.Zero(t, s.Queues()[0].Entries)
}
