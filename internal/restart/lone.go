package restart

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"

	"example.com/reclog/archive"
	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/offload"
	"example.com/reclog/internal/ring"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// LookAtArchives returns a view of a log from its archives alone, in a folder or at a URL.
func LookAtArchives(ctx context.Context, fsys vfs.FS, name string, open archive.Opener, log format.LogID) (*View, error) {
	if !format.IsURL(name) {
		name, _ = canonical(fsys, name)
	}
	shelf := offload.NewShelf(fsys, bsds.Paths{}, open)
	lineage, err := shelf.Survey(ctx, name, log)
	if err != nil {
		return nil, err
	}
	v := fixedView(fsys, archivedState(lineage, name), shelf, "")
	v.amongArchives = true
	return v, nil
}

// archivedState describes archives as a log whose ring has yet to be written.
func archivedState(l *offload.Lineage, name string) *bsds.State {
	end := l.Kept.End
	return &bsds.State{
		ID: l.ID, Ancestors: l.Ancestors, Phase: bsds.Closed, Catalog: bsds.Catalog{Kept: l.Kept},
		Archiving: bsds.Archiving{To: bsds.Destinations{name}}, EpochStart: end, Durable: end,
		DataSets: []bsds.DataSet{{Range: rba.Range{Start: end, End: end + format.BlockBytes}}},
		Released: l.Kept.Start, Unreleased: l.Kept.Start, Mark: l.Kept.Start,
	}
}

// lookAtFile returns a view of one archive or data set.
func lookAtFile(ctx context.Context, fsys vfs.FS, path string) (*View, error) {
	shelf := offload.NewShelf(fsys, bsds.Paths{}, nil)
	lineage, err := shelf.SurveyFile(ctx, path)
	if err != nil {
		return nil, err
	}
	if lineage != nil {
		s := archivedState(lineage, path)
		s.Archives = []bsds.Archive{{Range: s.Kept}}
		return fixedView(fsys, s, shelf, ""), nil
	}
	s, err := dataSetState(fsys, path)
	if err != nil {
		return nil, err
	}
	return fixedView(fsys, s, shelf, path), nil
}

// dataSetState describes a data set by its first sound block. Without the bootstrap data set, a block that a crash
// abandoned cannot be told from one that it did not.
func dataSetState(fsys vfs.FS, path string) (*bsds.State, error) {
	f, err := fsys.Open(path, vfs.ReadOnly)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	const searchBytes = 1 << 20
	block := make(format.Block, format.BlockBytes)
	for offset := int64(0); err == nil && offset < searchBytes; offset += format.BlockBytes {
		_, err = f.ReadAt(block, offset)
		if h := block.Header(); err == nil && h.RBA >= rba.RBA(offset) && block.Check(h.Log, h.RBA) == nil {
			start := h.RBA - rba.RBA(offset)
			return &bsds.State{
				ID: h.Log, Phase: bsds.Open, Width: h.Width, DataSetBytes: size, Archiving: bsds.Archiving{Off: true},
				DataSets: []bsds.DataSet{{Number: 1, Range: rba.Range{Start: start, End: start + format.Floor(rba.RBA(size))}}},
				Catalog:  bsds.Catalog{Kept: rba.Range{Start: start, End: start}}, EpochStart: math.MaxUint64,
				Durable: start, Released: start, Unreleased: start, Mark: start,
			}, nil
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %s is neither an archive nor a data set that has been written to", fault.ErrNoLog, filepath.Clean(path))
}

func fixedView(fsys vfs.FS, s *bsds.State, shelf *offload.Shelf, dataSet string) *View {
	v := &View{fs: fsys, Fixed: true}
	v.state.Store(s)
	v.Source = &scan.Source{Catalog: v, Files: ring.NewFiles(fsys, bsds.Paths{}), Shelf: shelf}
	v.Source.Files.Only = dataSet
	return v
}
