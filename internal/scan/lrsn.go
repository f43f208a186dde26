package scan

import (
	"context"
	"errors"
	"fmt"

	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// BlockHeader returns the header of the durable block at this RBA.
func (src *Source) BlockHeader(ctx context.Context, at rba.RBA) (format.BlockHeader, error) {
	block := make(format.Block, format.BlockBytes)
	_, err := src.Read(ctx, block, at)
	return block.Header(), err
}

// FindLRSN returns the first record of r whose LRSN is at least want. r ends where the durable blocks do.
func (src *Source) FindLRSN(ctx context.Context, r rba.Range, want rba.LRSN) (rba.RBA, error) {
	low, high := format.Floor(r.Start), r.End
	for low < high {
		middle := low + format.Floor((high-low)/2)
		// Damage elsewhere must not hide a record: ask the next sound block instead.
		probe := middle
		h, err := src.BlockHeader(ctx, probe)
		for {
			d, damaged := errors.AsType[*fault.DamageError](err)
			if !damaged || d.Range.End >= high {
				break
			}
			probe = max(d.Range.End, probe+format.BlockBytes)
			h, err = src.BlockHeader(ctx, probe)
		}
		switch {
		case err == nil && h.LRSN < want:
			low = probe + format.BlockBytes
		case err == nil || errors.Is(err, fault.ErrCorrupt):
			high = middle
		default:
			return 0, err
		}
	}
	var c Cursor
	c.Reset(src, max(low, r.Start), r.End)
	for {
		switch ok, err := c.Next(ctx); {
		case err != nil:
			return 0, err
		case !ok:
			return 0, fmt.Errorf("%w at or after LRSN %v", fault.ErrNoRecord, want)
		case c.LRSN >= want:
			return c.RBA, nil
		}
	}
}
