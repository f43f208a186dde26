// Package record defines the plain records that a raft store writes, for that and for those who read its log.
package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"example.com/reclog/rba"
)

// SummaryHold names the hold on the summary from which a store opens. A log that has it is a raft store's.
const SummaryHold = "raft summary"

// A Kind says what a record holds.
type Kind byte

// A record starts with the magic, whose last byte is the format's version, and then its kind.
const (
	magic = "\xF5RFT\x01"

	KindEntry   Kind = 'E'
	KindSetting Kind = 'S'
	KindSummary Kind = 'M'
)

// ErrForeign means that a record is not a raft store's, and ErrMalformed that it only starts like one.
var (
	ErrForeign   = errors.New("the record is not a raft store's")
	ErrMalformed = errors.New("the raft store's record is malformed")
)

// KindOf returns the kind of a record.
func KindOf(b []byte) (Kind, error) {
	if !bytes.HasPrefix(b, []byte(magic[:len(magic)-1])) {
		return 0, ErrForeign
	} else if len(b) <= len(magic) {
		return 0, ErrMalformed
	} else if has, reads := b[len(magic)-1], magic[len(magic)-1]; has != reads {
		return 0, fmt.Errorf("the raft store's record has format version %d, and this reclog reads version %d", has, reads)
	}
	return Kind(b[len(magic)]), nil
}

// An Entry is an entry of the raft log.
type Entry struct {
	Index, Term uint64
	Type        uint8
	// Seconds and Nanoseconds give when it was appended, as a time.Time does since 1970.
	Seconds, Nanoseconds int64
	Extensions, Data     []byte
}

// Flags above an entry's type tell an empty field from a nil one, as a state machine can.
const (
	emptyData = 1 << (8 + iota)
	emptyExtensions
)

// Append appends the entry's record.
func (e *Entry) Append(b []byte) []byte {
	flagged := uint64(e.Type)
	if e.Data != nil && len(e.Data) == 0 {
		flagged |= emptyData
	}
	if e.Extensions != nil && len(e.Extensions) == 0 {
		flagged |= emptyExtensions
	}
	b = appendNumbers(start(b, KindEntry), e.Index, e.Term, flagged, uint64(e.Seconds), uint64(e.Nanoseconds))
	return append(appendBytes(b, e.Extensions), e.Data...)
}

// Parse decodes a record, which the entry then refers to.
func (e *Entry) Parse(b []byte) error {
	r := read(b, KindEntry)
	index, term, flagged := r.number(), r.number(), r.number()
	*e = Entry{index, term, uint8(flagged), int64(r.number()), int64(r.number()), r.bytes(), nil}
	if len(r.rest) > 0 || flagged&emptyData != 0 {
		e.Data = r.rest
	}
	if e.Extensions == nil && flagged&emptyExtensions != 0 {
		e.Extensions = []byte{}
	}
	return r.err
}

// A Key names a value of the stable store. Numbers and bytes have separate names.
type Key struct {
	Name   string
	Number bool
}

// A Setting gives a key a value, or with nil none.
type Setting struct {
	Key
	Value []byte
}

// Append appends the setting's record.
func (s *Setting) Append(b []byte) []byte { return s.appendFields(start(b, KindSetting)) }

func (s *Setting) appendFields(b []byte) []byte {
	var flags uint64
	if s.Number {
		flags |= 1
	}
	if s.Value != nil {
		flags |= 2
	}
	return appendBytes(appendBytes(appendNumbers(b, flags), []byte(s.Name)), s.Value)
}

// Parse decodes a record.
func (s *Setting) Parse(b []byte) error {
	r := read(b, KindSetting)
	*s = r.setting()
	return r.err
}

func (r *reader) setting() (s Setting) {
	flags, name, value := r.number(), r.bytes(), r.bytes()
	s.Key = Key{string(name), flags&1 != 0}
	if flags&2 != 0 {
		s.Value = append([]byte{}, value...)
	}
	r.require(!s.Number || len(s.Value) == 8)
	return s
}

// A Summary is the whole state of a store, but for its entries and the places that earlier summaries list.
type Summary struct {
	First    uint64 // entries before this index are deleted, though a segment has them
	Settings map[Key][]byte
	Segments []Segment
}

// FirstIndex returns the index of the first entry, or 0 if there is none.
func (s *Summary) FirstIndex() uint64 {
	if len(s.Segments) == 0 {
		return 0
	}
	return max(s.First, s.Segments[0].First)
}

// LastIndex returns the index of the last entry, or 0.
func (s *Summary) LastIndex() uint64 {
	if n := len(s.Segments); n > 0 {
		return s.Segments[n-1].End() - 1
	}
	return 0
}

// DeleteBefore leaves out the entries before an index, which is beyond the first.
func (s *Summary) DeleteBefore(index uint64) {
	s.Segments = slices.DeleteFunc(s.Segments, func(segment Segment) bool { return segment.End() <= index })
	s.First = index
	if len(s.Segments) == 0 {
		s.First = 0 // the next entry may have any index
	}
}

// DeleteFrom leaves out the entries from an index on, which is beyond the first.
func (s *Summary) DeleteFrom(index uint64) {
	s.Segments = slices.DeleteFunc(s.Segments, func(segment Segment) bool { return segment.First >= index })
	end := &s.Segments[len(s.Segments)-1]
	end.Count = min(end.Count, index-end.First)
	if end.Places != nil {
		end.Places = end.Places[:end.Count:end.Count]
	}
}

// A Segment is entries whose indexes follow one another.
type Segment struct {
	First, Count uint64
	// Listed is the summary that lists their places, or 0 for this one. It may list more, which have since been deleted.
	Listed rba.RBA
	Places []rba.RBA
}

// End returns the index after the segment's last.
func (s *Segment) End() uint64 { return s.First + s.Count }

// Append appends the summary's record.
func (s *Summary) Append(b []byte) []byte {
	b = appendNumbers(start(b, KindSummary), s.First, uint64(len(s.Settings)))
	for key, value := range s.Settings {
		b = (&Setting{key, value}).appendFields(b)
	}
	for _, segment := range s.Segments {
		b = appendNumbers(b, segment.First, segment.Count, uint64(segment.Listed))
		if segment.Listed != 0 {
			continue
		}
		var last rba.RBA
		for _, at := range segment.Places {
			b, last = binary.AppendUvarint(b, uint64(at-last)), at
		}
	}
	return b
}

// Parse decodes a record.
func (s *Summary) Parse(b []byte) error {
	r := read(b, KindSummary)
	*s = Summary{First: r.number(), Settings: map[Key][]byte{}}
	for n := r.number(); n > 0 && r.err == nil; n-- {
		setting := r.setting()
		s.Settings[setting.Key] = setting.Value
	}
	for end := uint64(1); len(r.rest) > 0 && r.err == nil; {
		segment := Segment{First: r.number(), Count: r.number(), Listed: rba.RBA(r.number())}
		r.require(segment.First >= end && segment.End() > max(segment.First, s.First))
		end = segment.End()
		if segment.Listed == 0 && r.require(segment.Count <= uint64(len(r.rest))) {
			segment.Places = make([]rba.RBA, segment.Count)
			for i, at := 0, rba.RBA(0); i < len(segment.Places); i++ {
				at += rba.RBA(r.number())
				segment.Places[i] = at
			}
		}
		s.Segments = append(s.Segments, segment)
	}
	return r.err
}

func start(b []byte, kind Kind) []byte { return append(append(b, magic...), byte(kind)) }

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendBytes(b, field []byte) []byte {
	return append(appendNumbers(b, uint64(len(field))), field...)
}

// A reader takes fields from the front of a record, up to its first fault.
type reader struct {
	rest []byte
	err  error
}

func read(b []byte, want Kind) reader {
	if kind, err := KindOf(b); err != nil {
		return reader{err: err}
	} else if kind != want {
		return reader{err: ErrMalformed}
	}
	return reader{rest: b[len(magic)+1:]}
}

func (r *reader) require(ok bool) bool {
	if !ok && r.err == nil {
		r.rest, r.err = nil, ErrMalformed
	}
	return r.err == nil
}

func (r *reader) number() uint64 {
	v, n := binary.Uvarint(r.rest)
	if r.require(n > 0) {
		r.rest = r.rest[n:]
	}
	return v
}

func (r *reader) bytes() (b []byte) {
	if n := r.number(); r.require(n <= uint64(len(r.rest))) && n > 0 {
		b, r.rest = r.rest[:n:n], r.rest[n:]
	}
	return b
}
