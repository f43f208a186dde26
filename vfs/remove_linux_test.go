package vfs

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRemovingALargeFileLeavesItWholeForOthers(t *testing.T) {
	want := bytes.Repeat([]byte("archive!"), 3*pieceBytes/8)
	for name, keep := range map[string]func(t *testing.T, path string) (remove string, read func() ([]byte, error)){
		"a reader": func(t *testing.T, path string) (string, func() ([]byte, error)) {
			f, err := os.Open(path)
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, f.Close()) })
			return path, func() ([]byte, error) { return io.ReadAll(f) }
		},
		"a hard link": func(t *testing.T, path string) (string, func() ([]byte, error)) {
			require.NoError(t, os.Link(path, path+".kept"))
			return path, func() ([]byte, error) { return os.ReadFile(path + ".kept") }
		},
		"a symbolic link's target": func(t *testing.T, path string) (string, func() ([]byte, error)) {
			require.NoError(t, os.Symlink(path, path+".link"))
			return path + ".link", func() ([]byte, error) { return os.ReadFile(path) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "file")
			require.NoError(t, os.WriteFile(path, want, 0o600))
			remove, read := keep(t, path)
			require.NoError(t, OS{}.Remove(remove))
			require.NoFileExists(t, remove)
			got, err := read()
			require.NoError(t, err)
			require.True(t, bytes.Equal(want, got), "%d bytes are left", len(got))
		})
	}
}

func TestALargeFileThatNobodyElseHasIsRemoved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, make([]byte, 3*pieceBytes+1), 0o600))
	require.NoError(t, OS{}.Remove(path))
	require.ErrorIs(t, OS{}.Remove(path), os.ErrNotExist)
}
