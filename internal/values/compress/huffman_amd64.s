//go:build !purego

#include "textflag.h"

// A lane has three words: in, used, out. Between rounds, bits holds used.
#define START(lane, bits, out) \
	MOVQ (24*lane+8)(DI), bits \
	MOVQ (24*lane+16)(DI), out \
	ADDQ dst+0(FP), out

// The lowest bit is set, so that the zeros below it count the bits that are taken.
#define REFILL(lane, bits) \
	MOVQ  (24*lane)(DI), AX \
	MOVQ  (SI)(AX*1), AX    \
	ORQ   $1, AX            \
	SHLXQ bits, AX, bits

// Two bytes are always stored. If the entry has one symbol, the next store covers the second.
#define LOOKUP(bits, out) \
	MOVQ    bits, AX        \
	SHRQ    $53, AX         \
	MOVL    (BX)(AX*4), DX  \
	MOVWLZX 1(BX)(AX*4), AX \
	SHLXQ   DX, bits, bits  \
	MOVW    AX, (out)       \
	SHRL    $24, DX         \
	ADDQ    DX, out

#define LOOKUP_ALL \
	LOOKUP(R8, R12)  \
	LOOKUP(R9, R13)  \
	LOOKUP(R10, R14) \
	LOOKUP(R11, R15)

#define SETTLE(lane, bits) \
	TZCNTQ bits, bits \
	MOVQ   bits, AX   \
	ANDL   $7, bits   \
	SHRL   $3, AX     \
	SUBQ   AX, (24*lane)(DI)

#define FINISH(lane, bits, out) \
	SUBQ dst+0(FP), out        \
	MOVQ bits, (24*lane+8)(DI) \
	MOVQ out, (24*lane+16)(DI)

// func decodePairs(dst, frame *byte, pairs *[tableSize]uint32, lanes *[streams]lane, rounds int)
TEXT ·decodePairs(SB), NOSPLIT, $0-40
	MOVQ frame+8(FP), SI
	MOVQ pairs+16(FP), BX
	MOVQ lanes+24(FP), DI
	MOVQ rounds+32(FP), CX
	START(0, R8, R12)
	START(1, R9, R13)
	START(2, R10, R14)
	START(3, R11, R15)

round:
	REFILL(0, R8)
	REFILL(1, R9)
	REFILL(2, R10)
	REFILL(3, R11)
	LOOKUP_ALL
	LOOKUP_ALL
	LOOKUP_ALL
	LOOKUP_ALL
	LOOKUP_ALL
	SETTLE(0, R8)
	SETTLE(1, R9)
	SETTLE(2, R10)
	SETTLE(3, R11)
	DECQ CX
	JNZ  round

	FINISH(0, R8, R12)
	FINISH(1, R9, R13)
	FINISH(2, R10, R14)
	FINISH(3, R11, R15)
	RET
