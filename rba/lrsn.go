package rba

import "time"

// An LRSN is a log record sequence number: nanoseconds since the Unix epoch, raised where need be so that
// each record of a log has a higher one than the record before. As text it is 16 hexadecimal digits.
type LRSN uint64

// LRSNAt returns the LRSN that the clock gives at t. Times before 1970 give 0, and those after 2262 the
// highest LRSN.
func LRSNAt(t time.Time) LRSN { return LRSN(max(t.Sub(time.Unix(0, 0)), 0)) }

// ParseLRSN reads an LRSN in the forms that [Parse] takes.
func ParseLRSN(s string) (LRSN, error) {
	n, err := parseHex("LRSN", s)
	return LRSN(n), err
}

// Time returns when the record was appended, in UTC.
func (l LRSN) Time() time.Time { return time.Unix(0, int64(l)).UTC() }

func (l LRSN) String() string { return string(appendHex(nil, uint64(l))) }

// AppendText implements [encoding.TextAppender]. It never fails.
func (l LRSN) AppendText(b []byte) ([]byte, error) { return appendHex(b, uint64(l)), nil }

// MarshalText implements [encoding.TextMarshaler].
func (l LRSN) MarshalText() ([]byte, error) { return l.AppendText(nil) }

// UnmarshalText implements [encoding.TextUnmarshaler], as [ParseLRSN] does.
func (l *LRSN) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLRSN(string(text))
	return err
}
