package compress

import (
	"encoding/binary"
	"math"
)

// expandRLE fills record from steps.
func expandRLE(record, steps []byte) error {
	for len(steps) >= headerSize {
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

func fill(b []byte, filler byte) {
	if len(b) == 0 {
		return
	}
	b[0] = filler
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}
