//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// CHANNELS loads the starts of the four slices at from into R8 to R11.
#define CHANNELS(from) \
	MOVQ (from), R8;    \
	MOVQ 24(from), R9;  \
	MOVQ 48(from), R10; \
	MOVQ 72(from), R11

// TRANSPOSE turns the rows Y0 to Y3 into columns.
#define TRANSPOSE \
	VUNPCKLPD   Y1, Y0, Y4;        \
	VUNPCKHPD   Y1, Y0, Y5;        \
	VUNPCKLPD   Y3, Y2, Y6;        \
	VUNPCKHPD   Y3, Y2, Y7;        \
	VINSERTF128 $1, X6, Y4, Y0;    \
	VINSERTF128 $1, X7, Y5, Y1;    \
	VPERM2F128  $0x31, Y6, Y4, Y2; \
	VPERM2F128  $0x31, Y7, Y5, Y3

// The sections keep their inputs x and outputs y of one and two steps ago in registers. A section takes its input from
// Y10 and leaves its output there. The input replaces x2, so the registers swap roles at each step.
#define FINISH(at, x2, y1) \
	VSUBPD       x2, Y10, Y11;         \
	VMOVAPD      Y10, x2;              \
	VFNMADD231PD (at+64)(AX), y1, Y11; \
	VMOVAPD      Y11, Y10

#define GENERAL(at, x1, x2, y1, y2) \
	VMULPD       (at+32)(AX), x2, x2; \
	VFMADD231PD  (at)(AX), x1, x2;    \
	VFMSUB231PD  (at+96)(AX), y2, x2; \
	FINISH(at, x2, y1)

#define BANDPASS(at, x1, x2, y1, y2) \
	VFMADD231PD (at+96)(AX), y2, x2; \
	FINISH(at, x2, y1)

#define STEP(SECTION, a1, a2, b1, b2, c1, c2, d1, d2, e1, e2) \
	VMOVUPD (SI), Y10;            \
	SECTION(0, a1, a2, b1, b2);   \
	SECTION(128, b1, b2, c1, c2); \
	SECTION(256, c1, c2, d1, d2); \
	SECTION(384, d1, d2, e1, e2); \
	VMOVAPD Y10, e2;              \
	VMOVUPD Y10, (SI);            \
	ADDQ    DX, SI

// PAIR loads butterfly AX of a stage: the vectors at the offsets R8 and R9 into Y0 to Y3, and the twiddle into Y4 and Y5.
// AX counts in twiddles' bytes, of which a stage has DX. R10 is DX - 1.
#define PAIR \
	MOVQ         AX, R11;          \
	ANDQ         R10, R11;         \
	LEAQ         (AX)(AX*1), R8;   \
	SUBQ         R11, R8;          \
	LEAQ         (R8)(DX*1), R9;   \
	VMOVUPD      (SI)(R8*2), Y0;   \
	VMOVUPD      (DI)(R8*2), Y1;   \
	VMOVUPD      (SI)(R9*2), Y2;   \
	VMOVUPD      (DI)(R9*2), Y3;   \
	VBROADCASTSD (BX)(R11*1), Y4;  \
	VBROADCASTSD 8(BX)(R11*1), Y5

#define STOREPAIR \
	VMOVUPD Y0, (SI)(R8*2); \
	VMOVUPD Y1, (DI)(R8*2); \
	VMOVUPD Y2, (SI)(R9*2); \
	VMOVUPD Y3, (DI)(R9*2); \
	ADDQ    $16, AX

// TERM adds the part of the input lane at this offset to Y0 and Y1.
#define TERM(at) \
	VBROADCASTSD (at)(SI), Y2;    \
	VBROADCASTSD (at)(DI), Y3;    \
	VMOVUPD      (32-at)(BX), Y4; \
	VMOVUPD      (96-at)(BX), Y5; \
	VMULPD       Y4, Y2, Y6;      \
	VMULPD       Y5, Y3, Y7;      \
	VMULPD       Y5, Y2, Y2;      \
	VMULPD       Y4, Y3, Y3;      \
	VSUBPD       Y7, Y6, Y6;      \
	VADDPD       Y3, Y2, Y2;      \
	VADDPD       Y6, Y0, Y0;      \
	VADDPD       Y2, Y1, Y1

// func allFiniteAVX(x []float64) bool
TEXT ·allFiniteAVX(SB), NOSPLIT, $0-25
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	VXORPD Y0, Y0, Y0

loop:
	// x - x is NaN unless x is finite.
	VMOVUPD (SI), Y1
	VMOVUPD 32(SI), Y2
	VSUBPD  Y1, Y1, Y1
	VSUBPD  Y2, Y2, Y2
	VCMPPD  $3, Y2, Y1, Y1
	VORPD   Y1, Y0, Y0
	ADDQ    $64, SI
	SUBQ    $8, CX
	JGT     loop
	VTESTPD Y0, Y0
	SETEQ   ret+24(FP)
	VZEROUPPER
	RET

// func interleaveAVX(dst []float64, src *[lanes][]float64)
TEXT ·interleaveAVX(SB), NOSPLIT, $0-32
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src+24(FP), SI
	CHANNELS(SI)
	XORQ AX, AX

loop:
	VMOVUPD (R8)(AX*2), Y0
	VMOVUPD (R9)(AX*2), Y1
	VMOVUPD (R10)(AX*2), Y2
	VMOVUPD (R11)(AX*2), Y3
	TRANSPOSE
	VMOVUPD Y0, (DI)(AX*8)
	VMOVUPD Y1, 32(DI)(AX*8)
	VMOVUPD Y2, 64(DI)(AX*8)
	VMOVUPD Y3, 96(DI)(AX*8)
	ADDQ    $16, AX
	CMPQ    AX, CX
	JLT     loop
	VZEROUPPER
	RET

// func separateAVX(dst *[lanes][]float64, src []float64, gain float64)
TEXT ·separateAVX(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), DI
	MOVQ         src_base+8(FP), SI
	MOVQ         src_len+16(FP), CX
	VBROADCASTSD gain+32(FP), Y8
	CHANNELS(DI)
	XORQ         AX, AX

loop:
	VMULPD  (SI)(AX*8), Y8, Y0
	VMULPD  32(SI)(AX*8), Y8, Y1
	VMULPD  64(SI)(AX*8), Y8, Y2
	VMULPD  96(SI)(AX*8), Y8, Y3
	TRANSPOSE
	VMOVUPD Y0, (R8)(AX*2)
	VMOVUPD Y1, (R9)(AX*2)
	VMOVUPD Y2, (R10)(AX*2)
	VMOVUPD Y3, (R11)(AX*2)
	ADDQ    $16, AX
	CMPQ    AX, CX
	JLT     loop
	VZEROUPPER
	RET

// func recurseAVX(c *cascade, s *state, x *float64, strideBytes, steps int)
TEXT ·recurseAVX(SB), NOSPLIT, $0-40
	MOVQ    c+0(FP), AX
	MOVQ    s+8(FP), BX
	MOVQ    x+16(FP), SI
	MOVQ    strideBytes+24(FP), DX
	MOVQ    steps+32(FP), CX
	VMOVUPD (BX), Y0
	VMOVUPD 32(BX), Y1
	VMOVUPD 64(BX), Y2
	VMOVUPD 96(BX), Y3
	VMOVUPD 128(BX), Y4
	VMOVUPD 160(BX), Y5
	VMOVUPD 192(BX), Y6
	VMOVUPD 224(BX), Y7
	VMOVUPD 256(BX), Y8
	VMOVUPD 288(BX), Y9
	CMPB    cascade_bandPass(AX), $0
	JEQ     general

bandPass:
	STEP(BANDPASS, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9)
	STEP(BANDPASS, Y1, Y0, Y3, Y2, Y5, Y4, Y7, Y6, Y9, Y8)
	SUBQ $2, CX
	JGT  bandPass
	JMP  done

general:
	STEP(GENERAL, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9)
	STEP(GENERAL, Y1, Y0, Y3, Y2, Y5, Y4, Y7, Y6, Y9, Y8)
	SUBQ $2, CX
	JGT  general

done:
	VMOVUPD Y0, (BX)
	VMOVUPD Y1, 32(BX)
	VMOVUPD Y2, 64(BX)
	VMOVUPD Y3, 96(BX)
	VMOVUPD Y4, 128(BX)
	VMOVUPD Y5, 160(BX)
	VMOVUPD Y6, 192(BX)
	VMOVUPD Y7, 224(BX)
	VMOVUPD Y8, 256(BX)
	VMOVUPD Y9, 288(BX)
	VZEROUPPER
	RET

// func splitAVX(re, im []float64, twiddles []twiddle)
TEXT ·splitAVX(SB), NOSPLIT, $0-72
	MOVQ re_base+0(FP), SI
	MOVQ re_len+8(FP), CX
	MOVQ im_base+24(FP), DI
	MOVQ twiddles_base+48(FP), BX
	MOVQ twiddles_len+56(FP), DX
	SHLQ $1, CX
	SHLQ $4, DX
	LEAQ -1(DX), R10
	XORQ AX, AX

loop:
	PAIR
	VSUBPD Y2, Y0, Y6
	VSUBPD Y3, Y1, Y7
	VADDPD Y2, Y0, Y0
	VADDPD Y3, Y1, Y1
	VMULPD Y4, Y6, Y2
	VMULPD Y5, Y7, Y8
	VMULPD Y5, Y6, Y3
	VMULPD Y4, Y7, Y9
	VSUBPD Y8, Y2, Y2
	VADDPD Y9, Y3, Y3
	STOREPAIR
	CMPQ   AX, CX
	JLT    loop
	VZEROUPPER
	RET

// func mergeAVX(re, im []float64, twiddles []twiddle)
TEXT ·mergeAVX(SB), NOSPLIT, $0-72
	MOVQ re_base+0(FP), SI
	MOVQ re_len+8(FP), CX
	MOVQ im_base+24(FP), DI
	MOVQ twiddles_base+48(FP), BX
	MOVQ twiddles_len+56(FP), DX
	SHLQ $1, CX
	SHLQ $4, DX
	LEAQ -1(DX), R10
	XORQ AX, AX

loop:
	PAIR
	VMULPD Y4, Y2, Y6
	VMULPD Y5, Y3, Y8
	VMULPD Y4, Y3, Y7
	VMULPD Y5, Y2, Y9
	VADDPD Y8, Y6, Y6
	VSUBPD Y9, Y7, Y7
	VSUBPD Y6, Y0, Y2
	VSUBPD Y7, Y1, Y3
	VADDPD Y6, Y0, Y0
	VADDPD Y7, Y1, Y1
	STOREPAIR
	CMPQ   AX, CX
	JLT    loop
	VZEROUPPER
	RET

// func multiplyAVX(re, im []float64, spectra []spectrum)
TEXT ·multiplyAVX(SB), NOSPLIT, $0-72
	MOVQ re_base+0(FP), SI
	MOVQ im_base+24(FP), DI
	MOVQ spectra_base+48(FP), BX
	MOVQ spectra_len+56(FP), CX

loop:
	VXORPD  Y0, Y0, Y0
	VXORPD  Y1, Y1, Y1
	TERM(0)
	TERM(8)
	TERM(16)
	TERM(24)
	VMOVUPD Y0, (SI)
	VMOVUPD Y1, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	ADDQ    $spectrum__size, BX
	DECQ    CX
	JNZ     loop
	VZEROUPPER
	RET
