package ring

import (
	"context"
	"sync"

	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

// On the first lap a data set's space is only reserved, and each durable write into it must also commit the
// file system's journal. Writing zeros through it in large pieces, ahead of the log, spares small writes that.
const (
	fillAfterBytes = 64 << 10  // a log that writes less is left alone
	fillAheadMax   = 8 << 20   // the lead grows with what has been written, up to this
	fillPieceBytes = 1 << 20   // the longest that a commit may have to queue behind
	fillLargeWrite = 512 << 10 // writes of this size gain less than the zeros would cost
)

// A filler keeps the zeros and the log apart: it claims only RBAs that no write has reached, and a write
// waits for a claim that it would enter.
type filler struct {
	wake chan struct{}

	mu       sync.Mutex
	unclaim  sync.Cond
	written  rba.RBA // how many bytes small writes have put into fresh space
	frontier rba.RBA // the end of the last write begun
	filled   rba.RBA
	claim    rba.Range
}

func (f *filler) init(end rba.RBA) {
	f.wake, f.unclaim.L, f.frontier = make(chan struct{}, 1), &f.mu, end
}

func (f *filler) goal() rba.RBA { return f.frontier + min(2*f.written, fillAheadMax) }

// advance is called before each write at the end of the log.
func (f *filler) advance(e extent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.frontier = e.span().End
	for !f.claim.Intersect(e.span()).Empty() {
		f.unclaim.Wait()
	}
	if e.offset() < e.dataSet.Written || len(e.blocks) >= fillLargeWrite {
		return
	}
	f.written += rba.RBA(len(e.blocks))
	if f.written >= fillAfterBytes && f.filled < f.frontier+(f.goal()-f.frontier)/2 {
		signal(f.wake)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (r *Ring) fill(ctx context.Context) {
	var zeros []byte
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.filler.wake:
		}
		if zeros == nil {
			zeros = vfs.Buffer(int(min(fillPieceBytes, r.Boot.State().DataSetBytes)))
		}
		r.filler.mu.Lock()
		goal := r.filler.goal() // fixed, or the filler would chase the log a block at a time
		r.filler.mu.Unlock()
		for more := true; more && ctx.Err() == nil; {
			more = r.fillPiece(zeros, goal)
		}
	}
}

func (r *Ring) fillPiece(zeros []byte, goal rba.RBA) (more bool) {
	r.layout.RLock()
	defer r.layout.RUnlock()
	s, f := r.Boot.State(), &r.filler

	f.mu.Lock()
	from := max(f.filled, f.frontier)
	e, ok := locate(s, zeros[:min(rba.RBA(len(zeros)), max(goal, from)-from)], from)
	if !ok || len(e.blocks) == 0 {
		f.mu.Unlock()
		return false
	}
	if fresh := e.dataSet.Range.Start + rba.RBA(e.dataSet.Written); from < fresh {
		f.filled = min(fresh, e.dataSet.Range.End)
		f.mu.Unlock()
		return true
	}
	f.claim = e.span()
	f.mu.Unlock()

	for _, c := range s.Copies() {
		ok = ok && r.Settle(c, r.put(c, e)) == nil
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.filled, f.claim = f.claim.End, rba.Range{}
	f.unclaim.Broadcast()
	return ok
}
