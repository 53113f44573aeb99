//go:build !purego

#include "textflag.h"

// func findMarksAVX2(words *uint64, n int, text *byte, separator byte)
TEXT ·findMarksAVX2(SB), NOSPLIT, $0-25
	MOVQ         words+0(FP), DI
	MOVQ         n+8(FP), CX
	MOVQ         text+16(FP), SI
	MOVBLZX      separator+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTB X0, Y0
	MOVL         $10, AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1
	SHLQ         $1, CX

half:
	VPCMPEQB  (SI), Y0, Y2
	VPCMPEQB  (SI), Y1, Y3
	VPOR      Y2, Y3, Y2
	VPMOVMSKB Y2, AX
	MOVL      AX, (DI)
	ADDQ      $32, SI
	ADDQ      $4, DI
	DECQ      CX
	JNE       half
	VZEROUPPER
	RET
