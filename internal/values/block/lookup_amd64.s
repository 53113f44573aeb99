//go:build !purego

#include "textflag.h"

// Four loads into one vector are nearly twice as fast as VPGATHERDD on AMD Zen 3.
#define LOOKUP4(at, vector) \
	MOVL    at(SI), AX                    \
	MOVL    (at+4)(SI), R8                \
	MOVWLZX AX, DX                        \
	MOVWLZX R8, R9                        \
	SHRL    $16, AX                       \
	SHRL    $16, R8                       \
	VMOVD   (BX)(DX*4), vector            \
	VPINSRD $1, (BX)(AX*4), vector, vector \
	VPINSRD $2, (BX)(R9*4), vector, vector \
	VPINSRD $3, (BX)(R8*4), vector, vector \
	VMOVDQU vector, (2*at)(DI)

// func lookupSixteens(dst, dictionary *uint32, codes *uint16, n, size int) bool
TEXT ·lookupSixteens(SB), NOSPLIT, $0-41
	MOVQ dst+0(FP), DI
	MOVQ dictionary+8(FP), BX
	MOVQ codes+16(FP), SI
	MOVQ n+24(FP), CX
	MOVQ size+32(FP), DX
	DECQ DX
	VMOVQ DX, X0
	VPBROADCASTW X0, Y0 // the highest valid code

loop:
	VMOVDQU (SI), Y1
	VPSUBUSW Y0, Y1, Y1
	VPTEST Y1, Y1
	JNZ done
	LOOKUP4(0, X1)
	LOOKUP4(8, X2)
	LOOKUP4(16, X3)
	LOOKUP4(24, X4)
	ADDQ $32, SI
	ADDQ $64, DI
	SUBQ $16, CX
	JNZ loop

done:
	SETEQ ret+40(FP)
	VZEROUPPER
	RET
