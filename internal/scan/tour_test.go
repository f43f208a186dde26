package scan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

func TestATourReadsLittleMoreThanACursorAloneWhenTheFirstCopyIsLost(t *testing.T) {
	const size = 8 << 20
	d := bsds.DataSet{Number: 1, Range: rba.Range{End: size}}
	s := &bsds.State{ID: 1, DataSets: []bsds.DataSet{d}, Mirror: "/mirror"}
	blocks := make([]byte, size)
	for at := 0; at < size; at += format.BlockBytes {
		format.BlockAt(blocks, at).Seal(&format.BlockHeader{Log: s.ID, RBA: rba.RBA(at), Width: rba.Width8, Used: format.BlockBytes})
	}
	disk := crashfs.New(1)
	fsys := disk.FS()
	require.NoError(t, fsys.Mkdir("/mirror"))
	files := ring.NewFiles(fsys, bsds.Paths{bsds.Primary: "/log", bsds.Mirror: "/mirror"})
	defer files.Close()
	require.NoError(t, files.Use(bsds.Mirror, d, vfs.Write|vfs.Create, func(f vfs.File) error {
		_, err := f.WriteAt(blocks, 0)
		return err
	}))

	c := scan.Cursor{Tour: new(scan.Tour)}
	c.Reset(&scan.Source{Catalog: fixedCatalog{s}, Files: files}, 0, size)
	_, err := c.Next(t.Context())
	c.Tour.Close()
	require.NoError(t, err)
	require.EqualValues(t, size, c.Position())
	require.LessOrEqual(t, disk.Stats().BytesRead, int64(3*size))
}
