//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPLAT(value, register) \
	MOVL         $value, AX \
	VMOVD        AX, register \
	VPBROADCASTD register, register

// func readShort(t *shortTables, text *byte, spans *Span, rows *Row, dst *uint64, n, column int, mark byte) (left, marks int)
TEXT ·readShort(SB), NOSPLIT, $0-80
	MOVQ         t+0(FP), R8
	MOVQ         text+8(FP), SI
	MOVQ         spans+16(FP), R9
	MOVQ         rows+24(FP), R10
	MOVQ         dst+32(FP), DI
	MOVQ         n+40(FP), R11
	MOVQ         column+48(FP), R12
	MOVBLZX      mark+56(FP), AX
	VMOVD        AX, X8
	VPBROADCASTB X8, X8
	SPLAT(0x30303030, X9)
	SPLAT(0x09090909, X10)
	SPLAT(0x010A010A, X11) // 10 and 1
	SPLAT(0x00010064, X12) // 100 and 1
	SPLAT(0x00012710, X13) // 10,000 and 1
	VPXOR        X7, X7, X7
	MOVQ         $0, left+64(FP)
	XORL         R13, R13

cell:
	CMPL    R12, Row_Count(R10)
	JGE     leave
	MOVL    Row_First(R10), AX
	ADDQ    R12, AX
	MOVL    Span_Start(R9)(AX*8), BX
	MOVL    Span_End(R9)(AX*8), DX
	MOVL    DX, CX
	SUBL    BX, CX
	JEQ     empty
	CMPL    DX, $16
	JLT     leave

	// R14 is the sign, and CX the length without it.
	XORL  R14, R14
	CMPB  (SI)(BX*1), $0x2D
	SETEQ R14
	SUBL  R14, CX
	JEQ   leave
	CMPL  CX, $16
	JGT   long

digits:
	VMOVDQU   -16(SI)(DX*1), X0
	VPCMPEQB  X8, X0, X1
	VPSUBB    X9, X0, X0
	SHLL      $4, CX
	VPAND     shortTables_keep(R8)(CX*1), X0, X0
	VPAND     shortTables_keep(R8)(CX*1), X1, X1
	VPMOVMSKB X1, DX
	MOVL      DX, BX
	ORL       $0x10000, BX
	BSFL      BX, BX
	MOVL      BX, AX
	SHLL      $4, AX
	VPSHUFB   shortTables_close(R8)(AX*1), X0, X0
	VPSUBUSB  X10, X0, X1
	VPTEST    X1, X1
	JNE       leave

	// A mark alone is no number: the length is 1, and the mark is last.
	LEAL (CX)(DX*8), AX
	CMPL AX, $(16+8*0x8000)
	JEQ  leave

	VPMADDUBSW X11, X0, X0
	VPMADDWD   X12, X0, X0
	VPACKUSDW  X0, X0, X0
	VPMADDWD   X13, X0, X0
	VMOVQ      X0, AX
	MOVL       AX, CX
	SHRQ       $32, AX
	IMULQ      $100000000, CX
	ADDQ       CX, AX
	MOVQ       AX, CX
	SHRQ       $53, CX
	JNE        leave

	// Two floats that are exact have a correctly rounded quotient.
	VCVTSI2SDQ AX, X7, X0
	VDIVSD     shortTables_divisor(R8)(BX*8), X0, X0
	VMOVQ      X0, AX
	SHLQ       $63, R14
	ORQ        R14, AX
	ORL        DX, R13

store:
	MOVQ AX, (DI)
	ADDQ $8, DI
	ADDQ $Row__size, R10
	DECQ R11
	JNE  cell
	MOVQ R13, marks+72(FP)
	RET

long:
	// One more character fits if it is a leading zero.
	ADDL R14, BX
	DECL CX
	CMPL CX, $16
	JGT  leave
	CMPB (SI)(BX*1), $0x30
	JEQ  digits

leave:
	MOVQ $1, left+64(FP)
	MOVQ $const_unread, AX
	JMP  store

empty:
	MOVQ $const_Null, AX
	JMP  store
