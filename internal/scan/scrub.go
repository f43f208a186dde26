package scan

import (
	"context"
	"errors"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// Scrub checks each block of r, which must be durable, in each copy. It mends what it can, if it may, and
// reports all that it finds until report returns false. What the ring overwrites meanwhile is passed over.
func (src *Source) Scrub(ctx context.Context, r rba.Range, report func(*fault.DamageError) bool) error {
	var tour Tour
	defer tour.Close()
	for {
		if r = r.Intersect(src.State().Assigned()); r.Empty() || ctx.Err() != nil {
			return ctx.Err()
		}
		var found []*fault.DamageError
		p, err := tour.Examine(src, r)
		if err == nil {
			r.Start = p.Range.End
			found, err = src.mend(ctx, p)
		}
		if err != nil && !errors.Is(err, ErrOvertaken) {
			return err
		}
		for _, d := range found {
			if err := p.openFailure(); err != nil && d.Lost {
				return err
			} else if !report(d) {
				return nil
			}
		}
	}
}

// ScrubAll is Scrub for the archives and then the ring, up to end. It returns how many archives it replaced.
func (src *Source) ScrubAll(ctx context.Context, end rba.RBA, report func(*fault.DamageError) bool) (int, error) {
	more := true
	replaced, err := src.Shelf.Scrub(ctx, src.State(), src.Ring != nil, func(d *fault.DamageError) bool {
		src.Refresh()
		more = d.Range.End <= src.State().Kept.Start || report(d) // it may have expired meanwhile
		return more
	})
	if err != nil || !more {
		return replaced, err
	}
	return replaced, src.Scrub(ctx, rba.Range{End: end}, report)
}

// mend returns the damage in a piece that should be wholly durable. If it may, it rewrites what one copy has
// damaged and the other, or an archive, has sound. Afterwards the first copy's bytes are the best there are.
func (src *Source) mend(ctx context.Context, p *Piece) (found []*fault.DamageError, err error) {
	src.fetchLost(ctx, p)
	for ci := range p.copies {
		c := &p.copies[ci]
		for i, j := 0, 1; i < p.Blocks(); i, j = j, j+1 {
			if c.faults[i] == nil {
				continue
			}
			lost := p.Block(i) == nil
			for j < p.Blocks() && c.faults[j] != nil && (p.Block(j) == nil) == lost {
				j++
			}
			found = append(found, src.damage(p, c, i, j))
			for k := i; k < j && !lost; k++ {
				copy(c.bytes[k*format.BlockBytes:], p.Block(k))
			}
			if !lost && src.Ring != nil && err == nil {
				err = src.Ring.Mend(c.copy, c.bytes[i*format.BlockBytes:j*format.BlockBytes], p.At(i), c.faults[i])
			}
		}
	}
	if len(found) > 0 { // or so it seems, if the writer has begun another lap here
		src.Refresh()
		if d, _ := src.State().Find(p.Range.Start); d.Range != p.dataSet.Range {
			return nil, overtaken(p.Range.Start)
		}
	}
	return found, err
}

// fetchLost takes the blocks that no copy has from the data set's archive, if it has one.
func (src *Source) fetchLost(ctx context.Context, p *Piece) {
	s := src.State()
	for i := 0; i < p.Blocks() && s.Kept.Contains(p.At(i)); i++ {
		if p.Block(i) == nil {
			if p.archived == nil {
				p.archived = make([]bool, p.Blocks())
			}
			_, err := src.Shelf.Read(ctx, s, format.BlockAt(p.copies[0].bytes, i*format.BlockBytes), p.At(i))
			p.archived[i] = err == nil
		}
	}
}
