package restart

import (
	"errors"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/scan"
	"example.com/reclog/rba"
)

// proofReachBytes is how far past the last sound block the search for proof goes, if the assigned data sets do.
const proofReachBytes = 128 << 20

// An End is where a log ends.
type End struct {
	RBA      rba.RBA
	Proven   rba.RBA  // from here on is the last write, which may not have finished in every copy
	Flawless rba.RBA  // up to here every copy is sound
	LRSN     rba.LRSN // at least that of the last record
}

// findEnd returns where the log ends. Only one that was not closed needs a search, which starts at a place known
// to be durable, and gives up reach bytes after the last sound block.
//
//	R1  sound in every copy                        part of the log
//	R2  sound in one copy                          part of the log; the other copy is mended
//	R3  sound in no copy, not proven durable       the end of the log
//	R4  sound in no copy, proven durable           damage; the log goes on after it
//	R5  readable in no copy, not proven durable    an error, for it may be sound
//
// A block is proven durable by the bootstrap data set, or by any later block that was sealed after it was.
func findEnd(src *scan.Source, from, reach rba.RBA) (End, error) {
	type gap struct {
		rba.Range
		unreadable error
	}
	var (
		s    = src.State()
		gaps []gap
		tour scan.Tour
		end  = End{RBA: from, Proven: max(from, s.Durable), Flawless: from, LRSN: s.LRSN} // RBA follows the last sound block
		left = rba.Range{Start: from, End: s.Assigned().End}
	)
	defer tour.Close()
	for s.Phase != bsds.Closed && !left.Empty() && left.Start-end.RBA < reach {
		p, err := tour.Examine(src, left.Intersect(rba.Range{End: left.Start + min(reach, ^left.Start)}))
		if errors.Is(err, scan.ErrOvertaken) {
			break
		} else if err != nil {
			return end, err
		}
		left.Start = p.Range.End
		for i := range p.Blocks() {
			at := p.At(i)
			if block := p.Block(i); block != nil {
				h := block.Header()
				end.RBA, end.Proven, end.LRSN = at+format.BlockBytes, max(end.Proven, h.Durable), max(end.LRSN, h.LRSN)
				if end.Flawless == at && p.Flawless(i) {
					end.Flawless = end.RBA
				}
				continue
			}
			unreadable := src.Unreadable(p, i)
			if n := len(gaps); n == 0 || gaps[n-1].End != at || (gaps[n-1].unreadable == nil) != (unreadable == nil) {
				gaps = append(gaps, gap{rba.Range{Start: at}, unreadable})
			}
			gaps[len(gaps)-1].End = at + format.BlockBytes
		}
	}
	for _, g := range gaps {
		if g.End > end.Proven {
			end.RBA = max(g.Start, end.Proven)
			return end, g.unreadable
		}
	}
	return end, nil
}
