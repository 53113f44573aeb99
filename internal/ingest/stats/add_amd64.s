//go:build !purego

#include "textflag.h"

// func addFloat32s(l *lanes[float32], values *float32, n int)
TEXT ·addFloat32s(SB), NOSPLIT, $0-24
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

// func addFloat64s(l *lanes[float64], values *float64, n int)
TEXT ·addFloat64s(SB), NOSPLIT, $0-24
	MOVQ    l+0(FP), DI
	MOVQ    values+8(FP), SI
	MOVQ    n+16(FP), CX
	VMOVUPD (DI), Y0    // sums
	VMOVUPD 32(DI), Y1
	VMOVUPD 64(DI), Y2  // low
	VMOVUPD 96(DI), Y3
	VMOVUPD 128(DI), Y4 // high
	VMOVUPD 160(DI), Y5

loop:
	VMOVUPD (SI), Y6
	VMOVUPD 32(SI), Y7
	VADDPD  Y6, Y0, Y0
	VADDPD  Y7, Y1, Y1
	VMINPD  Y2, Y6, Y2
	VMINPD  Y3, Y7, Y3
	VMAXPD  Y4, Y6, Y4
	VMAXPD  Y5, Y7, Y5
	ADDQ    $64, SI
	SUBQ    $8, CX
	JG      loop

	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPD Y2, 64(DI)
	VMOVUPD Y3, 96(DI)
	VMOVUPD Y4, 128(DI)
	VMOVUPD Y5, 160(DI)
	VZEROUPPER
	RET
