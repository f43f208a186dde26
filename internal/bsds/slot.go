package bsds

import (
	"encoding/binary"
	"errors"

	"example.com/reclog/internal/format"
	"example.com/reclog/rba"
)

// A slot is a file that holds one state: magic, checksum, length, version, copy, and the state's fields.
const (
	slotBytes       = 256 << 10
	slotMagic       = "reclogBS"
	slotHeaderBytes = len(slotMagic) + 4 + 4 + 1 + 1
)

var errSlotInvalid = errors.New("the checksum or contents are not valid")

var le = binary.LittleEndian

func encodeSlot(s *State, c Copy) []byte {
	w := format.Coder{Bytes: make([]byte, slotHeaderBytes, format.BlockBytes)}
	s.code(&w)
	copy(w.Bytes, slotMagic)
	le.PutUint32(w.Bytes[12:], uint32(len(w.Bytes)))
	w.Bytes[16], w.Bytes[17] = format.Version, byte(c)
	le.PutUint32(w.Bytes[8:], format.Checksum(w.Bytes[12:]))
	return w.Bytes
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
	if err := format.CheckVersion("log", b[16]); err != nil {
		return nil, NoCopy, err
	}
	s, c, r := new(State), Copy(b[17]), format.Coder{Bytes: b[slotHeaderBytes:], Decoding: true}
	if s.code(&r); !r.Done() || (c != Primary && c != Mirror) || !s.valid() {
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

// code lists the fields in their stored order, once for both directions.
func (s *State) code(c *format.Coder) {
	format.Number(c, &s.Sequence)
	format.Number(c, &s.ID)
	format.Number(c, &s.Former)
	format.Number(c, &s.Phase)
	format.Number(c, &s.Width)
	format.Number(c, &s.Compression)
	c.Flag(&s.Archiving.Off)
	codeDestinations(c, &s.Archiving.To)
	format.Number(c, &s.Archiving.MaxArchives)
	format.Number(c, &s.Archiving.KeepFor)
	format.Number(c, &s.Archiving.HistoryBytes)
	format.Number(c, &s.Archiving.Every)
	c.Text(&s.Owner)
	c.Text(&s.Mirror)
	format.Number(c, &s.Retired)
	format.Number(c, &s.DataSetBytes)
	format.List(c, &s.DataSets, func(d *DataSet) {
		format.Number(c, &d.Number)
		format.Number(c, &d.Range.Start)
		format.Number(c, &d.Range.End)
		format.Number(c, &d.Written)
	})
	format.Number(c, &s.Kept.Start)
	format.Number(c, &s.Kept.End)
	format.List(c, &s.Archives, func(a *Archive) {
		format.Number(c, &a.Range.Start)
		format.Number(c, &a.Range.End)
		format.Number(c, &a.Bytes)
		format.Number(c, &a.LRSN)
	})
	c.Flag(&s.Litter)
	c.Flag(&s.Uneven)
	format.List(c, &s.Ancestors, func(e *Era) {
		format.Number(c, &e.ID)
		format.Number(c, &e.End)
		format.Number(c, &e.Archived)
		codeDestinations(c, &e.To)
		c.Flag(&e.Shared)
	})
	format.Number(c, &s.Epoch)
	format.Number(c, &s.EpochStart)
	format.Number(c, &s.Durable)
	format.Number(c, &s.LRSN)
	format.Number(c, &s.Released)
	format.Number(c, &s.Unreleased)
	format.List(c, &s.Holds, func(h *Hold) {
		c.Text(&h.Name)
		format.Number(c, &h.RBA)
	})
	c.Flag(&s.Pending)
	format.Number(c, &s.Mark)
	format.Number(c, &s.LogLoad)
	format.List(c, &s.Resources, func(r *Resource) { r.Code(c) })
	format.List(c, &s.Checkpoints, func(k *Checkpoint) { k.Code(c) })
	format.Number(c, &s.Restart)
	c.Flag(&s.Recovering)
	s.BackingUp.code(c)
}

func codeDestinations(c *format.Coder, d *Destinations) {
	c.Text(&d[0])
	c.Text(&d[1])
}
