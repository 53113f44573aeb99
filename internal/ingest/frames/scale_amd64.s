//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func scaleEights(values *float32, samples *byte, n int, scale *Scale, invalid int32) bool
TEXT ·scaleEights(SB), NOSPLIT, $0-41
	MOVQ         values+0(FP), DI
	MOVQ         samples+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVQ         scale+24(FP), AX
	VBROADCASTSD (AX), Y8    // offset
	VBROADCASTSD 8(AX), Y9   // factor
	VBROADCASTSD 16(AX), Y10 // divisor
	MOVL         invalid+32(FP), AX
	VMOVD        AX, X11
	VPBROADCASTD X11, Y11
	VPXOR        Y12, Y12, Y12 // set where a level was invalid

loop:
	VPMOVSXWD    (SI), Y0
	VPCMPEQD     Y11, Y0, Y2
	VPOR         Y2, Y12, Y12
	VEXTRACTI128 $1, Y0, X1
	VCVTDQ2PD    X0, Y0
	VCVTDQ2PD    X1, Y1
	VADDPD       Y8, Y0, Y0
	VADDPD       Y8, Y1, Y1
	VMULPD       Y9, Y0, Y0
	VMULPD       Y9, Y1, Y1
	VDIVPD       Y10, Y0, Y0
	VDIVPD       Y10, Y1, Y1
	VCVTPD2PSY   Y0, X0
	VCVTPD2PSY   Y1, X1
	VMOVUPS      X0, (DI)
	VMOVUPS      X1, 16(DI)
	ADDQ         $16, SI
	ADDQ         $32, DI
	SUBQ         $8, CX
	JG           loop

	VPTEST Y12, Y12
	SETNE  ret+40(FP)
	VZEROUPPER
	RET

// func multiplyEights(values *float32, samples *byte, n int, step *splitStep, invalid int32) (anyInvalid, anyUnsure bool)
TEXT ·multiplyEights(SB), NOSPLIT, $0-42
	MOVQ         values+0(FP), DI
	MOVQ         samples+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVQ         step+24(FP), AX
	VBROADCASTSS splitStep_offset(AX), Y6
	VBROADCASTSS splitStep_head(AX), Y7
	VBROADCASTSS splitStep_lowTail(AX), Y8
	VBROADCASTSS splitStep_highTail(AX), Y9
	MOVL         invalid+32(FP), AX
	VMOVD        AX, X11
	VPBROADCASTD X11, Y11
	VPXOR        Y12, Y12, Y12 // set where a level was invalid
	VPXOR        Y13, Y13, Y13 // set where the two products differed

loop:
	VPMOVSXWD   (SI), Y0
	VPCMPEQD    Y11, Y0, Y2
	VPOR        Y2, Y12, Y12
	VCVTDQ2PS   Y0, Y0
	VADDPS      Y6, Y0, Y0
	VMULPS      Y8, Y0, Y1
	VMULPS      Y9, Y0, Y2
	VFMADD231PS Y7, Y0, Y1
	VFMADD231PS Y7, Y0, Y2
	VMOVUPS     Y1, (DI)
	VPXOR       Y1, Y2, Y2
	VPOR        Y2, Y13, Y13
	ADDQ        $16, SI
	ADDQ        $32, DI
	SUBQ        $8, CX
	JG          loop

	VPTEST Y12, Y12
	SETNE  anyInvalid+40(FP)
	VPTEST Y13, Y13
	SETNE  anyUnsure+41(FP)
	VZEROUPPER
	RET
