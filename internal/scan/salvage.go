package scan

import (
	"context"
	"fmt"
	"sync"

	"example.com/reclog/internal/event"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/offload"
	"example.com/reclog/rba"
)

// Salvage implements [offload.Source]. It reads a piece ahead, so that the disk works while the caller compresses.
func (src *Source) Salvage(r rba.Range) offload.Blocks {
	s := &salvage{ready: make(chan salvaged), stop: make(chan struct{})}
	go func() {
		defer close(s.ready)
		pieces := piecePairs.Get().(*[2]Piece)
		for i := 0; !r.Empty(); i++ {
			var next salvaged
			next.blocks, next.err = src.salvagePiece(&pieces[i%2], r)
			select {
			case s.ready <- next:
				r.Start += rba.RBA(len(next.blocks))
			case <-s.stop:
				r = rba.Range{}
			}
		}
		<-s.stop
		piecePairs.Put(pieces)
	}()
	return s
}

var piecePairs = sync.Pool{New: func() any { return new([2]Piece) }}

type salvage struct {
	ready chan salvaged
	stop  chan struct{}
}

type salvaged struct {
	blocks []byte
	err    error
}

func (s *salvage) Next(ctx context.Context) ([]byte, error) {
	select {
	case next := <-s.ready:
		return next.blocks, next.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *salvage) Close() {
	close(s.stop)
	<-s.ready
}

// salvagePiece blanks what is damaged in every copy: to refuse it would stop the log, and save nothing. A file
// that cannot be opened, or a block that is needed and cannot be read, is an error, since another try may read it.
func (src *Source) salvagePiece(p *Piece, r rba.Range) ([]byte, error) {
	if err := src.Examine(p, r); err != nil {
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
	return blocks, nil
}
