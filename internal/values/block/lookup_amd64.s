//go:build !purego

#include "textflag.h"

// func lookupEights(dst, dictionary *uint32, codes *uint16, n, size int) bool
TEXT ·lookupEights(SB), NOSPLIT, $0-41
	MOVQ dst+0(FP), DI
	MOVQ dictionary+8(FP), BX
	MOVQ codes+16(FP), SI
	MOVQ n+24(FP), CX
	MOVQ size+32(FP), DX
	DECQ DX
	VMOVQ DX, X0
	VPBROADCASTD X0, Y0 // the highest valid code
	XORQ AX, AX

loop:
	VPMOVZXWD (SI)(AX*2), Y1
	VPCMPGTD Y0, Y1, Y2
	VPMOVMSKB Y2, DX
	TESTL DX, DX
	JNZ done
	VPCMPEQD Y3, Y3, Y3
	VPGATHERDD Y3, (BX)(Y1*4), Y2
	VMOVDQU Y2, (DI)(AX*4)
	ADDQ $8, AX
	CMPQ AX, CX
	JLT loop

done:
	CMPQ AX, CX
	SETEQ ret+40(FP)
	VZEROUPPER
	RET
