//go:build !purego

#include "textflag.h"

// func unpackSixteens(dst *uint16, src *byte, groups, width int, plan *unpackPlan)
TEXT ·unpackSixteens(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ groups+16(FP), CX
	MOVQ width+24(FP), DX
	MOVQ plan+32(FP), AX
	VMOVDQU (AX), Y0
	VMOVDQU 32(AX), Y1
	VPBROADCASTD 64(AX), Y2

loop:
	VBROADCASTI128 (SI), Y3
	VBROADCASTI128 (SI)(DX*1), Y4
	VPSHUFB Y0, Y3, Y3
	VPSHUFB Y0, Y4, Y4
	VPSRLVD Y1, Y3, Y3
	VPSRLVD Y1, Y4, Y4
	VPAND Y2, Y3, Y3
	VPAND Y2, Y4, Y4
	VPACKUSDW Y4, Y3, Y3
	VPERMQ $0xD8, Y3, Y3 // packing interleaves the halves
	VMOVDQU Y3, (DI)
	LEAQ (SI)(DX*2), SI
	ADDQ $32, DI
	DECQ CX
	JNZ loop
	VZEROUPPER
	RET
