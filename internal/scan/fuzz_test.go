package scan_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/reclog/compress"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
	"example.com/reclog/vfs/crashfs"
)

const logBytes = 4 * format.BlockBytes

type fixedCatalog struct{ state *bsds.State }

func (c fixedCatalog) State() *bsds.State { return c.state }
func (fixedCatalog) Refresh()             {}

// sealedLog returns a log of four sound blocks that hold payload. Each takes its first and used from 16 bits of
// those arguments, and its epoch from a bit of epochs. Any value is folded into the range that a check allows.
func sealedLog(t *testing.T, payload []byte, firsts, useds uint64, epochs uint8) *scan.Source {
	t.Helper()
	d := bsds.DataSet{Number: 1, Range: rba.Range{End: logBytes}}
	s := &bsds.State{ID: 1, DataSets: []bsds.DataSet{d}, EpochStart: logBytes - format.BlockBytes}
	blocks := make([]byte, logBytes)
	for i := range logBytes / format.BlockBytes {
		h := format.BlockHeader{Log: s.ID, RBA: rba.RBA(i * format.BlockBytes), Epoch: format.Epoch(epochs >> i & 1), Width: rba.Width8}
		h.Used = format.BlockBytes - int(uint16(useds>>(16*i)))%(format.PayloadBytes+1)
		if first := format.BlockHeaderBytes + int(uint16(firsts>>(16*i))); first < h.Used {
			h.First = first
		}
		b := format.BlockAt(blocks, int(h.RBA))
		payload = payload[copy(b[format.BlockHeaderBytes:h.Used], payload):]
		b.Seal(&h)
		s.Epoch = h.Epoch
	}
	require.Equal(t, logBytes, s.Sound(blocks, 0))

	fsys := crashfs.New(1).FS()
	require.NoError(t, fsys.Mkdir("/log"))
	files := ring.NewFiles(fsys, bsds.Paths{bsds.Primary: "/log"})
	t.Cleanup(files.Close)
	require.NoError(t, files.Use(bsds.Primary, d, vfs.Write|vfs.Create, func(f vfs.File) error {
		_, err := f.WriteAt(blocks, 0)
		return err
	}))
	return &scan.Source{Catalog: fixedCatalog{s}, Files: files}
}

func FuzzCursor(f *testing.F) {
	for _, h := range []format.Header{
		{Length: 10}, {Length: 5000}, {Length: 3 * format.PayloadBytes}, {Length: format.RecordBytesMax},
		{Length: 10, BatchBlocks: 2}, {URID: 1, BatchBlocks: 1<<32 - 1},
	} {
		payload := make([]byte, h.Bytes(rba.Width8))
		h.Put(payload, rba.Width8)
		f.Add(payload, uint64(0), uint64(0), uint8(0), uint16(0))
		f.Add(payload, uint64(0xFFFF<<16), uint64(100<<16), uint8(0b1100), uint16(1))
	}
	f.Fuzz(func(t *testing.T, payload []byte, firsts, useds uint64, epochs uint8, from uint16) {
		src := sealedLog(t, payload, firsts, useds, epochs)
		var c scan.Cursor
		for _, read := range []func() ([]byte, error){
			func() ([]byte, error) { return c.Take(t.Context()) },
			func() ([]byte, error) { return c.Borrow(t.Context()) },
		} {
			least := rba.RBA(from % logBytes)
			c.Reset(src, least, logBytes)
			if err := readAll(t, &c, least, read); err != nil {
				require.ErrorIs(t, err, fault.ErrCorrupt)
			}
		}
	})
}

// readAll checks that RBAs rise, so that the walk ends, and that no length, by which buffers are sized, is more
// than the log could hold.
func readAll(t *testing.T, c *scan.Cursor, least rba.RBA, read func() ([]byte, error)) error {
	t.Helper()
	for {
		if ok, err := c.Next(t.Context()); !ok {
			return err
		}
		require.True(t, least <= c.RBA && c.RBA+rba.RBA(c.Length) < logBytes, "%d bytes at %v, from %v", c.Length, c.RBA, least)
		data, err := read()
		if err != nil {
			return err
		}
		if c.Codec == compress.Raw { // Length is as stored
			require.Len(t, data, c.Length)
		}
		least = c.RBA + 1
	}
}
