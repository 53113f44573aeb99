//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The loads are scalar, because vector gathers took four times as long on an Intel Xeon.

#define NUMBER32(i, miss) \
	MOVL    (4*i)(SI), AX           \
	IMUL3L  $const_golden32, AX, BX \
	SHRXL   R10, BX, BX             \
	MOVWLZX (R8)(BX*2), BX          \
	CMPL    AX, (R9)(BX*4)          \
	JNE     miss                    \
	MOVW    BX, (2*i)(DI)

#define NUMBER64(i, miss) \
	MOVQ    (8*i)(SI), AX  \
	MOVQ    AX, BX         \
	IMULQ   R11, BX        \
	SHRXQ   R10, BX, BX    \
	MOVWLZX (R8)(BX*2), BX \
	CMPQ    AX, (R9)(BX*8) \
	JNE     miss           \
	MOVW    BX, (2*i)(DI)

// LOOP counts the values that it has numbered in DX.
#define LOOP(NUMBER, size) \
	XORL DX, DX        \
loop:                  \
	NUMBER(0, done)    \
	NUMBER(1, one)     \
	NUMBER(2, two)     \
	NUMBER(3, three)   \
	ADDQ $(4*size), SI \
	ADDQ $8, DI        \
	ADDQ $4, DX        \
	CMPQ DX, CX        \
	JLT  loop          \
	JMP  done          \
three:                 \
	INCQ DX            \
two:                   \
	INCQ DX            \
one:                   \
	INCQ DX            \
done:

// func numberKnown32(ids *uint16, values unsafe.Pointer, n int, table *uint16, entries unsafe.Pointer, shift uint) int
TEXT ·numberKnown32(SB), NOSPLIT, $0-56
	MOVQ ids+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ table+24(FP), R8
	MOVQ entries+32(FP), R9
	MOVQ shift+40(FP), R10
	LOOP(NUMBER32, 4)
	MOVQ DX, ret+48(FP)
	RET

// func numberKnown64(ids *uint16, values unsafe.Pointer, n int, table *uint16, entries unsafe.Pointer, shift uint) int
TEXT ·numberKnown64(SB), NOSPLIT, $0-56
	MOVQ ids+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ table+24(FP), R8
	MOVQ entries+32(FP), R9
	MOVQ shift+40(FP), R10
	MOVQ $const_golden64, R11
	LOOP(NUMBER64, 8)
	MOVQ DX, ret+48(FP)
	RET
