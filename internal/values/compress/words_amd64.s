//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// PAIR puts the words at two places with one store. R10 has the latest bits, and R11 their end plus 7.
#define PAIR(first, second) \
	MOVWLZX first(SI)(CX*2), AX  \
	MOVWLZX second(SI)(CX*2), BX \
	MOVBLZX (R9)(AX*1), DX       \
	MOVBLZX (R9)(BX*1), R14      \
	SHRXQ   R14, (R8)(AX*8), AX  \
	ORQ     (R8)(BX*8), AX       \
	ADDQ    R14, DX              \
	SHRXQ   DX, R10, R10         \
	ORQ     AX, R10              \
	ADDQ    DX, R11              \
	ANDNQ   R12, R11, AX         \
	SHRXQ   AX, R10, AX          \
	SHRXQ   R13, R11, BX         \
	MOVQ    AX, -8(DI)(BX*1)

// func putFours(dst *byte, s *bitStream, codes *uint64, lengths *uint8, positions *uint16, n int)
TEXT ·putFours(SB), NOSPLIT, $0-48
	MOVQ dst+0(FP), DI
	MOVQ s+8(FP), AX
	MOVQ codes+16(FP), R8
	MOVQ lengths+24(FP), R9
	MOVQ positions+32(FP), SI
	MOVQ n+40(FP), CX
	MOVQ bitStream_latest(AX), R10
	MOVQ bitStream_end(AX), R11
	MOVQ $7, R12
	MOVQ $3, R13
	ADDQ R12, R11

loop:
	PAIR(-2, -4)
	PAIR(-6, -8)
	SUBQ $4, CX
	JG   loop

	MOVQ s+8(FP), AX
	SUBQ R12, R11
	MOVQ R10, bitStream_latest(AX)
	MOVQ R11, bitStream_end(AX)
	RET
