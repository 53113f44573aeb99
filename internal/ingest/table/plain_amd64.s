//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPLAT(value, half, register) \
	MOVQ         $value, AX \
	VMOVQ        AX, half   \
	VPBROADCASTQ half, register

// func gatherShort(tile *shortTile, forms *shortForm, text []byte, spans *Span, rows *Row, n, column int, mark byte)
TEXT ·gatherShort(SB), NOSPLIT, $0-73
	MOVQ         tile+0(FP), DI
	MOVQ         forms+8(FP), R8
	MOVQ         text_base+16(FP), SI
	MOVQ         text_len+24(FP), R13
	MOVQ         spans+40(FP), R9
	MOVQ         rows+48(FP), R10
	MOVQ         n+56(FP), R11
	MOVQ         column+64(FP), R12
	MOVBLZX      mark+72(FP), AX
	VMOVD        AX, X8
	VPBROADCASTB X8, X8
	SPLAT(0x3030303030303030, X9, X9)
	LEAQ         (R9)(R12*8), R9
	SUBQ         $16, R13
	SHLQ         $3, R11
	XORL         R14, R14            // eight times the cell's number

cell:
	CMPL R12, Row_Count(R10)(R14*2)
	JGE  leave
	MOVL Row_First(R10)(R14*2), AX
	MOVL Span_Start(R9)(AX*8), BX
	MOVL Span_End(R9)(AX*8), CX

	// The text must have 16 bytes before the cell's end, and one after it.
	LEAQ    -16(CX), AX
	CMPQ    AX, R13
	JCC     leave
	VMOVDQU (SI)(AX*1), X0

	// DX is the sign, and CX the length.
	XORL  DX, DX
	CMPB  (SI)(BX*1), $0x2D
	SETEQ DL
	SUBL  BX, CX
	CMPL  CX, $16
	JHI   long

form:
	VPCMPEQB  X8, X0, X1
	VPMOVMSKB X1, AX
	LEAL      1(AX)(AX*1), AX
	BSRL      AX, AX
	LEAL      (DX)(CX*2), CX
	IMUL3L    $17, CX, CX
	ADDL      CX, AX
	SHLL      $5, AX
	VPSUBB    X9, X0, X0
	VPSHUFB   shortForm_digits(R8)(AX*1), X0, X0
	MOVQ      shortForm_divisor(R8)(AX*1), AX

store:
	VMOVDQU X0, shortTile_digits(DI)(R14*2)
	MOVQ    AX, shortTile_values(DI)(R14*1)
	ADDQ    $8, R14
	CMPQ    R14, R11
	JLT     cell
	RET

long:
	// A sign fits besides, and so does a leading zero.
	ADDL DX, BX
	MOVL CX, AX
	SUBL DX, AX
	LEAL 16(DX), CX
	CMPL AX, $17
	JCS  form
	JHI  leave
	CMPB (SI)(BX*1), $0x30
	JEQ  form

leave:
	MOVQ $const_unread, AX
	JMP  store

// func divideShort(tile *shortTile, n int) (anyLeft, anyReal bool)
TEXT ·divideShort(SB), NOSPLIT, $0-18
	MOVQ  tile+0(FP), SI
	MOVQ  n+8(FP), CX
	LEAQ  shortTile_values(SI), DI
	SPLAT(0x0909090909090909, X5, Y5)
	SPLAT(0x010A010A010A010A, X6, Y6)   // 10 and 1
	SPLAT(0x0001006400010064, X7, Y7)   // 100 and 1
	SPLAT(0x0001271000012710, X8, Y8)   // 10,000 and 1
	SPLAT(100000000, X9, Y9)
	SPLAT(0x4330000000000000, X10, Y10) // 2^52, whose last bits count ones
	SPLAT(const_unread, X11, Y11)
	VPXOR Y12, Y12, Y12
	VPXOR Y13, Y13, Y13                 // set where a cell was left
	VPXOR Y14, Y14, Y14                 // the greatest square of a divisor

four:
	VMOVDQU     (SI), X0
	VMOVDQU     16(SI), X1
	VINSERTI128 $1, 32(SI), Y0, Y0
	VINSERTI128 $1, 48(SI), Y1, Y1

	// Y2 is 0 for the cells that have only digits.
	VPSUBUSB  Y5, Y0, Y2
	VPSUBUSB  Y5, Y1, Y3
	VPACKSSWB Y3, Y2, Y2

	VPMADDUBSW Y6, Y0, Y0
	VPMADDUBSW Y6, Y1, Y1
	VPMADDWD   Y7, Y0, Y0
	VPMADDWD   Y7, Y1, Y1
	VPACKUSDW  Y1, Y0, Y0
	VPMADDWD   Y8, Y0, Y0
	VPSRLQ     $32, Y0, Y1
	VPMULUDQ   Y9, Y0, Y0
	VPADDQ     Y1, Y0, Y0

	// Y2 is now set for those that are also below 2^52.
	VPSRLQ   $52, Y0, Y1
	VPOR     Y1, Y2, Y2
	VPCMPEQQ Y12, Y2, Y2

	// Two floats that are exact have a correctly rounded quotient.
	VPOR      Y10, Y0, Y0
	VSUBPD    Y10, Y0, Y0
	VBLENDVPD Y2, (DI), Y11, Y1
	VANDPD    Y2, Y0, Y0
	VDIVPD    Y1, Y0, Y0
	VMOVUPD   Y0, (DI)

	VPCMPEQQ Y11, Y1, Y0
	VPOR     Y0, Y13, Y13
	VMULPD   Y1, Y1, Y1
	VMAXPD   Y14, Y1, Y14 // passes over NaN
	ADDQ     $64, SI
	ADDQ     $32, DI
	SUBQ     $4, CX
	JG       four

	VPTEST Y13, Y13
	SETNE  anyLeft+16(FP)
	SPLAT(0x3FF0000000000000, X0, Y0)
	VCMPPD $1, Y14, Y0, Y0
	VPTEST Y0, Y0
	SETNE  anyReal+17(FP)
	VZEROUPPER
	RET
