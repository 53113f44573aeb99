//go:build !purego

#include "textflag.h"

// func addEights(l *floatLanes, values *float32, n int)
TEXT ·addEights(SB), NOSPLIT, $0-24
	MOVQ    l+0(FP), DI
	MOVQ    values+8(FP), SI
	MOVQ    n+16(FP), CX
	VMOVUPD (DI), Y0   // sums of lanes 0 to 3
	VMOVUPD 32(DI), Y1 // and of 4 to 7
	VMOVUPS 64(DI), Y2 // low
	VMOVUPS 96(DI), Y3 // high

loop:
	VMOVUPS   (SI), Y4
	VCVTPS2PD (SI), Y5
	VCVTPS2PD 16(SI), Y6
	VADDPD    Y5, Y0, Y0
	VADDPD    Y6, Y1, Y1
	VMINPS    Y2, Y4, Y2
	VMAXPS    Y3, Y4, Y3
	ADDQ      $32, SI
	SUBQ      $8, CX
	JG        loop

	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPS Y2, 64(DI)
	VMOVUPS Y3, 96(DI)
	VZEROUPPER
	RET
