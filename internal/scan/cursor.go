package scan

import (
	"bytes"
	"context"
	"fmt"

	"example.com/reclog/compress"
	"example.com/reclog/internal/fault"
	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// windowBytesMax is the most that a cursor reads at once: enough to spread the cost of a system call, and
// little enough to stay in the processor's cache.
const windowBytesMax = 256 << 10

// A Cursor reads records in order. It yields only whole ones: a record or batch that a crash cut short is void.
type Cursor struct {
	Source *Source
	Limit  rba.RBA // the end of the durable blocks; it may be raised between calls
	Until  rba.RBA // if not 0, no record from this on is yielded; Reset clears it
	Tour   *Tour   // if not nil, the ring is read ahead and past the page cache, which suits one long pass

	After rba.RBA // for the caller to note how far it has consumed; Reset sets it to from

	// The current record, set by Next.
	format.Header
	RBA rba.RBA

	from     rba.RBA // records before this are passed over
	block    format.BlockHeader
	rest     []byte  // the block's bytes after the current header
	skip     int     // how many of them are the current record's
	next     rba.RBA // the block to load when rest runs out
	whole    rba.RBA // a block that is known to be of the same epoch as the current one
	window   []byte  // sound blocks, from start on
	start    rba.RBA
	buffer   []byte
	stride   int // how much the next read asks for
	peeked   []byte
	joined   []byte
	expanded []byte
}

// Seek has Next go on from the first record at or after from.
func (c *Cursor) Seek(from rba.RBA) {
	c.from, c.next, c.rest, c.skip, c.whole, c.stride = from, format.Floor(from), nil, 0, 0, format.BlockBytes
}

// Reset readies a used cursor for another source or place, keeping its buffers.
func (c *Cursor) Reset(src *Source, from, limit rba.RBA) {
	c.Source, c.Limit, c.After, c.Until, c.window = src, limit, from, 0, c.window[:0]
	if cap(c.joined)+cap(c.expanded) > 2*windowBytesMax {
		c.joined, c.expanded = nil, nil
	}
	c.Seek(from)
}

// Next moves to the next record, and returns false at the limit. After an error, Seek before going on.
func (c *Cursor) Next(ctx context.Context) (bool, error) {
	for {
		if c.rest = c.rest[c.skip:]; len(c.rest) == 0 {
			if c.skip = 0; c.next >= c.Limit || c.beyond(c.next) {
				return false, nil
			}
			if err := c.load(ctx); err != nil {
				return false, err
			}
			c.toFirstRecord()
			continue
		}
		c.RBA = c.block.RBA + rba.RBA(c.block.Used-len(c.rest))
		if c.beyond(c.RBA) {
			c.Seek(c.RBA)
			return false, nil
		}
		size, err := c.Parse(c.rest, c.block.Width)
		if err != nil {
			return false, c.Malformed()
		}
		c.rest = c.rest[size:]
		if c.skip = min(c.Length, len(c.rest)); c.RBA < c.from {
			continue
		}
		if c.skip == c.Length && c.BatchBlocks <= 1 {
			return true, nil
		}
		switch fate, err := c.fate(ctx); {
		case err != nil || fate == complete:
			return err == nil, err
		case fate == pending:
			c.Seek(c.RBA)
			return false, nil
		}
	}
}

func (c *Cursor) beyond(at rba.RBA) bool { return c.Until != 0 && at >= c.Until }

// Ended reports whether Next, which has returned false, has come to Until.
func (c *Cursor) Ended() bool { return c.beyond(c.Position()) }

// Find is Next, for a cursor that has just been placed, that yields only a record at exactly this RBA.
func (c *Cursor) Find(ctx context.Context, at rba.RBA) (bool, error) {
	c.Until = at + 1
	ok, err := c.Next(ctx)
	return ok && c.RBA == at, err
}

// Back moves to the record at an RBA that another record gave. It reads the blocks before it too, as far as floor,
// since the next one wanted is likely to be there.
func (c *Cursor) Back(ctx context.Context, at, floor rba.RBA) error {
	block := format.Floor(at)
	if c.held(block) == nil && c.stride > format.BlockBytes && c.start-block <= windowBytesMax {
		c.next = max(block+format.BlockBytes-min(rba.RBA(c.stride), block+format.BlockBytes), min(format.Ceil(floor), block))
		c.stride = int(block + format.BlockBytes - c.next)
		_ = c.load(ctx) // if that falls short, the read below tries again
	} else if c.held(block) == nil {
		c.stride = format.BlockBytes
	}
	c.next, c.RBA = block, at
	if err := c.load(ctx); err != nil {
		return err
	}
	skip := int(at-block) - format.BlockHeaderBytes
	if skip < 0 || skip >= len(c.rest) {
		return c.Malformed()
	}
	size, err := c.Parse(c.rest[skip:], c.block.Width)
	c.rest = c.rest[skip+size:]
	if c.skip = min(c.Length, len(c.rest)); err != nil || rba.RBA(c.Length-c.skip) > c.Limit-c.next {
		return c.Malformed()
	}
	return nil
}

// PassDamage has Next go on after the damage that it, Borrow or Take reported. If that lies in the last block of a
// record or batch, only the record is passed over: were it void, sound records might lie in between.
func (c *Cursor) PassDamage(d *fault.DamageError) {
	if d.Range.Start > c.next {
		c.Seek(c.RBA + 1)
	} else {
		c.Seek(d.Range.End)
	}
}

// Width returns the width of RBAs in the current record's block.
func (c *Cursor) Width() rba.Width { return c.block.Width }

// Position returns an RBA after each record yielded, and not after any that is still to come, once Next has
// returned false.
func (c *Cursor) Position() rba.RBA { return max(c.from, c.next) }

func (c *Cursor) toFirstRecord() {
	if c.block.First == 0 {
		c.rest = nil
	} else {
		c.rest = c.rest[c.block.First-format.BlockHeaderBytes:]
	}
}

type fate uint8

const (
	complete fate = iota
	pending       // its last block is not durable yet
	void          // a crash came before its last block
)

// fate judges a record that, or whose batch, runs on into later blocks. It is complete if the last of those is
// of the record's own epoch.
func (c *Cursor) fate(ctx context.Context) (fate, error) {
	blocks := max(int64(c.BatchBlocks)-1, int64(c.Length-c.skip+format.PayloadBytes-1)/format.PayloadBytes)
	last := c.block.RBA + rba.RBA(blocks)*format.BlockBytes
	epochStart := c.Source.State().EpochStart
	switch {
	case c.block.RBA < epochStart && last >= epochStart:
		return void, nil
	case last >= c.Limit:
		return pending, nil
	case c.block.RBA >= epochStart || last == c.whole:
		return complete, nil
	}
	block := c.held(last)
	if block == nil {
		if c.peeked == nil {
			c.peeked = make([]byte, format.BlockBytes)
		}
		if _, err := c.Source.Read(ctx, c.peeked, last); err != nil {
			return void, err
		}
		block = c.peeked
	}
	if block.Header().Epoch != c.block.Epoch {
		return void, nil
	}
	c.whole = last
	return complete, nil
}

// Borrow returns the current record's data, which is valid until the next call. Borrow or Take may be called
// once for each record.
func (c *Cursor) Borrow(ctx context.Context) (data []byte, err error) {
	if data, err = c.Stored(ctx); c.Codec == compress.Raw || err != nil {
		return data, err
	}
	c.expanded, err = c.expand(c.expanded[:0], data)
	return c.expanded, err
}

// Take returns the current record's data, which the caller owns.
func (c *Cursor) Take(ctx context.Context) ([]byte, error) {
	if c.Codec == compress.Raw && c.skip < c.Length {
		return c.join(ctx, make([]byte, 0, c.Length))
	}
	data, err := c.Stored(ctx)
	if c.Codec == compress.Raw || err != nil {
		return bytes.Clone(data), err
	}
	return c.expand(nil, data)
}

func (c *Cursor) expand(dst, stored []byte) ([]byte, error) {
	data, err := compress.Decode(dst, stored, c.Codec, format.DataBytesMax)
	if c.Source.Expansion.Add(len(stored), len(data), err != nil); err != nil {
		return nil, c.Malformed()
	}
	return data, nil
}

// Stored is Borrow, but leaves the data compressed.
func (c *Cursor) Stored(ctx context.Context) ([]byte, error) {
	if c.skip == c.Length {
		return c.rest[:c.skip:c.skip], nil
	}
	if cap(c.joined) < c.Length {
		c.joined = make([]byte, 0, max(c.Length, 2*min(cap(c.joined), windowBytesMax)))
	}
	return c.join(ctx, c.joined)
}

func (c *Cursor) join(ctx context.Context, data []byte) ([]byte, error) {
	data = append(data, c.rest...)
	for len(data) < c.Length {
		left := c.Length - len(data)
		c.stride = max(c.stride, min(left/format.PayloadBytes+1, windowBytesMax/format.BlockBytes)*format.BlockBytes)
		if c.block.Used != format.BlockBytes || c.next >= c.Limit {
			return nil, c.Malformed()
		}
		if err := c.load(ctx); err != nil {
			return nil, err
		}
		c.skip = min(left, len(c.rest))
		data = append(data, c.rest[:c.skip]...)
	}
	return data, nil
}

// load makes the next block the current one.
func (c *Cursor) load(ctx context.Context) error {
	if c.held(c.next) == nil {
		if err := c.read(ctx); err != nil {
			return err
		}
	}
	block := c.held(c.next)
	c.block = block.Header()
	c.rest, c.next = block[format.BlockHeaderBytes:c.block.Used], c.next+format.BlockBytes
	return nil
}

// read moves the window to the next block.
func (c *Cursor) read(ctx context.Context) error {
	if c.start = c.next; c.Tour != nil && c.Source.State().Assigned().Contains(c.next) {
		if c.window = c.Tour.sound(c.Source, rba.Range{Start: c.next, End: c.Limit}); len(c.window) > 0 {
			return nil
		}
	}
	size := int(min(rba.RBA(c.stride), c.Limit-c.next))
	if len(c.buffer) < size {
		c.buffer = make([]byte, size)
	}
	n, err := c.Source.Read(ctx, c.buffer[:size], c.next)
	c.window, c.stride = c.buffer[:n], min(4*c.stride, windowBytesMax)
	return err
}

func (c *Cursor) held(at rba.RBA) format.Block {
	if at-c.start >= rba.RBA(len(c.window)) {
		return nil
	}
	return format.BlockAt(c.window, int(at-c.start))
}

// Malformed returns the error for a current record that no writer would have made.
func (c *Cursor) Malformed() error {
	return &fault.DamageError{
		File: c.Source.Path(c.block.RBA), Range: rba.Range{Start: c.block.RBA, End: c.next},
		Cause: fmt.Sprintf("%v at RBA %v", format.ErrRecord, c.RBA), Lost: true,
	}
}
