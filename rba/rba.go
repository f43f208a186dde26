// Package rba holds the two ways to name a place in a log: the relative byte address (RBA) and the
// log record sequence number (LRSN).
package rba

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

// An RBA is a relative byte address: an offset in the log's stream of blocks. A record's RBA is that of
// its first byte, and is never 0. As text it is 16 hexadecimal digits.
type RBA uint64

// Parse reads an RBA of 1 to 16 hexadecimal digits, in either case, with or without a leading 0x.
func Parse(s string) (RBA, error) {
	n, err := parseHex("RBA", s)
	return RBA(n), err
}

func (r RBA) String() string { return string(appendHex(nil, uint64(r))) }

// AppendText implements [encoding.TextAppender]. It never fails.
func (r RBA) AppendText(b []byte) ([]byte, error) { return appendHex(b, uint64(r)), nil }

// MarshalText implements [encoding.TextMarshaler].
func (r RBA) MarshalText() ([]byte, error) { return r.AppendText(nil) }

// UnmarshalText implements [encoding.TextUnmarshaler], as [Parse] does.
func (r *RBA) UnmarshalText(text []byte) (err error) {
	*r, err = Parse(string(text))
	return err
}

// A Range is the RBAs from Start up to, but not including, End.
type Range struct {
	Start RBA `json:"start"`
	End   RBA `json:"end"`
}

// Contains reports whether at lies in r.
func (r Range) Contains(at RBA) bool { return r.Start <= at && at < r.End }

// Empty reports whether r holds no RBA.
func (r Range) Empty() bool { return r.Start >= r.End }

// Bytes returns the length of r.
func (r Range) Bytes() int64 { return int64(max(r.Start, r.End) - r.Start) }

// Intersect returns the RBAs that lie in both ranges.
func (r Range) Intersect(o Range) Range { return Range{max(r.Start, o.Start), min(r.End, o.End)} }

func (r Range) String() string { return r.Start.String() + "-" + r.End.String() }

func parseHex(what, s string) (uint64, error) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "0x"), 16, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not an %s: want 1 to 16 hexadecimal digits", s, what)
	}
	return n, nil
}

func appendHex(b []byte, n uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, hexDigits(n>>32)), hexDigits(n&0xFFFFFFFF))
}

// hexDigits spreads the eight nibbles of n over eight bytes, and turns them all into digits at once.
// logprint writes two addresses for each record, millions of times a second.
func hexDigits(n uint64) uint64 {
	const each = 0x0101010101010101
	n = (n | n<<16) & 0x0000FFFF0000FFFF
	n = (n | n<<8) & 0x00FF00FF00FF00FF
	n = (n | n<<4) & (0x0F * each)
	letters := (n + 6*each) >> 4 & each
	return n + '0'*each + letters*('A'-'9'-1)
}
