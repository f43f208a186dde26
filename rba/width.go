package rba

// A Width is the number of bytes that an RBA takes in a record's header. It sets the log's range.
type Width uint8

// The two widths.
const (
	Width6 Width = 6 // a range of 2^48 bytes
	Width8 Width = 8 // a range of 2^64 bytes
)

// Valid reports whether w is one of the two widths.
func (w Width) Valid() bool { return w == Width6 || w == Width8 }

// Stop returns the RBA at which a log of this width refuses new work.
func (w Width) Stop() RBA {
	if w == Width6 {
		return 0xFFF8_0000_0000
	}
	return 0xFFFF_FFC0_0000_0000
}
