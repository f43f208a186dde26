package ring

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/event"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

const (
	rebuildPieceBytes = 1 << 20
	rebuildDelayMin   = time.Second
	rebuildDelayMax   = 5 * time.Minute
)

// A joiner is a retired copy that takes new writes while its past is being copied. It counts for nothing
// until it is reinstated.
type joiner struct {
	copy bsds.Copy
	err  error
}

func (j *joiner) note(err error) { j.err = cmp.Or(j.err, err) }

// Rebuild brings the retired copy, if there is one, back into service while the log runs.
func (r *Ring) Rebuild(ctx context.Context) error {
	r.rebuilding.Lock()
	defer r.rebuilding.Unlock()
	s := r.Boot.State()
	c := s.Retired
	if c == bsds.NoCopy {
		return nil
	}
	if err := r.Boot.Claim(c); err != nil {
		return err
	}
	r.Files.closeReaders()
	if err := r.Files.Provide(c, s.DataSetBytes, s.DataSets...); err != nil {
		return err
	}

	r.io.Lock()
	r.tails[c].close()
	r.joining = joiner{copy: c}
	end := r.end
	r.io.Unlock()

	var err error
	buf := vfs.Buffer(int(min(rebuildPieceBytes, s.DataSetBytes)))
	for at := s.Assigned().Start; at < end && err == nil; {
		at, err = r.copyPiece(c, buf, rba.Range{Start: at, End: end})
		err = cmp.Or(err, ctx.Err())
	}

	r.io.Lock()
	defer r.io.Unlock()
	err, r.joining = cmp.Or(err, r.joining.err), joiner{}
	if err != nil {
		return err
	}
	err = r.Boot.Update(func(s *bsds.State) error {
		s.Retired = bsds.NoCopy
		return nil
	})
	if err == nil && r.Boot.State().Retired == bsds.NoCopy {
		r.Events.Say(event.CopyRebuilt, slog.String("dir", r.Files.paths[c]))
	}
	return err
}

// copyPiece copies the first piece of left from the survivor to c, and returns where the next starts.
func (r *Ring) copyPiece(c bsds.Copy, buf []byte, left rba.Range) (rba.RBA, error) {
	r.layout.RLock()
	defer r.layout.RUnlock()
	s := r.Boot.State()
	e, ok := locate(s, buf[:min(int64(len(buf)), left.Bytes())], left.Start)
	if !ok { // overwritten meanwhile
		return s.Assigned().Start, nil
	}
	if r.closing.Load() {
		return 0, fault.ErrClosed
	}
	err := r.Files.Use(c.Other(), e.dataSet, vfs.Direct, func(f vfs.File) error {
		_, err := f.ReadAt(e.blocks, e.offset())
		return err
	})
	if err != nil {
		return 0, err
	}
	// The retired copy may have the last sound version of a block that is damaged here: leave it be.
	needed := min(max(e.at, format.Floor(s.Mark)), e.span().End)
	if bad := needed + rba.RBA(s.Sound(e.blocks[needed-e.at:], needed)); bad < e.span().End {
		return 0, &fault.DamageError{
			File: r.Files.Path(c.Other(), e.dataSet), Range: rba.Range{Start: bad, End: bad + format.BlockBytes},
			Cause: s.Check(format.BlockAt(e.blocks, int(bad-e.at)), bad).Error(), Lost: true,
		}
	}
	return e.span().End, r.put(c, e)
}

// keepDual rebuilds a retired copy, with back-off. A copy that keeps failing is tried ever more rarely.
func (r *Ring) keepDual(ctx context.Context, changed <-chan struct{}) {
	delay, lastTry := rebuildDelayMin, time.Now()
	for r.Boot.Err() == nil {
		if r.Boot.State().Retired == bsds.NoCopy {
			select {
			case <-ctx.Done():
				return
			case <-changed:
				continue
			}
		}
		if time.Since(lastTry) > rebuildDelayMax {
			delay = rebuildDelayMin
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		if err := r.Rebuild(ctx); err != nil && ctx.Err() == nil {
			r.Events.Say(event.RebuildFailed, event.Cause(err))
		}
		delay, lastTry = min(2*delay, rebuildDelayMax), time.Now()
	}
}
