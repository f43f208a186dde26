package restart

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/rba"
)

// A Shape is what is fixed when a log is created.
type Shape struct {
	DataSets     int
	DataSetBytes int64
	Width        rba.Width
	Start        rba.RBA // a block boundary
}

func (sh *Shape) state() *bsds.State {
	s := &bsds.State{Phase: bsds.Creating, Width: sh.Width, DataSetBytes: sh.DataSetBytes}
	for n := range sh.DataSets {
		s.DataSets = append(s.DataSets, bsds.DataSet{Number: uint16(n + 1)})
	}
	Rewind(s, sh.Start)
	return s
}

// Rewind makes s describe an empty log, with a new identity, that starts at this block boundary. The settings stay.
func Rewind(s *bsds.State, at rba.RBA) {
	s.Former, s.ID, s.Ancestors, s.Epoch = s.ID, newID(), nil, format.Epoch(rand.Uint32())
	s.EpochStart, s.Durable, s.Released, s.Unreleased, s.Mark, s.Holds = at, at, at, at, at, nil
	s.Pending, s.Restart, s.Checkpoints, s.Backups = false, at, nil, nil
	s.Catalog = bsds.Catalog{Kept: rba.Range{Start: at, End: at}}
	for i := range s.DataSets {
		s.DataSets[i].Range = rba.Range{}
	}
	slices.SortFunc(s.DataSets, func(a, b bsds.DataSet) int { return cmp.Compare(a.Number, b.Number) })
	s.DataSets[0].Range = rba.Range{Start: at, End: at + rba.RBA(s.DataSetBytes)}
	s.DataSets = append(s.DataSets[1:], s.DataSets[0])
	s.AssignNext()
}

// create lays a new log out. The bootstrap data set comes first, marked unfinished, so that the files which a
// crash leaves are known to hold nothing.
func create(cfg Config, r *ring.Ring) error {
	s, fsys := r.Boot.State(), cfg.FS
	err := r.Boot.Update(func(*bsds.State) error { return nil })
	for _, c := range s.Copies() {
		if err == nil {
			err = r.Files.Provide(c, s.DataSetBytes, s.DataSets...)
		}
	}
	if err != nil {
		for _, c := range s.Copies() {
			err = errors.Join(err, bsds.ReadDirectory(fsys, r.Boot.Paths()[c]).Clear(fsys))
		}
		return fmt.Errorf("logmgr: create %d data sets of %d bytes: %w", len(s.DataSets), s.DataSetBytes, err)
	}
	finish := func(s *bsds.State) { s.Phase = bsds.Open }
	if cfg.Populate != nil {
		if finish, err = cfg.Populate(r); err != nil {
			return err
		}
	}
	return r.Boot.Update(func(s *bsds.State) error {
		finish(s)
		return nil
	})
}
