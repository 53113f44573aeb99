//go:build !purego

#include "textflag.h"

#define SPLAT(value, half, register) \
	MOVL         value, AX \
	VMOVD        AX, half  \
	VPBROADCASTD half, register

// func scaleEights(values *float32, samples *byte, n int, offset, step float64, invalid int32) (anyInvalid, anyNearTie bool)
TEXT ·scaleEights(SB), NOSPLIT, $0-50
	MOVQ         values+0(FP), DI
	MOVQ         samples+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSD offset+24(FP), Y8
	VBROADCASTSD step+32(FP), Y9
	SPLAT(invalid+40(FP), X10, Y10)
	SPLAT($0x0FFFFFF0, X11, Y11) // 16 below a tie, in the 29 bits that a float32 drops
	SPLAT($0x1FFFFFE0, X12, Y12) // those bits, above the lowest 5
	VPXOR        Y13, Y13, Y13   // set where a level was invalid
	VPCMPEQD     Y14, Y14, Y14   // 0 where a product was near a tie

loop:
	VPMOVSXWD    (SI), Y0
	VPCMPEQD     Y10, Y0, Y2
	VPOR         Y2, Y13, Y13
	VEXTRACTI128 $1, Y0, X1
	VCVTDQ2PD    X0, Y0
	VCVTDQ2PD    X1, Y1
	VADDPD       Y8, Y0, Y0
	VADDPD       Y8, Y1, Y1
	VMULPD       Y9, Y0, Y0
	VMULPD       Y9, Y1, Y1
	VSHUFPS      $0x88, Y1, Y0, Y2
	VPSUBD       Y11, Y2, Y2
	VPAND        Y12, Y2, Y2
	VPMINUD      Y2, Y14, Y14
	VCVTPD2PSY   Y0, X0
	VCVTPD2PSY   Y1, X1
	VMOVUPS      X0, (DI)
	VMOVUPS      X1, 16(DI)
	ADDQ         $16, SI
	ADDQ         $32, DI
	SUBQ         $8, CX
	JG           loop

	VPTEST   Y13, Y13
	SETNE    anyInvalid+48(FP)
	VPXOR    Y0, Y0, Y0
	VPCMPEQD Y0, Y14, Y0
	VPTEST   Y0, Y0
	SETNE    anyNearTie+49(FP)
	VZEROUPPER
	RET
