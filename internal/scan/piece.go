package scan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"

	"example.com/reclog/internal/bsds"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
	"example.com/reclog/vfs"
)

const pieceBytes = 2 << 20

// A Piece is a stretch of one data set, as each copy in service has it on disk. It may be reused.
type Piece struct {
	Range    rba.Range
	dataSet  bsds.DataSet
	copies   []pieceCopy
	archived []bool // for each block: sound in no copy, and fetched from an archive into the first
}

type pieceCopy struct {
	copy   bsds.Copy
	bytes  []byte
	faults []error // for each block: nil, why it is not sound, or a readError
	shut   error   // why the file, which is there, could not be opened
}

// A readError says that a block could not be read, so nothing is known of it.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

var (
	errMissing = errors.New("the file is missing")
	errShort   = errors.New("the file is too short")
)

// Blocks returns how many blocks the piece has.
func (p *Piece) Blocks() int { return int(p.Range.Bytes() / format.BlockBytes) }

// At returns the RBA of block i.
func (p *Piece) At(i int) rba.RBA { return p.Range.Start + rba.RBA(i)*format.BlockBytes }

// Block returns block i from a copy in which it is sound, or nil.
func (p *Piece) Block(i int) format.Block {
	for _, c := range p.copies {
		if i < len(c.faults) && c.faults[i] == nil {
			return format.BlockAt(c.bytes, i*format.BlockBytes)
		}
	}
	if i < len(p.archived) && p.archived[i] {
		return format.BlockAt(p.copies[0].bytes, i*format.BlockBytes)
	}
	return nil
}

// Flawless reports whether block i is sound in every copy.
func (p *Piece) Flawless(i int) bool {
	return p.copies[0].faults[i] == nil && p.copies[len(p.copies)-1].faults[i] == nil
}

// Dead yields the blocks that a crash left beyond what was then the end of the log.
func (p *Piece) Dead() iter.Seq2[bsds.Copy, rba.RBA] {
	return func(yield func(bsds.Copy, rba.RBA) bool) {
		for _, c := range p.copies {
			for i, err := range c.faults {
				if errors.Is(err, bsds.ErrDead) && !yield(c.copy, p.At(i)) {
					return
				}
			}
		}
	}
}

// Examine reads the first piece of r from each copy, past the page cache, and checks each block.
func (src *Source) Examine(p *Piece, r rba.Range) error {
	s := src.State()
	d, ok := s.Find(r.Start)
	if !ok {
		return overtaken(r.Start)
	}
	p.dataSet, p.Range = d, r.Intersect(d.Range)
	p.Range.End = r.Start + rba.RBA(min(p.Range.Bytes(), pieceBytes))
	if p.copies == nil {
		p.copies = make([]pieceCopy, 2)
	}
	p.copies, p.archived = p.copies[:len(s.Copies())], nil
	for i, c := range s.Copies() {
		pc, n := &p.copies[i], p.Blocks()
		if cap(pc.faults) < n {
			pc.bytes, pc.faults = vfs.Buffer(n*format.BlockBytes), make([]error, n)
		}
		pc.copy, pc.faults, pc.shut = c, pc.faults[:n], nil
		err := src.Files.Use(c, d, vfs.Direct, func(f vfs.File) error {
			pc.read(s, p, f)
			return nil
		})
		if vfs.IsShortage(err) {
			return err
		} else if err != nil {
			for i := range pc.faults {
				pc.faults[i] = unreadable(err)
			}
			if !errors.Is(err, fs.ErrNotExist) {
				pc.shut = err
			}
		}
	}
	return nil
}

// openFailure returns an error if a copy could not be opened, so that nothing can be called lost.
func (p *Piece) openFailure() error {
	for _, c := range p.copies {
		if c.shut != nil {
			return fmt.Errorf("logmgr: cannot read the log at RBA %v: %w", p.Range.Start, c.shut)
		}
	}
	return nil
}

func (pc *pieceCopy) read(s *bsds.State, p *Piece, f vfs.File) {
	offset := int64(p.Range.Start - p.dataSet.Range.Start)
	_, whole := f.ReadAt(pc.bytes[:p.Range.Bytes()], offset)
	for i := range pc.faults {
		block, err := format.BlockAt(pc.bytes, i*format.BlockBytes), whole
		if err != nil { // one bad sector must not cost its neighbours
			_, err = f.ReadAt(block, offset+int64(i)*format.BlockBytes)
		}
		if err != nil {
			pc.faults[i] = unreadable(err)
		} else {
			pc.faults[i] = s.Check(block, p.At(i))
		}
	}
}

func unreadable(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errMissing
	case errors.Is(err, io.EOF):
		err = errShort
	}
	return readError{err}
}

// Unreadable returns an error if no copy of block i could be read, so that it may be sound for all we know.
func (src *Source) Unreadable(p *Piece, i int) error {
	for _, c := range p.copies {
		if _, ok := errors.AsType[readError](c.faults[i]); !ok {
			return nil
		}
	}
	return cmp.Or(p.openFailure(), error(src.damage(p, &p.copies[0], i, p.Blocks())))
}

// readFailure returns the I/O error, if any, that a copy of block i gave.
func (p *Piece) readFailure(i int) error {
	for _, c := range p.copies {
		if err, ok := errors.AsType[readError](c.faults[i]); ok && !errors.Is(err, errMissing) && !errors.Is(err, errShort) {
			return err
		}
	}
	return nil
}

func (src *Source) damage(p *Piece, c *pieceCopy, from, to int) *fault.DamageError {
	return &fault.DamageError{
		File: src.Files.Path(c.copy, p.dataSet), Range: rba.Range{Start: p.At(from), End: p.At(to)},
		Cause: c.faults[from].Error(), Lost: p.Block(from) == nil,
	}
}
