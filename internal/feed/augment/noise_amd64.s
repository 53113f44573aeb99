//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPREAD(value, x, y) \
	MOVL         value, AX; \
	VMOVD        AX, x;     \
	VPBROADCASTD x, y

// ADD adds the quantiles of the 16 bits in each lane of a register to the steps at an offset.
#define ADD(bits, at) \
	VPOR      Y6, bits, Y2;         \
	VCVTDQ2PS Y2, Y2;               \
	VSQRTPS   Y2, Y2;               \
	VPSRLD    $23, Y2, Y3;          \
	VPAND     Y7, Y2, Y2;           \
	VPOR      Y8, Y2, Y2;           \
	VPERMPS   96(BX), Y3, Y4;       \
	VMULPS    Y2, Y4, Y4;           \
	VPERMPS   64(BX), Y3, Y5;       \
	VADDPS    Y5, Y4, Y4;           \
	VMULPS    Y2, Y4, Y4;           \
	VPERMPS   32(BX), Y3, Y5;       \
	VADDPS    Y5, Y4, Y4;           \
	VMULPS    Y2, Y4, Y4;           \
	VPERMPS   (BX), Y3, Y5;         \
	VADDPS    Y5, Y4, Y4;           \
	VPSLLD    $31, bits, bits;      \
	VPXOR     bits, Y4, Y4;         \
	VMULPS    Y9, Y4, Y4;           \
	VADDPS    at(SI), Y4, Y4;       \
	VMOVUPS   Y4, at(SI)

// func noiseAVX2(steps []float32, counters *[8]uint32, deviation float32, key uint32)
TEXT ·noiseAVX2(SB), NOSPLIT, $0-40
	MOVQ         steps_base+0(FP), SI
	MOVQ         steps_len+8(FP), CX
	MOVQ         counters+24(FP), DI
	MOVL         key+36(FP), DX
	LEAQ         ·cubics(SB), BX
	VBROADCASTSS deviation+32(FP), Y9
	VMOVDQU      (DI), Y10
	SPREAD($1, X6, Y6)
	SPREAD($0x007fffff, X7, Y7)
	SPREAD($0x3f800000, X8, Y8)
	SPREAD($const_counterStep, X11, Y11)
	VPSLLD       $3, Y11, Y11
	SPREAD($const_firstFactor, X12, Y12)
	SPREAD($const_secondFactor, X13, Y13)
	SPREAD(DX, X14, Y14)
	SPREAD($0xffff, X15, Y15)

loop:
	VPSRLD  $16, Y10, Y0
	VPXOR   Y10, Y0, Y0
	VPADDD  Y11, Y10, Y10
	VPMULLD Y12, Y0, Y0
	VPSRLD  $15, Y0, Y1
	VPXOR   Y14, Y0, Y0
	VPXOR   Y1, Y0, Y0
	VPMULLD Y13, Y0, Y0
	VPSRLD  $15, Y0, Y1
	VPXOR   Y1, Y0, Y0
	VPSRLD  $16, Y0, Y1
	VPAND   Y15, Y0, Y0
	ADD(Y0, 0)
	ADD(Y1, 32)
	ADDQ    $64, SI
	SUBQ    $const_round, CX
	JGT     loop
	VZEROUPPER
	RET
