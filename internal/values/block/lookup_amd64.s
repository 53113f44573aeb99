//go:build !purego

#include "textflag.h"

// Four loads into one vector are nearly twice as fast as VPGATHERDD on AMD Zen 3 and 5.
#define LOOKUP4(at, vector) \
	MOVL    at(SI), AX                     \
	MOVL    (at+4)(SI), R8                 \
	MOVWLZX AX, DX                         \
	MOVWLZX R8, R9                         \
	SHRL    $16, AX                        \
	SHRL    $16, R8                        \
	VMOVD   (BX)(DX*4), vector             \
	VPINSRD $1, (BX)(AX*4), vector, vector \
	VPINSRD $2, (BX)(R9*4), vector, vector \
	VPINSRD $3, (BX)(R8*4), vector, vector

// START takes the size of the dictionary in DX, and leaves the highest valid code in each word of Y0.
#define START \
	DECQ         DX     \
	VMOVQ        DX, X0 \
	VPBROADCASTW X0, Y0

// LOOKUP16 leaves the values in Y1 and Y3, or jumps to done with the zero flag clear.
#define LOOKUP16 \
	VMOVDQU     (SI), Y1       \
	VPSUBUSW    Y0, Y1, Y1     \
	VPTEST      Y1, Y1         \
	JNZ         done           \
	LOOKUP4(0, X1)             \
	LOOKUP4(8, X2)             \
	LOOKUP4(16, X3)            \
	LOOKUP4(24, X4)            \
	VINSERTI128 $1, X2, Y1, Y1 \
	VINSERTI128 $1, X4, Y3, Y3

#define NEXT \
	ADDQ $32, SI \
	ADDQ $64, DI \
	SUBQ $16, CX \
	JNZ  loop

// func lookupSixteens(dst, dictionary *uint32, codes *uint16, n, size int) bool
TEXT ·lookupSixteens(SB), NOSPLIT, $0-41
	MOVQ dst+0(FP), DI
	MOVQ dictionary+8(FP), BX
	MOVQ codes+16(FP), SI
	MOVQ n+24(FP), CX
	MOVQ size+32(FP), DX
	START

loop:
	LOOKUP16
	VMOVDQU Y1, (DI)
	VMOVDQU Y3, 32(DI)
	NEXT

done:
	SETEQ ret+40(FP)
	VZEROUPPER
	RET

// func streamSixteens(dst, dictionary *float32, codes *uint16, n, size int) (areInRange, hasNaN bool)
TEXT ·streamSixteens(SB), NOSPLIT, $0-42
	MOVQ  dst+0(FP), DI
	MOVQ  dictionary+8(FP), BX
	MOVQ  codes+16(FP), SI
	MOVQ  n+24(FP), CX
	MOVQ  size+32(FP), DX
	START
	VPXOR Y5, Y5, Y5

loop:
	LOOKUP16
	VMOVNTDQ Y1, (DI)
	VMOVNTDQ Y3, 32(DI)
	VCMPPS   $3, Y1, Y3, Y1 // unordered
	VORPS    Y1, Y5, Y5
	NEXT

done:
	SETEQ   areInRange+40(FP)
	VTESTPS Y5, Y5
	SETNE   hasNaN+41(FP)
	VZEROUPPER
	RET

// func renumberSixteens(codes *uint16, n, width int) (highest uint16)
TEXT ·renumberSixteens(SB), NOSPLIT, $0-26
	MOVQ         codes+0(FP), SI
	MOVQ         n+8(FP), CX
	MOVQ         width+16(FP), DX
	VMOVQ        DX, X1
	VPBROADCASTW X1, Y1
	START                         // as bytes, Y0 is the last column and then a zero
	VPXOR        Y4, Y4, Y4

loop:
	VMOVDQU (SI), Y2
	VPMAXUW Y2, Y4, Y4
	VPSRLW  $8, Y2, Y3
	VPMINUB Y0, Y2, Y2
	VPMULLW Y1, Y3, Y3
	VPADDW  Y3, Y2, Y2
	VMOVDQU Y2, (SI)
	ADDQ    $32, SI
	SUBQ    $16, CX
	JNZ     loop

	// There is an instruction for the lowest word only, so invert.
	VEXTRACTI128 $1, Y4, X2
	VPMAXUW      X2, X4, X4
	VPCMPEQW     X2, X2, X2
	VPXOR        X2, X4, X4
	VPHMINPOSUW  X4, X4
	VMOVD        X4, AX
	NOTL         AX
	MOVW         AX, highest+24(FP)
	VZEROUPPER
	RET
