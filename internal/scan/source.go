// Package scan reads the log: blocks from whichever copy is sound, and records from the blocks.
package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/internal/offload"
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
	Shelf  *offload.Shelf
	Ring   *ring.Ring   // if not nil, damage found in one copy is mended
	Writer *ring.Writer // if not nil, its buffer serves recent blocks

	BufferReads, ActiveReads, ArchiveReads atomic.Uint64
	Expansion                              Tally
}

// Own returns the source of the process that writes r.
func Own(r *ring.Ring, shelf *offload.Shelf) *Source {
	return &Source{Catalog: ownCatalog{r.Boot}, Files: r.Files, Shelf: shelf, Ring: r}
}

type ownCatalog struct{ *bsds.Store }

func (ownCatalog) Refresh() {}

// Extent returns the RBAs that may still be on disk.
func (src *Source) Extent() rba.Range { return src.State().Extent() }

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
	for {
		s := src.State()
		n, err := src.readDisk(ctx, s, buf, at)
		// The blocks may have moved, or expired, as we looked for them.
		if err == nil || !errors.Is(err, ErrOvertaken) && !errors.Is(err, fault.ErrCorrupt) {
			return n, err
		}
		if src.Refresh(); !moved(s, src.State(), at) {
			return 0, err
		}
	}
}

// moved reports whether two states have at in different places.
func moved(was, now *bsds.State, at rba.RBA) bool {
	before, _ := was.Find(at)
	after, _ := now.Find(at)
	return before.Number != after.Number || before.Range.Start != after.Range.Start || was.Kept.Contains(at) != now.Kept.Contains(at)
}

func (src *Source) readDisk(ctx context.Context, s *bsds.State, buf []byte, at rba.RBA) (int, error) {
	d, ok := s.Find(at)
	if !ok {
		if !s.Kept.Contains(at) {
			return 0, overtaken(at)
		}
		src.ArchiveReads.Add(1)
		return src.Shelf.Read(ctx, s, buf, at)
	}
	src.ActiveReads.Add(1)
	buf = buf[:min(rba.RBA(len(buf)), d.Range.End-at)]
	n := src.Files.ReadCached(s.Copies()[0], d, buf, int64(at-d.Range.Start))
	if n = s.Sound(buf[:n], at); n > 0 {
		return n, nil
	}
	return src.readCarefully(ctx, buf, at)
}

func (src *Source) readCarefully(ctx context.Context, buf []byte, at rba.RBA) (int, error) {
	var p Piece
	if err := src.Examine(&p, rba.Range{Start: at, End: at + rba.RBA(len(buf))}); err != nil {
		return 0, err
	}
	damage, err := src.mend(ctx, &p)
	if err != nil && !errors.Is(err, fault.ErrFailed) {
		return 0, err
	}
	n := 0
	for block := p.Block(0); block != nil; block = p.Block(n / format.BlockBytes) {
		n += copy(buf[n:], block)
	}
	for _, d := range damage {
		if n == 0 && d.Lost {
			return 0, cmp.Or(p.openFailure(), error(d))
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
	if d, ok := s.Find(at); ok {
		return src.Files.Path(s.Copies()[0], d)
	}
	return src.Shelf.Path(s, at)
}
