//go:build !purego

#include "textflag.h"

// TOTAL adds lanes 0-3 (low) and 4-7 (high) in the order of the Go function total. x is the lower half of low.
#define TOTAL(low, high, x) \
	VADDPD       high, low, low; \
	VEXTRACTF128 $1, low, X7;    \
	VADDPD       X7, x, x;       \
	VHADDPD      x, x, x

// SUMS adds the values in Y4 and Y5, less Y6, to Y0 and Y1, and their squares to Y2 and Y3.
#define SUMS \
	VSUBPD Y6, Y4, Y4; \
	VSUBPD Y6, Y5, Y5; \
	VADDPD Y4, Y0, Y0; \
	VADDPD Y5, Y1, Y1; \
	VMULPD Y4, Y4, Y4; \
	VMULPD Y5, Y5, Y5; \
	VADDPD Y4, Y2, Y2; \
	VADDPD Y5, Y3, Y3

// SCALE stores the values in Y4 and Y5, less Y6 and times Y7, as float32 at index AX of DI.
#define SCALE \
	VSUBPD     Y6, Y4, Y4;      \
	VSUBPD     Y6, Y5, Y5;      \
	VMULPD     Y7, Y4, Y4;      \
	VMULPD     Y7, Y5, Y5;      \
	VCVTPD2PSY Y4, X4;          \
	VCVTPD2PSY Y5, X5;          \
	VMOVUPS    X4, (DI)(AX*4);  \
	VMOVUPS    X5, 16(DI)(AX*4)

// func dotAVX(a, b []float64) float64
TEXT ·dotAVX(SB), NOSPLIT, $0-56
	MOVQ   a_base+0(FP), SI
	MOVQ   a_len+8(FP), CX
	MOVQ   b_base+24(FP), DI
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	XORQ   AX, AX
	JMP    test

loop:
	VMOVUPD (SI)(AX*8), Y4
	VMOVUPD 32(SI)(AX*8), Y5
	VMULPD  (DI)(AX*8), Y4, Y4
	VMULPD  32(DI)(AX*8), Y5, Y5
	VADDPD  Y4, Y0, Y0
	VADDPD  Y5, Y1, Y1
	ADDQ    $8, AX

test:
	CMPQ   AX, CX
	JLT    loop
	TOTAL(Y0, Y1, X0)
	VMOVSD X0, ret+48(FP)
	VZEROUPPER
	RET

// func sums32AVX(x []float32, shift float64) (sum, squares float64)
TEXT ·sums32AVX(SB), NOSPLIT, $0-48
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSD shift+24(FP), Y6
	VXORPD       Y0, Y0, Y0
	VXORPD       Y1, Y1, Y1
	VXORPD       Y2, Y2, Y2
	VXORPD       Y3, Y3, Y3
	XORQ         AX, AX
	JMP          test

loop:
	VCVTPS2PD (SI)(AX*4), Y4
	VCVTPS2PD 16(SI)(AX*4), Y5
	SUMS
	ADDQ      $8, AX

test:
	CMPQ   AX, CX
	JLT    loop
	TOTAL(Y0, Y1, X0)
	TOTAL(Y2, Y3, X2)
	VMOVSD X0, sum+32(FP)
	VMOVSD X2, squares+40(FP)
	VZEROUPPER
	RET

// func sums64AVX(x []float64, shift float64) (sum, squares float64)
TEXT ·sums64AVX(SB), NOSPLIT, $0-48
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSD shift+24(FP), Y6
	VXORPD       Y0, Y0, Y0
	VXORPD       Y1, Y1, Y1
	VXORPD       Y2, Y2, Y2
	VXORPD       Y3, Y3, Y3
	XORQ         AX, AX
	JMP          test

loop:
	VMOVUPD (SI)(AX*8), Y4
	VMOVUPD 32(SI)(AX*8), Y5
	SUMS
	ADDQ    $8, AX

test:
	CMPQ   AX, CX
	JLT    loop
	TOTAL(Y0, Y1, X0)
	TOTAL(Y2, Y3, X2)
	VMOVSD X0, sum+32(FP)
	VMOVSD X2, squares+40(FP)
	VZEROUPPER
	RET

// func scale32AVX(dst, src []float32, shift, factor float64)
TEXT ·scale32AVX(SB), NOSPLIT, $0-64
	MOVQ         dst_base+0(FP), DI
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), CX
	VBROADCASTSD shift+48(FP), Y6
	VBROADCASTSD factor+56(FP), Y7
	XORQ         AX, AX
	JMP          test

loop:
	VCVTPS2PD (SI)(AX*4), Y4
	VCVTPS2PD 16(SI)(AX*4), Y5
	SCALE
	ADDQ      $8, AX

test:
	CMPQ AX, CX
	JLT  loop
	VZEROUPPER
	RET

// func scale64AVX(dst []float32, src []float64, shift, factor float64)
TEXT ·scale64AVX(SB), NOSPLIT, $0-64
	MOVQ         dst_base+0(FP), DI
	MOVQ         src_base+24(FP), SI
	MOVQ         src_len+32(FP), CX
	VBROADCASTSD shift+48(FP), Y6
	VBROADCASTSD factor+56(FP), Y7
	XORQ         AX, AX
	JMP          test

loop:
	VMOVUPD (SI)(AX*8), Y4
	VMOVUPD 32(SI)(AX*8), Y5
	SCALE
	ADDQ    $8, AX

test:
	CMPQ AX, CX
	JLT  loop
	VZEROUPPER
	RET

// func toFloat64AVX(dst []float64, src []float32)
TEXT ·toFloat64AVX(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), CX
	XORQ AX, AX
	JMP  test

loop:
	VCVTPS2PD (SI)(AX*4), Y4
	VCVTPS2PD 16(SI)(AX*4), Y5
	VMOVUPD   Y4, (DI)(AX*8)
	VMOVUPD   Y5, 32(DI)(AX*8)
	ADDQ      $8, AX

test:
	CMPQ AX, CX
	JLT  loop
	VZEROUPPER
	RET

// func hasNaNAVX(x []float32) bool
TEXT ·hasNaNAVX(SB), NOSPLIT, $0-25
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	VXORPS Y0, Y0, Y0
	XORQ   AX, AX
	JMP    test

loop:
	VMOVUPS (SI)(AX*4), Y4
	VCMPPS  $3, Y4, Y4, Y4 // unordered
	VORPS   Y4, Y0, Y0
	ADDQ    $8, AX

test:
	CMPQ   AX, CX
	JLT    loop
	VTESTPS Y0, Y0
	SETNE  ret+24(FP)
	VZEROUPPER
	RET

// func streamAVX(dst, src []byte) (hasNaN bool)
TEXT ·streamAVX(SB), NOSPLIT, $0-49
	MOVQ   dst_base+0(FP), DI
	MOVQ   src_base+24(FP), SI
	MOVQ   src_len+32(FP), CX
	VXORPS Y0, Y0, Y0
	XORQ   AX, AX
	JMP    test

loop:
	PREFETCHT0 1024(SI)(AX*1)
	VMOVUPS    (SI)(AX*1), Y4
	VMOVUPS    32(SI)(AX*1), Y5
	VMOVNTPS   Y4, (DI)(AX*1)
	VMOVNTPS   Y5, 32(DI)(AX*1)
	VCMPPS     $3, Y4, Y5, Y4    // unordered
	VORPS      Y4, Y0, Y0
	ADDQ       $64, AX

test:
	CMPQ    AX, CX
	JLT     loop
	VTESTPS Y0, Y0
	SETNE   hasNaN+48(FP)
	VZEROUPPER
	RET

// func sendAVX(dst, src *float32, n int)
TEXT ·sendAVX(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

loop:
	VMOVUPS  (SI)(AX*4), Y4
	VMOVUPS  32(SI)(AX*4), Y5
	VMOVNTPS Y4, (DI)(AX*4)
	VMOVNTPS Y5, 32(DI)(AX*4)
	ADDQ     $16, AX
	CMPQ     AX, CX
	JLT      loop
	VZEROUPPER
	RET

// func Prefetch(values []float32)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVQ values_base+0(FP), SI
	MOVQ values_len+8(FP), CX
	LEAQ (SI)(CX*4), CX
	ANDQ $-64, SI

loop:
	PREFETCHT1 (SI)
	ADDQ       $64, SI
	CMPQ       SI, CX
	JCS        loop
	RET

// func Fence()
TEXT ·Fence(SB), NOSPLIT, $0-0
	SFENCE
	RET
