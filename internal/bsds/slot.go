package bsds

import (
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A slot is a file that holds one state: magic, checksum, length, version, copy, and the state's fields.
const (
	slotBytes       = 256 << 10
	slotMagic       = "reclogBS"
	slotHeaderBytes = len(slotMagic) + 4 + 4 + 1 + 1
)

var (
	errSlotInvalid = errors.New("the checksum or contents are not valid")
	// ErrVersion means that a newer reclog wrote the log.
	ErrVersion = errors.New("logmgr: unknown format version")
)

var le = binary.LittleEndian

func encodeSlot(s *State, c Copy) []byte {
	w := coder{b: make([]byte, slotHeaderBytes, format.BlockBytes)}
	w.state(s)
	copy(w.b, slotMagic)
	le.PutUint32(w.b[12:], uint32(len(w.b)))
	w.b[16], w.b[17] = format.Version, byte(c)
	le.PutUint32(w.b[8:], format.Checksum(w.b[12:]))
	return w.b
}

// slotLength returns the length that the head of a slot claims, held within bounds.
func slotLength(head []byte) int {
	return int(min(max(le.Uint32(head[12:]), uint32(slotHeaderBytes)), slotBytes))
}

func decodeSlot(b []byte) (*State, Copy, error) {
	if len(b) < slotHeaderBytes || string(b[:len(slotMagic)]) != slotMagic || slotLength(b) > len(b) {
		return nil, NoCopy, errSlotInvalid
	}
	b = b[:slotLength(b)]
	if le.Uint32(b[8:]) != format.Checksum(b[12:]) {
		return nil, NoCopy, errSlotInvalid
	}
	if b[16] != format.Version {
		return nil, NoCopy, fmt.Errorf("%w: the log has version %d, and this reclog reads version %d", ErrVersion, b[16], format.Version)
	}
	s, c, r := new(State), Copy(b[17]), coder{b: b[slotHeaderBytes:], decoding: true}
	if r.state(s); r.failed || len(r.b) != 0 || (c != Primary && c != Mirror) || !s.valid() {
		return nil, NoCopy, errSlotInvalid
	}
	return s, c, nil
}

// valid reports whether the state keeps the invariants that its methods rely on.
func (s *State) valid() bool {
	n := len(s.DataSets)
	if n < DataSetsMin || n > DataSetsMax || s.DataSetBytes < DataSetBytesMin || s.DataSetBytes > DataSetBytesMax ||
		s.DataSetBytes%format.BlockBytes != 0 || !s.Width.Valid() || s.Phase > Closed || s.Retired > Mirror ||
		s.DataSets[n-1].Range.Empty() {
		return false
	}
	var end rba.RBA
	for _, d := range s.DataSets {
		r := d.Range
		if d.Number < 1 || int(d.Number) > n || r.Start > r.End || r.End-r.Start > rba.RBA(s.DataSetBytes) ||
			(r.Start|r.End)%format.BlockBytes != 0 || end != 0 && (r.Start != end || r.Empty()) {
			return false
		}
		end = r.End
	}
	next := s.Uncatalogued().End
	for _, a := range s.Archives {
		if a.Range.Start != next || a.Range.Bytes() <= 0 || a.Range.Bytes() > DataSetBytesMax {
			return false
		}
		next = a.Range.End
	}
	return next == s.Kept.End && s.Kept.Start <= s.Uncatalogued().End && s.Durable%format.BlockBytes == 0 && s.Assigned().Start <= s.Durable && s.Durable <= end
}

// state lists the fields in their stored order, once for both directions.
func (c *coder) state(s *State) {
	number(c, &s.Sequence)
	number(c, &s.ID)
	number(c, &s.Former)
	number(c, &s.Phase)
	number(c, &s.Width)
	number(c, &s.Compression)
	c.flag(&s.Archiving.Off)
	c.destinations(&s.Archiving.To)
	number(c, &s.Archiving.MaxArchives)
	number(c, &s.Archiving.KeepFor)
	number(c, &s.Archiving.HistoryBytes)
	number(c, &s.Archiving.Every)
	c.text(&s.Owner)
	c.text(&s.Mirror)
	number(c, &s.Retired)
	number(c, &s.DataSetBytes)
	list(c, &s.DataSets, func(d *DataSet) {
		number(c, &d.Number)
		number(c, &d.Range.Start)
		number(c, &d.Range.End)
		number(c, &d.Written)
	})
	number(c, &s.Kept.Start)
	number(c, &s.Kept.End)
	list(c, &s.Archives, func(a *Archive) {
		number(c, &a.Range.Start)
		number(c, &a.Range.End)
		number(c, &a.Bytes)
		number(c, &a.LRSN)
	})
	c.flag(&s.Litter)
	c.flag(&s.Uneven)
	list(c, &s.Ancestors, func(e *Era) {
		number(c, &e.ID)
		number(c, &e.End)
		number(c, &e.Archived)
		c.destinations(&e.To)
		c.flag(&e.Shared)
	})
	number(c, &s.Epoch)
	number(c, &s.EpochStart)
	number(c, &s.Durable)
	number(c, &s.LRSN)
	number(c, &s.Released)
	number(c, &s.Unreleased)
	list(c, &s.Holds, func(h *Hold) {
		c.text(&h.Name)
		number(c, &h.RBA)
	})
	number(c, &s.Mark)
}

// A coder appends fields to b or, when decoding, takes them from it.
type coder struct {
	b        []byte
	decoding bool
	failed   bool
}

func number[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int64 | ~int](c *coder, v *T) {
	if !c.decoding {
		c.b = binary.AppendUvarint(c.b, uint64(*v))
		return
	}
	u, n := binary.Uvarint(c.b)
	if n <= 0 || T(u) < 0 || uint64(T(u)) != u {
		c.failed = true
		return
	}
	*v, c.b = T(u), c.b[n:]
}

// length codes a count of things that take at least a byte each.
func (c *coder) length(n int) int {
	if number(c, &n); c.decoding && n > len(c.b) {
		c.failed = true
		return 0
	}
	return n
}

func (c *coder) text(s *string) {
	if n := c.length(len(*s)); c.decoding {
		*s, c.b = string(c.b[:n]), c.b[n:]
	} else {
		c.b = append(c.b, *s...)
	}
}

func (c *coder) flag(b *bool) {
	var n uint8
	if *b {
		n = 1
	}
	if number(c, &n); c.decoding {
		*b, c.failed = n == 1, c.failed || n > 1
	}
}

func (c *coder) destinations(d *Destinations) {
	c.text(&d[0])
	c.text(&d[1])
}

func list[T any](c *coder, items *[]T, each func(*T)) {
	if n := c.length(len(*items)); c.decoding && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		each(&(*items)[i])
	}
}
