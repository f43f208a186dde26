package compress

import (
	"encoding/binary"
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
	w := stepWriter{dst: dst, src: src}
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
		if at = w.shortSteps(at); len(at) < 2 {
			break
		}
		start, end := int(at[0]), int(at[1])+minRun-1
		if end-start > headerLen(start-w.done, end-start) && !w.step(start, end) {
			return false
		}
		at = at[2:]
	}
	return true
}

// shortSteps is the fast path of runs. It copies whole chunks, so it stops near the end of src as well as at a
// long count, and returns the edges that are left.
func (w *stepWriter) shortSteps(at []uint32) []uint32 {
	src, out, n, done := w.src, w.out, w.n, w.done
	for ; len(at) >= 2; at = at[2:] {
		start, end := int(at[0]), int(at[1])+minRun-1
		literals, run := start-done, end-start
		if literals >= longCount || run >= longCount || start+chunk > len(src) || n+headerSize+literals+chunk > len(out) {
			break
		}
		binary.LittleEndian.PutUint32(out[n:n+4], uint32(literals|run<<8)|uint32(src[start])<<16)
		n += headerSize
		copyChunks(out[n:], src[done:], literals)
		n, done = n+literals, end
	}
	w.n, w.done = n, done
	return at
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
	if w.out == nil {
		w.dst = slices.Grow(w.dst, len(w.src))
		w.out = w.dst[len(w.dst):][:len(w.src)]
		w.n = binary.PutUvarint(w.out, uint64(len(w.src)))
	}
	literals, run := start-w.done, end-start
	if w.n+headerLen(literals, run)+literals >= len(w.out) {
		return false
	}
	b := append(w.out[:w.n], byte(min(literals, longCount)), byte(min(run, longCount)), w.src[end-1])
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

func excessLen(count int) (n int) {
	if count < longCount {
		return 0
	}
	var b [binary.MaxVarintLen32]byte
	return binary.PutUvarint(b[:], uint64(count-longCount))
}
