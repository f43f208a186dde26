//go:build unix

package vfs_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/vfs"
)

func TestNewFilesAndDirectoriesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "dir")
	require.NoError(t, vfs.MkdirAll(vfs.OS{}, dir))
	put(t, vfs.OS{}, filepath.Join(dir, "file"), "secret")
	for _, path := range []string{dir, filepath.Join(dir, "file")} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, path)
	}
}

func TestASymbolicLinkIsTheDirectoryItNames(t *testing.T) {
	fsys, dir, link := vfs.OS{}, t.TempDir(), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(dir, link))
	require.NoError(t, vfs.MkdirAll(fsys, link))

	want, err := fsys.Resolve(dir)
	require.NoError(t, err)
	got, err := fsys.Resolve(link)
	require.NoError(t, err)
	require.Equal(t, want, got)

	lock, err := fsys.Lock(dir)
	require.NoError(t, err)
	_, err = fsys.Lock(link)
	require.ErrorIs(t, err, vfs.ErrLocked)
	require.NoError(t, lock.Close())
}
