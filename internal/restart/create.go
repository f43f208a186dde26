package restart

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// A Shape is what is fixed when a log is created.
type Shape struct {
	DataSets     int
	DataSetBytes int64
	Width        rba.Width
	Start        rba.RBA // a block boundary
}

func (sh *Shape) state() *bsds.State {
	at := sh.Start
	s := &bsds.State{
		ID: newID(), Phase: bsds.Creating, Width: sh.Width, DataSetBytes: sh.DataSetBytes,
		Epoch: format.Epoch(rand.Uint32()), EpochStart: at, Durable: at, Released: at, Unreleased: at, Mark: at,
	}
	for n := range sh.DataSets {
		s.DataSets = append(s.DataSets, bsds.DataSet{Number: uint16((n+1)%sh.DataSets + 1)})
	}
	s.DataSets[sh.DataSets-1].Range = rba.Range{Start: at, End: at + rba.RBA(sh.DataSetBytes)}
	s.AssignNext()
	return s
}

// create lays a new log out. The bootstrap data set comes first, marked unfinished, so that the files which a
// crash leaves are known to hold nothing.
func create(fsys vfs.FS, r *ring.Ring) error {
	s := r.Boot.State()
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
	return r.Boot.Update(func(s *bsds.State) error {
		s.Phase = bsds.Open
		return nil
	})
}
