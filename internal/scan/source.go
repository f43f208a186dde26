// Package scan reads the log: blocks from whichever copy is sound, and records from the blocks.
package scan

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/ring"
	"example.com/reclog/rba"
)

// A Catalog says where a log's blocks are.
type Catalog interface {
	// State returns what the bootstrap data set said when it was last read.
	State() *bsds.State
	// Refresh catches up with a writer in another process.
	Refresh()
}

// A Source gives the blocks of a log. It may be used concurrently.
type Source struct {
	Catalog
	Files  *ring.Files
	Ring   *ring.Ring   // if not nil, damage found in one copy is mended
	Writer *ring.Writer // if not nil, its buffer serves recent blocks

	BufferReads, ActiveReads atomic.Uint64
}

// Own returns the source of the process that writes r.
func Own(r *ring.Ring) *Source {
	return &Source{Catalog: ownCatalog{r.Boot}, Files: r.Files, Ring: r}
}

type ownCatalog struct{ *bsds.Store }

func (ownCatalog) Refresh() {}

// Extent returns the RBAs that may still be on disk.
func (src *Source) Extent() rba.Range { return src.State().Assigned() }

// Read fills the start of buf with sound blocks from at on, at least one, and returns how many bytes. All
// that buf could hold must be durable.
func (src *Source) Read(ctx context.Context, buf []byte, at rba.RBA) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if src.Writer != nil {
		if n := src.Writer.ReadBuffer(buf, at); n > 0 {
			src.BufferReads.Add(1)
			return n, nil
		}
	}
	s := src.State()
	d, ok := s.Find(at)
	if !ok {
		return 0, overtaken(at)
	}
	src.ActiveReads.Add(1)
	buf = buf[:min(rba.RBA(len(buf)), d.Range.End-at)]
	n := src.Files.ReadCached(s.Copies()[0], d, buf, int64(at-d.Range.Start))
	if n = s.Sound(buf[:n], at); n > 0 {
		return n, nil
	}
	return src.readCarefully(buf, at)
}

func (src *Source) readCarefully(buf []byte, at rba.RBA) (int, error) {
	var p Piece
	if err := src.Examine(&p, rba.Range{Start: at, End: at + rba.RBA(len(buf))}); err != nil {
		return 0, err
	}
	damage, err := src.mend(&p)
	if err != nil && !errors.Is(err, fault.ErrFailed) {
		return 0, err
	}
	n := 0
	for block := p.Block(0); block != nil; block = p.Block(n / format.BlockBytes) {
		n += copy(buf[n:], block)
	}
	for _, d := range damage {
		if n == 0 && d.Lost {
			return 0, d
		}
	}
	return n, nil
}

// ErrOvertaken means that the ring came round to the place of the blocks that were wanted.
var ErrOvertaken = fmt.Errorf("%w and overwritten", fault.ErrReleased)

func overtaken(at rba.RBA) error {
	return fmt.Errorf("%w: the log has overtaken the reader at RBA %v", ErrOvertaken, at)
}

// Path returns a file that holds at.
func (src *Source) Path(at rba.RBA) string {
	s := src.State()
	d, _ := s.Find(at)
	return src.Files.Path(s.Copies()[0], d)
}
