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

// func sendRunsAVX(runs []run)
TEXT ·sendRunsAVX(SB), NOSPLIT, $0-24
	MOVQ runs_base+0(FP), R8
	MOVQ runs_len+8(FP), R9
	LEAQ (R9)(R9*2), R9
	LEAQ (R8)(R9*8), R9
	JMP  more

run:
	// Ask for the first lines of a later source. The processor then streams in the rest by itself.
	LEAQ       (4*24)(R8), AX
	CMPQ       AX, R9
	JCC        start
	MOVQ       8(AX), AX
	PREFETCHT1 (AX)
	PREFETCHT1 64(AX)
	PREFETCHT1 128(AX)
	PREFETCHT1 192(AX)

start:
	MOVQ (R8), DI
	MOVQ 8(R8), SI
	MOVQ 16(R8), CX
	SHLQ $2, CX       // bytes that are left
	ADDQ $24, R8
	MOVQ DI, DX
	NEGQ DX
	ANDQ $63, DX      // bytes to copy through the cache
	CMPQ CX, $256
	JGE  part
	MOVQ CX, AX       // A short run does not repay partial lines at its ends.
	ORQ  DX, AX
	ANDQ $63, AX
	JEQ  lines

rest:
	MOVQ CX, DX

part:
	SUBQ DX, CX

four:
	CMPQ    DX, $16
	JLT     one
	VMOVUPS (SI), X4
	VMOVUPS X4, (DI)
	ADDQ    $16, SI
	ADDQ    $16, DI
	SUBQ    $16, DX
	JMP     four

one:
	TESTQ DX, DX
	JEQ   lines
	MOVL  (SI), AX
	MOVL  AX, (DI)
	ADDQ  $4, SI
	ADDQ  $4, DI
	SUBQ  $4, DX
	JMP   one

line:
	VMOVUPS  (SI), Y4
	VMOVUPS  32(SI), Y5
	VMOVNTPS Y4, (DI)
	VMOVNTPS Y5, 32(DI)
	ADDQ     $64, SI
	ADDQ     $64, DI
	SUBQ     $64, CX

lines:
	CMPQ  CX, $64
	JGE   line
	TESTQ CX, CX
	JNE   rest

more:
	CMPQ R8, R9
	JCS  run
	VZEROUPPER
	RET

// func prefetch(data []byte)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ data_base+0(FP), SI
	MOVQ data_len+8(FP), CX
	ADDQ SI, CX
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
