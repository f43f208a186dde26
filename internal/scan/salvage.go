package scan

import (
	"cmp"
	"context"
	"fmt"

	"example.com/reclog/internal/event"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/offload"
	"example.com/reclog/rba"
)

// Salvage implements [offload.Source].
func (src *Source) Salvage(r rba.Range) offload.Blocks { return &salvage{src: src, left: r} }

type salvage struct {
	Tour
	src  *Source
	left rba.Range
}

// Next blanks what is damaged in every copy: to refuse it would stop the log, and save nothing. A file
// that cannot be opened, or a block that is needed and cannot be read, is an error, since another try may read it.
func (s *salvage) Next(ctx context.Context) ([]byte, error) {
	src := s.src
	p, err := s.Examine(src, s.left)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	found, err := src.mend(context.Background(), p)
	if err != nil {
		return nil, err
	}
	blocks := p.copies[0].bytes[:p.Range.Bytes()]
	for _, d := range found {
		if !d.Lost {
			continue
		}
		if err := p.openFailure(); err != nil {
			return nil, err
		}
		for at := d.Range.Start; at < d.Range.End; at += format.BlockBytes {
			i := int((at - p.Range.Start) / format.BlockBytes)
			if err := p.readFailure(i); err != nil && at >= format.Floor(src.State().Mark) {
				return nil, fmt.Errorf("read %s: %s", d.File, err.Error())
			}
			clear(format.BlockAt(blocks, i*format.BlockBytes))
		}
		src.Ring.Events.Say(event.ArchivedDamage, event.Cause(d))
	}
	s.left.Start = p.Range.End
	return blocks, nil
}
