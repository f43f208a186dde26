package scan

import (
	"runtime"
	"slices"
	"sync"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A Tour examines the pieces of a range in order. It keeps the next on its way, so the disk works while one is checked and
// used. The zero value is ready, and must be closed.
type Tour struct {
	pieces *[2]Piece
	ahead  visit
	turn   int
	flawed rba.Range // the last piece in which sound met a fault
}

type visit struct {
	span  rba.Range
	piece *Piece
	done  chan error // nil if there is none
}

var piecePairs = sync.Pool{New: func() any { return new([2]Piece) }}

// Examine is [Source.Examine], for a piece that is valid until the next call.
func (t *Tour) Examine(src *Source, r rba.Range) (*Piece, error) {
	first := src.firstPiece(r)
	if t.ahead.done == nil || t.ahead.span != first {
		t.abandon()
		t.start(src, first)
	}
	now := t.ahead
	if t.ahead = (visit{}); first.End < r.End {
		t.start(src, src.firstPiece(rba.Range{Start: first.End, End: r.End}))
	}
	return now.piece, <-now.done
}

// sound returns the blocks at the start of r that the ring has sound in its first copy, valid until the next call. It
// leaves the rest of a piece with a fault to the caller, or each small read there would cost two more pieces.
func (t *Tour) sound(src *Source, r rba.Range) []byte {
	if t.flawed.Contains(r.Start) {
		return nil
	}
	p, err := t.Examine(src, r)
	if err != nil {
		return nil
	}
	n := slices.IndexFunc(p.copies[0].faults, func(fault error) bool { return fault != nil })
	if n < 0 {
		return p.copies[0].bytes[:p.Range.Bytes()]
	}
	t.flawed = p.Range
	return p.copies[0].bytes[:n*format.BlockBytes]
}

func (t *Tour) start(src *Source, span rba.Range) {
	if t.pieces == nil {
		t.pieces = piecePairs.Get().(*[2]Piece)
	}
	t.turn++
	v := visit{span, &t.pieces[t.turn%2], make(chan error, 1)}
	t.ahead = v
	go func() { v.done <- src.Examine(v.piece, span) }()
	runtime.Gosched() // or the read waits until an idle processor steals it
}

func (t *Tour) abandon() {
	if t.ahead.done != nil {
		<-t.ahead.done
	}
	t.ahead = visit{}
}

// Close waits for the piece that is on its way.
func (t *Tour) Close() {
	if t.abandon(); t.pieces != nil {
		piecePairs.Put(t.pieces)
		t.pieces = nil
	}
}

func (src *Source) firstPiece(r rba.Range) rba.Range {
	if d, ok := src.State().Find(r.Start); ok {
		r = r.Intersect(d.Range)
	}
	r.End = r.Start + rba.RBA(min(r.Bytes(), pieceBytes))
	return r
}
