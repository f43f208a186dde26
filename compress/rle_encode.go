package compress

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	headerSize = 3
	longCount  = 255      // a count that a uvarint adds to
	chunk      = 32       // bytes that the compiler moves without a call
	stride     = 64 << 10 // the most to scan in one call, because assembly cannot be preempted
)

// appendRLE appends src's length and steps to dst. If they would not be shorter than src it appends nothing.
// Both dst and src are left uncopied until a run is found that is worth a step.
func appendRLE(dst, src []byte, avx2 bool) []byte {
	var e edges
	var w stepWriter
	w.dst, w.src = dst, src // A literal would be built aside and copied, which a short record notices.
	for end := len(src) - minRun + 1; e.next < end; {
		e.scan(src, min(e.next+stride, end), avx2)
		if e.next >= end && e.n&1 == 1 {
			e.at[e.n] = uint32(end)
			e.n++
		}
		whole := e.n &^ 1
		if !w.runs(e.at[:whole]) {
			return w.dst
		}
		e.at[0], e.n = e.at[whole], e.n&1
	}
	if w.out == nil || w.done < len(src) && !w.step(len(src), len(src)) {
		return w.dst
	}
	return w.dst[:len(dst)+w.n]
}

// stepWriter encodes src into the spare capacity of dst.
type stepWriter struct {
	dst, src []byte
	out      []byte // len(src) spare bytes of dst, or nil before the first step
	n        int    // bytes written to out
	done     int    // bytes of src that they stand for
}

// runs writes a step for each pair of edges that is worth one. It returns false if out is full.
func (w *stepWriter) runs(at []uint32) bool {
	for len(at) >= 2 {
		start, end := int(at[0]), int(at[1])+minRun-1
		if end-start <= headerLen(start-w.done, end-start) {
			at = at[2:]
			continue
		}
		if w.out == nil {
			w.dst = slices.Grow(w.dst, len(w.src))
			w.out = w.dst[len(w.dst):][:len(w.src)]
			w.n = binary.PutUvarint(w.out, uint64(len(w.src)))
		}
		taken := w.shortSteps(at)
		if taken == 0 {
			if !w.step(start, end) {
				return false
			}
			taken = 2
		}
		at = at[taken:]
	}
	return true
}

// shortSteps is the fast path of runs. It copies whole chunks, so it stops near the end of out as well as at a
// long count. It returns how many edges it has taken.
func (w *stepWriter) shortSteps(at []uint32) (taken int) {
	src, out, n, done := w.src, w.out, w.n, w.done
	for ; taken+1 < len(at); taken += 2 {
		start, end := int(at[taken]), int(at[taken+1])+minRun-1
		literals, run := start-done, end-start
		if literals >= longCount || run >= longCount || n+headerSize+literals+chunk > len(out) {
			break
		}
		binary.LittleEndian.PutUint32(out[n:n+4], uint32(literals|run<<8)|uint32(src[start])<<16)
		n += headerSize
		if done+(literals|(chunk-1)) < len(src) {
			copyChunks(out[n:], src[done:], literals)
		} else {
			copy(out[n:], src[done:]) // Taking all that is left makes the length, and so the branches, predictable.
		}
		n, done = n+literals, end
	}
	w.n, w.done = n, done
	return taken
}

// copyChunks copies n bytes and up to a chunk more.
func copyChunks(dst, src []byte, n int) {
	for i := 0; ; i += chunk {
		*(*[chunk]byte)(dst[i : i+chunk]) = [chunk]byte(src[i : i+chunk])
		if i+chunk >= n {
			return
		}
	}
}

// step writes the literals before start and the run from there to end. It returns false if out is full.
func (w *stepWriter) step(start, end int) bool {
	literals, run := start-w.done, end-start
	if w.n+headerLen(literals, run)+literals >= len(w.out) {
		return false
	}
	b := w.out[:w.n]
	b = append(b, byte(min(literals, longCount)), byte(min(run, longCount)), w.src[end-1])
	b = appendExcess(appendExcess(b, literals), run)
	w.n = len(b) + copy(w.out[len(b):], w.src[w.done:start])
	w.done = end
	return true
}

func appendExcess(b []byte, count int) []byte {
	if count < longCount {
		return b
	}
	return binary.AppendUvarint(b, uint64(count-longCount))
}

func headerLen(literals, run int) int { return headerSize + excessLen(literals) + excessLen(run) }

func excessLen(count int) int {
	if count < longCount {
		return 0
	}
	return (bits.Len(uint(count-longCount)|1) + 6) / 7
}
