package report

import (
	"context"
	"runtime"
	"sync"

	"example.com/reclog/logmgr"
	"example.com/reclog/rba"
)

// When each record can be dealt with alone, the ring is cut into stripes, which several processors read and format
// and then print in turn. A stripe that meets anything unusual is thrown away, and the pass goes on from there alone.
// Archives are not striped, since each reader would fetch what lies ahead of it.
const (
	stripeBytes          = 1 << 20
	stripeOutputBytesMax = 6 << 20
	stripersMax          = 4
)

// striped returns the part of a reader's span that can be read in stripes.
func (r *pass) striped(in *reader) rba.Range {
	if r.tracksUnits || len(r.MessageIDs) > 0 || r.Follow {
		return rba.Range{}
	}
	ring := rba.Range{Start: in.span.End, End: in.span.End}
	for _, d := range in.about.DataSets {
		if !d.Range.Empty() {
			ring.Start = min(ring.Start, d.Range.Start)
		}
	}
	return ring.Intersect(in.span)
}

// readStripes reads whole stripes from in.from on, and moves that past those that it has dealt with.
func (r *pass) readStripes(ctx context.Context, in *reader) (err error) {
	stripers := min(runtime.GOMAXPROCS(0), stripersMax)
	turns := make([]chan struct{}, stripers) // whoever has the turn has r and in; a closed one ends all
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	var running sync.WaitGroup
	for i := range turns {
		s, next := r.newStriper(in), turns[(i+1)%stripers]
		first := in.from + rba.RBA(i*stripeBytes)
		running.Go(func() {
			defer close(next)
			for at := first; ; at += rba.RBA(stripers * stripeBytes) {
				whole := at+stripeBytes <= in.span.End && s.read(ctx, at)
				if _, goOn := <-turns[i]; !goOn || !whole {
					return
				}
				if in.from, err = at+stripeBytes, r.absorb(in, s); err != nil {
					return
				}
				next <- struct{}{}
			}
		})
	}
	turns[0] <- struct{}{}
	running.Wait()
	return err
}

// A striper is a pass over one stripe after another, which keeps its lines and counts until they are absorbed.
type striper struct {
	pass
	in  reader
	log history
}

func (r *pass) newStriper(in *reader) *striper {
	s := &striper{pass: *r, in: *in, log: *in.log}
	s.printer, s.entry, s.Progress = printer{format: r.format}, entry{}, nil
	s.in.log, s.log.tallies, s.log.undecoded = &s.log, tallies{}, 0
	return s
}

// read reports whether it has dealt with every record that starts in the stripe.
func (s *striper) read(ctx context.Context, at rba.RBA) bool {
	sel := logmgr.Selection{From: at, To: at + stripeBytes, Strict: true, Stored: s.Stored, Headers: s.headersOnly}
	for rec, err := range s.in.Select(ctx, sel) {
		if s.entry.Record = rec; err != nil || len(s.buf)+len(rec.Data) > stripeOutputBytesMax {
			return false
		} else if more, _ := s.take(&s.in, nil); !more {
			return false
		}
	}
	return true
}

func (r *pass) absorb(in *reader, s *striper) error {
	r.matched, in.log.undecoded, s.log.undecoded = r.matched || s.matched, in.log.undecoded+s.log.undecoded, 0
	in.log.tallies.takeOver(&s.log.tallies)
	r.progress(in, s.log.last)
	if err := r.flush(); err != nil {
		return err
	}
	return s.flushTo(r.w)
}
