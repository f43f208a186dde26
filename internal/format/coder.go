package format

import "encoding/binary"

// A Coder appends fields to Bytes or, when Decoding, takes them from it. So one list of fields serves both
// directions. Numbers are unsigned varints, and a string or list starts with its length.
type Coder struct {
	Bytes    []byte
	Decoding bool
	failed   bool
}

// Done reports whether decoding met no fault, and used every byte.
func (c *Coder) Done() bool { return !c.failed && len(c.Bytes) == 0 }

// Number codes a number that is not negative.
func Number[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int64 | ~int](c *Coder, v *T) {
	if !c.Decoding {
		c.Bytes = binary.AppendUvarint(c.Bytes, uint64(*v))
		return
	}
	u, n := binary.Uvarint(c.Bytes)
	if n <= 0 || T(u) < 0 || uint64(T(u)) != u {
		c.failed = true
		return
	}
	*v, c.Bytes = T(u), c.Bytes[n:]
}

// length codes a count of things that take at least a byte each.
func (c *Coder) length(n int) int {
	if Number(c, &n); c.Decoding && n > len(c.Bytes) {
		c.failed = true
		return 0
	}
	return n
}

// Text codes a string.
func (c *Coder) Text(s *string) {
	if n := c.length(len(*s)); c.Decoding {
		*s, c.Bytes = string(c.Bytes[:n]), c.Bytes[n:]
	} else {
		c.Bytes = append(c.Bytes, *s...)
	}
}

// Data codes bytes, which once decoded refer to the coder's.
func (c *Coder) Data(b *[]byte) {
	if n := c.length(len(*b)); c.Decoding {
		*b, c.Bytes = c.Bytes[:n:n], c.Bytes[n:]
	} else {
		c.Bytes = append(c.Bytes, *b...)
	}
}

// Require makes it a fault if ok is false, and reports whether there has been none.
func (c *Coder) Require(ok bool) bool {
	c.failed = c.failed || !ok
	return !c.failed
}

// Flag codes a bool.
func (c *Coder) Flag(b *bool) {
	var n uint8
	if *b {
		n = 1
	}
	if Number(c, &n); c.Decoding {
		*b, c.failed = n == 1, c.failed || n > 1
	}
}

// List codes a slice, calling each for each item.
func List[T any](c *Coder, items *[]T, each func(*T)) {
	if n := c.length(len(*items)); c.Decoding && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		each(&(*items)[i])
	}
}
