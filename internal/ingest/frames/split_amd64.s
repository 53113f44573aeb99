//go:build !purego

#include "textflag.h"

// MIX interleaves a and b: their low halves into a, and their high halves into the last register.
#define MIX(low, high, a, b, into) \
	MOVO a, into \
	low  b, a    \
	high b, into

#define PUT(lane, register) \
	MOVQ  (8*lane)(R8), AX \
	MOVOU register, (DI)(AX*1)

// func transposeEights(sorted *byte, lanes *[8]int, frames *byte, n, stride int)
TEXT ·transposeEights(SB), NOSPLIT, $0-40
	MOVQ sorted+0(FP), DI
	MOVQ lanes+8(FP), R8
	MOVQ frames+16(FP), SI
	MOVQ n+24(FP), CX
	MOVQ stride+32(FP), DX
	LEAQ (DX)(DX*2), BX

loop:
	MOVOU (SI), X0
	MOVOU (SI)(DX*1), X1
	MOVOU (SI)(DX*2), X2
	MOVOU (SI)(BX*1), X3
	LEAQ  (SI)(DX*4), SI
	MOVOU (SI), X4
	MOVOU (SI)(DX*1), X5
	MOVOU (SI)(DX*2), X6
	MOVOU (SI)(BX*1), X7
	LEAQ  (SI)(DX*4), SI

	MIX(PUNPCKLWL, PUNPCKHWL, X0, X1, X8)
	MIX(PUNPCKLWL, PUNPCKHWL, X2, X3, X9)
	MIX(PUNPCKLWL, PUNPCKHWL, X4, X5, X10)
	MIX(PUNPCKLWL, PUNPCKHWL, X6, X7, X11)

	MIX(PUNPCKLLQ, PUNPCKHLQ, X0, X2, X1)
	MIX(PUNPCKLLQ, PUNPCKHLQ, X8, X9, X3)
	MIX(PUNPCKLLQ, PUNPCKHLQ, X4, X6, X5)
	MIX(PUNPCKLLQ, PUNPCKHLQ, X10, X11, X7)

	MIX(PUNPCKLQDQ, PUNPCKHQDQ, X0, X4, X2)
	MIX(PUNPCKLQDQ, PUNPCKHQDQ, X1, X5, X6)
	MIX(PUNPCKLQDQ, PUNPCKHQDQ, X8, X10, X9)
	MIX(PUNPCKLQDQ, PUNPCKHQDQ, X3, X7, X11)

	PUT(7, X11)
	PUT(6, X3)
	PUT(5, X9)
	PUT(4, X8)
	PUT(3, X6)
	PUT(2, X1)
	PUT(1, X2)
	PUT(0, X0)
	ADDQ $16, DI
	SUBQ $8, CX
	JG   loop
	RET
