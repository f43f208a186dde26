//go:build !purego

package compress

import "golang.org/x/sys/cpu"

var haveAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

func (e *edges) scan(src []byte, stop int, avx2 bool) {
	if avx2 && len(src) >= reach {
		scanAVX2(e, src, stop)
	} else {
		e.scanPortable(src, stop)
	}
}

// scanAVX2 finds the same edges as scanPortable. It needs len(src) >= reach, e.n < batch and
// e.next < stop <= len(src)-minRun+1.
//
//go:noescape
func scanAVX2(e *edges, src []byte, stop int)
