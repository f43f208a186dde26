//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// TRIPLES sets the 16-bit lanes of y at which three equal bytes start. Every run holds such a lane.
#define TRIPLES(off, y) \
	VMOVDQU  off(SI)(AX*1), y; \
	VPCMPEQW off+1(SI)(AX*1), y, y

// MARKS sets a bit of r for each of 32 positions at which four equal bytes start.
#define MARKS(off, r) \
	VMOVDQU   off(SI)(R10*1), Y0; \
	VPCMPEQB  off+1(SI)(R10*1), Y0, Y1; \
	VPCMPEQB  off+2(SI)(R10*1), Y0, Y2; \
	VPCMPEQB  off+3(SI)(R10*1), Y0, Y3; \
	VPAND     Y1, Y2, Y2; \
	VPAND     Y2, Y3, Y3; \
	VPMOVMSKB Y3, r

// EDGE moves the lowest bit of DX to the list. With no bit left it stores a value that is never counted.
#define EDGE(off) \
	TZCNTQ DX, CX; \
	ADDL   AX, CX; \
	MOVL   CX, off(R11); \
	BLSRQ  DX, DX

// func scanAVX2(e *edges, src []byte, stop int)
TEXT ·scanAVX2(SB), NOSPLIT, $0-40
	MOVQ e+0(FP), DI
	MOVQ src_base+8(FP), SI
	MOVQ src_len+16(FP), R8
	MOVQ stop+32(FP), R9
	MOVQ edges_next(DI), AX
	MOVQ edges_n(DI), BX
	SUBQ $const_reach, R8 // where the last whole window starts

	// Outside a run, pass quickly over bytes in which none can start.
	TESTQ $1, BX
	JNZ   examine
	LEAQ  -128(R9), R10
	JMP   more

	PCALIGN $32
skip:
	TRIPLES(0, Y0)
	TRIPLES(32, Y1)
	TRIPLES(64, Y2)
	TRIPLES(96, Y3)
	VPOR      Y0, Y1, Y1
	VPOR      Y2, Y3, Y3
	VPOR      Y1, Y3, Y3
	VPMOVMSKB Y3, CX
	TESTL     CX, CX
	JNZ       found
	ADDQ      $128, AX

more:
	CMPQ AX, R10
	JLT  skip

found:
	// A run that starts at the last skipped position has its lane here, so step back a window.
	LEAQ    -const_window(AX), CX
	CMPQ    AX, edges_next(DI)
	CMOVQNE CX, AX

examine:
	// A window that would pass the end of src is loaded from further back and shifted.
	MOVQ    AX, R10
	CMPQ    AX, R8
	CMOVQGT R8, R10
	MARKS(0, DX)
	MARKS(32, CX)
	SHLQ    $32, CX
	ORQ     CX, DX
	MOVQ    AX, CX
	SUBQ    R10, CX
	SHRXQ   CX, DX, DX

	MOVL    BX, CX
	ANDL    $1, CX
	LEAQ    (CX)(DX*2), CX
	XORQ    CX, DX
	LEAQ    edges_at(DI)(BX*4), R11
	POPCNTQ DX, CX
	ADDQ    CX, BX

list:
	// Four at a time, because a branch for each edge would be mispredicted.
	EDGE(0)
	EDGE(4)
	EDGE(8)
	EDGE(12)
	LEAQ 16(R11), R11
	JNZ  list

	ADDQ $const_window, AX
	CMPQ AX, R9
	JGE  done
	CMPQ BX, $const_batch
	JLT  examine

done:
	MOVQ AX, edges_next(DI)
	MOVQ BX, edges_n(DI)
	VZEROUPPER
	RET
