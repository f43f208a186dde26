package compat

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

const version1 = "testdata/v1.tar.zst"

// thaw returns a disk with the frozen files, at the paths at which they were made.
func thaw(t *testing.T) *crashfs.Disk {
	t.Helper()
	packed, err := os.ReadFile(version1)
	require.NoError(t, err)
	expanded, err := zstd.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	defer expanded.Close()
	disk, files := crashfs.New(1), tar.NewReader(expanded)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return disk
		}
		require.NoError(t, err)
		name := "/" + header.Name
		if header.Typeflag == tar.TypeDir {
			require.NoError(t, vfs.MkdirAll(disk.FS(), name))
			continue
		}
		data, err := io.ReadAll(files)
		require.NoError(t, err)
		f, err := disk.FS().Open(name, vfs.Write|vfs.Create)
		require.NoError(t, err)
		require.NoError(t, errors.Join(f.Close(), disk.Overwrite(name, 0, data), disk.FS().SyncDir(path.Dir(name))))
	}
}

// pack returns all that is on a disk, as a compressed tar.
func pack(t *testing.T, disk *crashfs.Disk) []byte {
	var packed bytes.Buffer
	compressor, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
	require.NoError(t, err)
	files := tar.NewWriter(compressor)
	var add func(name string)
	add = func(name string) {
		children, err := disk.FS().ReadDir("/" + name)
		if err != nil {
			data, err := disk.ReadFile("/" + name)
			require.NoError(t, err)
			require.NoError(t, files.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))}))
			_, err = files.Write(data)
			require.NoError(t, err)
		} else if name != "" {
			require.NoError(t, files.WriteHeader(&tar.Header{Name: name, Mode: 0o700, Typeflag: tar.TypeDir}))
		}
		for _, child := range children {
			add(path.Join(name, child))
		}
	}
	add("")
	require.NoError(t, errors.Join(files.Close(), compressor.Close()))
	return packed.Bytes()
}
