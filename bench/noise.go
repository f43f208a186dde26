package main

import (
	"crypto/rand"
	mathrand "math/rand/v2"

	"example.com/reclog/vfs"
)

// A noise is the bytes, random unless a suite says otherwise, that records are cut from, so that making one costs nothing in a turn.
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

// cursors returns cursors spaced evenly from a random place, so that a byte is used again only after about
// the whole noise has been logged: too far apart for a compressor to notice.
func (n noise) cursors(count int) []cursor {
	cursors, start := make([]cursor, count), mathrand.IntN(len(n))
	for i := range cursors {
		cursors[i] = cursor{n, (start + len(n)/count*i) % len(n)}
	}
	return cursors
}

func (c *cursor) next(size int) []byte {
	if c.offset+size > len(c.noise) {
		// Each pass cuts at new places, so that neither records nor disk blocks recur.
		c.offset = min(c.offset%size+1, len(c.noise)-size)
	}
	c.offset += size
	return c.noise[c.offset-size : c.offset : c.offset]
}
