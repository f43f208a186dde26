package compat

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/format"
	"example.com/reclog/logmgr"
	"example.com/reclog/raftstore"
	"example.com/reclog/store"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

const refusal = "version 2, and this reclog reads version 1"

var le = binary.LittleEndian

func TestAFileOfANewerVersionIsRefusedByNameAndLeftAlone(t *testing.T) {
	ctx := t.Context()
	open := func(fsys vfs.FS) error {
		_, err := store.Open("/shop", store.Options{Log: existing(fsys)})
		return err
	}
	repair := func(fsys vfs.FS) error {
		_, err := store.Repair(ctx, "/shop", logmgr.RepairOptions{FS: fsys})
		return err
	}
	restore := func(fsys vfs.FS) error {
		_, err := store.Restore(ctx, "/vault", "/restored", logmgr.RestoreOptions{Log: small(fsys)})
		return err
	}
	// Each raises the version, and makes the checksum agree, as docs/format.md lays them out.
	for name, c := range map[string]struct {
		dir, pattern string
		raise        func(b []byte)
		uses         []func(vfs.FS) error
	}{
		"bootstrap data set": {"/shop", "bsds.?", func(b []byte) {
			b[16]++
			le.PutUint32(b[8:], format.Checksum(b[12:le.Uint32(b[12:])]))
		}, []func(vfs.FS) error{open, repair}},
		"page set": {"/shop", "pageset.00", func(b []byte) {
			for _, root := range [][]byte{b, b[16<<10:]} {
				root[8]++
				le.PutUint32(root[48:], format.Checksum(root[:48]))
			}
		}, []func(vfs.FS) error{open, repair}},
		"archive": {"/vault", "*.archive", func(b []byte) {
			_, r, _ := format.ParseFooter(b[len(b)-format.FooterBytes:])
			b[len(b)-13]++
			le.PutUint32(b[len(b)-4:], format.Checksum(b[len(b)-int(format.IndexBytes(r)):len(b)-4]))
		}, []func(vfs.FS) error{restore, repair}},
		"backup": {"/vault", "*.backup", func(b []byte) {
			b[20]++
			manifest := le.AppendUint32(nil, format.Checksum(b[21:][:le.Uint32(b[12:])]))
			le.PutUint32(b[16:], format.Checksum(slices.Concat(b[8:16], b[20:21], manifest, make([]byte, 4))))
		}, []func(vfs.FS) error{restore, repair}},
	} {
		t.Run(name, func(t *testing.T) {
			disk := thaw(t)
			raised := readAll(t, disk, c.dir, c.pattern)
			for file, b := range raised {
				c.raise(b)
				require.NoError(t, disk.Overwrite(file, 0, b))
			}
			for i, use := range c.uses {
				require.ErrorContains(t, use(disk.FS()), refusal, "use %d", i)
			}
			after := readAll(t, disk, c.dir, c.pattern)
			for file, b := range raised {
				require.True(t, bytes.Equal(b, after[file]), "%s has changed", file)
			}
		})
	}
}

func TestARaftRecordOfANewerVersionIsRefusedByName(t *testing.T) {
	opts := existing(thaw(t).FS())
	log, err := logmgr.Open("/raft", opts)
	require.NoError(t, err)
	_, err = log.Write(t.Context(), []byte("\xF5RFT\x02E"))
	require.NoError(t, errors.Join(err, log.Close()))
	_, err = raftstore.Open("/raft", raftstore.Options{Log: opts})
	require.ErrorContains(t, err, refusal)
}

func readAll(t *testing.T, disk *crashfs.Disk, dir, pattern string) map[string][]byte {
	t.Helper()
	names, err := disk.FS().ReadDir(dir)
	require.NoError(t, err)
	files := map[string][]byte{}
	for _, name := range names {
		if matches, _ := path.Match(pattern, name); matches {
			files[path.Join(dir, name)], err = disk.ReadFile(path.Join(dir, name))
			require.NoError(t, err)
		}
	}
	require.NotEmpty(t, files)
	return files
}
