package compress

import (
	"encoding/binary"
	"math"
)

// expandRLE fills record from steps.
func expandRLE(record, steps []byte) error {
	for {
		if record, steps = expandShortSteps(record, steps); len(steps) < headerSize {
			break
		}
		literals, run, filler := int(steps[0]), int(steps[1]), steps[2]
		steps = steps[headerSize:]
		if literals == longCount {
			literals, steps = readExcess(steps)
		}
		if run == longCount {
			run, steps = readExcess(steps)
		}
		if literals > len(steps) || run > len(record)-literals {
			return errLength
		}
		copy(record, steps[:literals])
		fill(record[literals:literals+run], filler)
		record, steps = record[literals+run:], steps[literals:]
	}
	if len(record) > 0 || len(steps) > 0 {
		return errLength
	}
	return nil
}

// readExcess reads the rest of a long count. A malformed one counts as more than any record holds.
func readExcess(steps []byte) (count int, rest []byte) {
	excess, width := binary.Uvarint(steps)
	if width <= 0 || excess > math.MaxInt32-longCount {
		return math.MaxInt, nil
	}
	return longCount + int(excess), steps[width:]
}

// expandShortSteps is the fast path of expandRLE. It writes whole chunks, so it stops near the end of either slice
// as well as at a long count, and returns what is left of both.
func expandShortSteps(record, steps []byte) (_, _ []byte) {
	in, out := 0, 0
	for in+headerSize <= len(steps) {
		literals, run := int(steps[in]), int(steps[in+1])
		if literals == longCount || run == longCount ||
			in+headerSize+literals+chunk > len(steps) || out+literals+run+2*chunk > len(record) {
			break
		}
		pattern := &patterns[steps[in+2]]
		in += headerSize
		copyChunks(record[out:], steps[in:], literals)
		in, out = in+literals, out+literals
		for i := out; i < out+run; i += 2 * chunk {
			b := record[i : i+2*chunk]
			*(*[chunk]byte)(b), *(*[chunk]byte)(b[chunk:]) = *pattern, *pattern
		}
		out += run
	}
	return record[out:], steps[in:]
}

// patterns holds a chunk of each byte.
var patterns = func() (p [256][chunk]byte) {
	for filler := range p {
		for i := range p[filler] {
			p[filler][i] = byte(filler)
		}
	}
	return p
}()

func fill(b []byte, filler byte) {
	for n := copy(b, patterns[filler][:]); n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}
