package main

import (
	. "github.com/mmcloughlin/avo/build" //nolint:revive // Instructions read as assembly only without a prefix.
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func skipContainer() {
	TEXT("skipAVX2", NOSPLIT, "func(text *byte, start, size int) (at, depth, quotes int)")
	Doc("skipAVX2 is described at skipAhead. The text has at least 32 bytes.")
	Pragma("noescape")
	text, at, size := Load(Param("text"), GP64()), GP64(), Load(Param("size"), GP64())
	Load(Param("start"), at)
	quote, backslash, lowerCase, opener, closer := bytesOf('"'), bytesOf('\\'), bytesOf(0x20), bytesOf('{'), bytesOf('}')
	// inText has all its bits set while a chunk begins within a string.
	depth, inText, from, overlap, bytes := GP64(), GP64(), GP64(), GP64(), YMM()
	INCQ(at)
	MOVL(operand.U32(1), depth.As32())
	XORL(inText.As32(), inText.As32())

	Label("chunk")
	CMPQ(at, size)
	JGE(to("done"))
	Comment("The last chunk ends with the text, and its masks drop what has been seen.")
	LEAQ(operand.Mem{Base: size, Disp: -32}, from)
	CMPQ(at, from)
	CMOVQLT(at, from)
	MOVQ(at, overlap)
	SUBQ(from, overlap)
	VMOVDQU(byteAt(text, from, 0), bytes)
	maskOf := func(wanted reg.VecVirtual) reg.Register {
		equal, mask := YMM(), GP32()
		VPCMPEQB(bytes, wanted, equal)
		VPMOVMSKB(equal, mask)
		SHRXL(overlap.As32(), mask, mask)
		return mask
	}
	backslashes := maskOf(backslash)
	TESTL(backslashes, backslashes)
	JNZ(to("done"))

	Comment("A byte is within a string if the number of quotes up to it is odd.")
	within, shifted := maskOf(quote), GP32()
	for shift := 1; shift < 32; shift *= 2 {
		MOVL(within, shifted)
		SHLL(operand.U8(shift), shifted)
		XORL(shifted, within)
	}
	XORL(inText.As32(), within)
	MOVL(within, inText.As32())
	SARL(operand.U8(31), inText.As32())
	VPOR(bytes, lowerCase, bytes) // which turns square brackets into braces
	openers, closers, place, before := maskOf(opener), maskOf(closer), GP64(), GP32()
	ANDNL(openers, within, openers)
	ANDNL(closers, within, closers)
	JZ(to("next_chunk"))

	Label("closer")
	TZCNTL(closers, place.As32())
	BZHIL(place.As32(), openers, before)
	XORL(before, openers)
	POPCNTL(before, before)
	ADDL(before, depth.As32())
	DECL(depth.As32())
	JZ(to("closed"))
	BLSRL(closers, closers)
	JNZ(to("closer"))

	Label("next_chunk")
	POPCNTL(openers, openers)
	ADDL(openers, depth.As32())
	LEAQ(operand.Mem{Base: from, Disp: 32}, at)
	JMP(to("chunk"))

	Label("closed")
	LEAQ(byteAt(at, place, 1), at)
	Label("done")
	ANDL(operand.U8(1), inText.As32())
	Store(at, ReturnIndex(0))
	Store(depth, ReturnIndex(1))
	Store(inText, ReturnIndex(2))
	VZEROUPPER()
	RET()
}
