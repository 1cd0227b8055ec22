package main

import (
	. "github.com/mmcloughlin/avo/build" //nolint:revive // Instructions read as assembly only without a prefix.
	"github.com/mmcloughlin/avo/operand"
)

func markSpecials() {
	TEXT("markAVX2", NOSPLIT, "func(marks, text *byte, chunks int) (beyondASCII bool)")
	Doc("markAVX2 sets a bit for each quote, backslash and control in one or more chunks of 64 bytes.")
	Pragma("noescape")
	marks, text, chunks := Load(Param("marks"), GP64()), Load(Param("text"), GP64()), Load(Param("chunks"), GP64())
	two, space, backslash, everyByte := bytesOf(2), bytesOf(' '), bytesOf('\\'), YMM()
	VPXOR(everyByte, everyByte, everyByte)

	Label("chunk")
	for half := range 2 {
		bytes, flipped, special, mask := YMM(), YMM(), YMM(), GP32()
		VMOVDQU(operand.Mem{Base: text, Disp: 32 * half}, bytes)
		VPOR(bytes, everyByte, everyByte)
		VPXOR(bytes, two, flipped) // This puts the quote next to the controls.
		VPMINUB(flipped, space, special)
		VPCMPEQB(flipped, special, special)
		VPCMPEQB(bytes, backslash, bytes)
		VPOR(bytes, special, special)
		VPMOVMSKB(special, mask)
		MOVL(mask, operand.Mem{Base: marks, Disp: 4 * half})
	}
	ADDQ(operand.U8(64), text)
	ADDQ(operand.U8(8), marks)
	DECQ(chunks)
	JNZ(to("chunk"))

	highBits, beyondASCII := GP32(), GP8()
	VPMOVMSKB(everyByte, highBits)
	TESTL(highBits, highBits)
	SETNE(beyondASCII)
	Store(beyondASCII, ReturnIndex(0))
	VZEROUPPER()
	RET()
}
