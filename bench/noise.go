package main

import (
	"crypto/rand"
	mathrand "math/rand/v2"

	"example.com/reclog/vfs"
)

// A noise is the random bytes that records are cut from, so that making one costs nothing in a turn.
type noise []byte

func newNoise(size int) noise {
	n := vfs.Buffer(size)
	rand.Read(n)
	return n
}

// A cursor cuts successive records from the noise.
type cursor struct {
	noise  noise
	offset int
}

// cursor returns the i'th of n cursors. They start evenly spaced, so a byte is used again only after
// about the whole noise has been logged: too far apart for a compressor to notice.
func (n noise) cursor(i, of int) cursor { return cursor{n, len(n) / of * i} }

func (c *cursor) next(size int) []byte {
	if c.offset+size > len(c.noise) {
		// Each pass cuts at new places, so that neither records nor disk blocks recur.
		c.offset = mathrand.IntN(min(64*kib, len(c.noise)-size+1))
	}
	c.offset += size
	return c.noise[c.offset-size : c.offset : c.offset]
}
