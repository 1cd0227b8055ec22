package main

import (
	. "github.com/mmcloughlin/avo/build" //nolint:revive // Instructions read as assembly only without a prefix.
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are explained in package jsongz.
const (
	window              = 1 << 15
	hashBytes, hashBits = 6, 13
	hashFactor          = 0x9E3779B185EBCA87
	minMatch, maxMatch  = 3, 257
	lengthTokens        = 256
	distanceTokens      = 512
	rawTokens           = 768
)

// A search has the registers that last through findAVX2.
type search struct {
	text, seen, tokens reg.Register
	// covered is where the tokens so far end, at is the place being tried, and from is where its bytes were last seen.
	covered, at, from, end reg.Register
}

func findRepeats() {
	TEXT("findAVX2", NOSPLIT, "func(tokens, text *byte, seen *uint16, start, end int) (size int)")
	Doc("findAVX2 is finder.findPortable. It returns the size in bytes of the tokens that it has added.")
	Pragma("noescape")
	s := search{
		text: Load(Param("text"), GP64()), seen: Load(Param("seen"), GP64()), tokens: Load(Param("tokens"), GP64()),
		covered: Load(Param("start"), GP64()), end: Load(Param("end"), GP64()), at: GP64(), from: GP64(),
	}

	Label("search")
	MOVQ(s.covered, s.at)
	alike := s.nextRepeat("rest")
	length := s.commonPrefix(alike)
	s.extendBack(length)
	s.addLiterals("literals")
	LEAQ(byteAt(s.at, length, 0), s.covered)
	s.addMatch(length)
	JMP(to("search"))

	Label("rest")
	MOVQ(s.end, s.at)
	s.addLiterals("last_literals")
	SUBQ(Load(Param("tokens"), GP64()), s.tokens)
	Store(s.tokens, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// nextRepeat returns a mask of which of the repeat's first 32 bytes are alike.
func (s search) nextRepeat(none string) reg.GPVirtual {
	factor, last, word, slot, bytes, alike, low, step := GP64(), GP64(), GP64(), GP64(), YMM(), GP64(), YMM(), GP64()
	digit := bytesOf('0' - 1)
	MOVQ(operand.U64(hashFactor<<(64-8*hashBytes)%(1<<64)), factor)
	LEAQ(operand.Mem{Base: s.end, Disp: -4}, last)

	Label("try")
	CMPQ(s.at, last)
	JGT(to(none))
	MOVQ(byteAt(s.text, s.at, 0), word)
	MOVQ(word, slot)
	IMULQ(factor, slot)
	SHRQ(operand.U8(64-hashBits), slot)
	MOVWLZX(operand.Mem{Base: s.seen, Index: slot, Scale: 2}, s.from.(reg.GPVirtual).As32())
	MOVW(s.at.(reg.GPVirtual).As16(), operand.Mem{Base: s.seen, Index: slot, Scale: 2})
	Comment("Compare ahead of the branch, so that the length is ready by the time that it turns out mispredicted.")
	VMOVDQU(byteAt(s.text, s.at, 0), bytes)
	VPCMPEQB(byteAt(s.text, s.from, 0), bytes, low)
	VPMOVMSKB(low, alike.As32())
	CMPL(word.As32(), byteAt(s.text, s.from, 0))
	JEQ(to("candidate"))

	Label("next_token")
	VPMINUB(bytes, digit, low)
	VPCMPEQB(bytes, low, low)
	VPMOVMSKB(low, step.As32())
	ORL(operand.U32(1<<8), step.As32())
	ANDL(operand.I8(-2), step.As32())
	TZCNTL(step.As32(), step.As32())
	ADDQ(step, s.at)
	JMP(to("try"))

	Label("candidate")
	LEAQ(operand.Mem{Base: s.at, Disp: -1}, slot)
	SUBQ(s.from, slot)
	TESTL(operand.U32(window), slot.As32())
	JNZ(to("next_token"))
	CMPQ(s.from, operand.U32(2*window-4))
	JGT(to("next_token"))
	return alike
}

func (s search) commonPrefix(alike reg.GPVirtual) reg.GPVirtual {
	limit, length, place, bytes := GP64(), GP64(), GP64(), YMM()
	MOVQ(operand.U32(2*window), limit)
	SUBQ(s.from, limit)
	MOVQ(s.end, place)
	SUBQ(s.at, place)
	CMPQ(place, limit)
	CMOVQLT(place, limit)

	Comment("Most repeats end within 64 bytes.")
	VMOVDQU(byteAt(s.text, s.at, 32), bytes)
	VPCMPEQB(byteAt(s.text, s.from, 32), bytes, bytes)
	VPMOVMSKB(bytes, place.As32())
	SHLQ(operand.U8(32), place)
	ORQ(place, alike)
	NOTQ(alike)
	TZCNTQ(alike, length)
	JCC(to("measured"))

	Label("longer")
	CMPQ(length, limit)
	JGE(to("measured"))
	LEAQ(byteAt(s.text, length, 0), place)
	VMOVDQU(byteAt(place, s.at, 0), bytes)
	VPCMPEQB(byteAt(place, s.from, 0), bytes, bytes)
	VPMOVMSKB(bytes, alike.As32())
	VMOVDQU(byteAt(place, s.at, 32), bytes)
	VPCMPEQB(byteAt(place, s.from, 32), bytes, bytes)
	VPMOVMSKB(bytes, place.As32())
	SHLQ(operand.U8(32), place)
	ORQ(place, alike)
	NOTQ(alike)
	TZCNTQ(alike, place)
	LEAQ(byteAt(length, place, 0), length)
	JCS(to("longer"))

	Label("measured")
	CMPQ(length, limit)
	CMOVQGT(limit, length)
	return length
}

func (s search) extendBack(length reg.GPVirtual) {
	back, uncovered := GP64(), GP64()
	CMPQ(s.at, operand.U8(8))
	JLT(to("extended"))
	CMPQ(s.from, operand.U8(8))
	JLT(to("extended"))
	MOVQ(byteAt(s.text, s.at, -8), back)
	XORQ(byteAt(s.text, s.from, -8), back)
	LZCNTQ(back, back)
	SHRL(operand.U8(3), back.As32())
	MOVQ(s.at, uncovered)
	SUBQ(s.covered, uncovered)
	CMPQ(uncovered, back)
	CMOVQLT(uncovered, back)
	SUBQ(back, s.at)
	SUBQ(back, s.from)
	ADDQ(back, length)
	Label("extended")
}

// addLiterals adds those from s.covered, which it spoils, to s.at.
func (s search) addLiterals(label string) {
	wide := YMM()
	Label(label)
	for half := range 2 {
		VPMOVZXBW(byteAt(s.text, s.covered, 16*half), wide)
		VMOVDQU(wide, operand.Mem{Base: s.tokens, Disp: 32 * half})
	}
	ADDQ(operand.U8(32), s.covered)
	ADDQ(operand.U8(64), s.tokens)
	CMPQ(s.covered, s.at)
	JLT(to(label))
	SUBQ(s.covered, s.at)
	LEAQ(operand.Mem{Base: s.tokens, Index: s.at, Scale: 2}, s.tokens)
	ADDQ(s.covered, s.at)
}

func (s search) addMatch(length reg.GPVirtual) {
	n, width, part, tokens := GP64(), GP64(), GP64(), GP64()
	SUBQ(s.from, s.at)
	LEAL(operand.Mem{Base: s.at, Disp: -1}, n.As32())
	ANDL(operand.U32(window-1), n.As32())
	Comment("The distance's symbol, from the width of its extra bits.")
	MOVL(n.As32(), part.As32())
	ORL(operand.U8(2), part.As32())
	LZCNTL(part.As32(), part.As32())
	MOVL(operand.U32(30), width.As32())
	SUBL(part.As32(), width.As32())
	SHRXL(width.As32(), n.As32(), tokens.As32())
	LEAL(operand.Mem{Base: tokens, Index: width, Scale: 2}, tokens.As32())
	SHLL(operand.U8(16), tokens.As32())
	Comment("Its extra bits, in two parts with a one above each.")
	BZHIL(width.As32(), n.As32(), n.As32())
	BTSL(width.As32(), n.As32())
	MOVL(operand.U32(7), part.As32())
	CMPL(width.As32(), part.As32())
	CMOVLGT(part.As32(), width.As32())
	BZHIL(width.As32(), n.As32(), part.As32())
	BTSL(width.As32(), part.As32())
	SHRXL(width.As32(), n.As32(), n.As32())
	SHLQ(operand.U8(32), part)
	SHLQ(operand.U8(48), n)
	ORQ(part, tokens)
	ORQ(n, tokens)
	MOVQ(operand.U64(lengthTokens-minMatch|distanceTokens<<16|rawTokens<<32|rawTokens<<48), part)
	ADDQ(part, tokens)

	Label("piece")
	MOVQ(length, n)
	CMPQ(length, operand.U32(maxMatch))
	JLE(to("add_piece"))
	SUBQ(operand.U8(minMatch), n)
	MOVL(operand.U32(maxMatch), part.As32())
	CMPQ(n, part)
	CMOVQGT(part, n)
	Label("add_piece")
	LEAQ(byteAt(tokens, n, 0), part)
	MOVQ(part, operand.Mem{Base: s.tokens})
	ADDQ(operand.U8(8), s.tokens)
	SUBQ(n, length)
	JNZ(to("piece"))
}

func writeTokens() {
	TEXT("writeAVX2", NOSPLIT, "func(out, tokens *byte, fours int, bits *uint32, widths *uint8, pending uint64, width uint) (size int, pendingAfter uint64, widthAfter uint)")
	Doc("writeAVX2 is codeTable.writePortable, for one or more fours of tokens. It returns the number of whole bytes written.")
	Pragma("noescape")
	out, tokens, fours := Load(Param("out"), GP64()), Load(Param("tokens"), GP64()), Load(Param("fours"), GP64())
	bits, widths := Load(Param("bits"), GP64()), Load(Param("widths"), GP64())
	pending, width := Load(Param("pending"), GP64()), GP64()
	Load(Param("width"), width)

	Label("four")
	Comment("The four codes are joined first, so that only one shift waits for the four before.")
	joined, joinedWidth := GP64(), GP64()
	for i := range 4 {
		token, code := GP64(), GP64()
		MOVWLZX(operand.Mem{Base: tokens, Disp: 2 * i}, token.As32())
		if i == 0 {
			MOVL(operand.Mem{Base: bits, Index: token, Scale: 4}, joined.As32())
			MOVBLZX(byteAt(widths, token, 0), joinedWidth.As32())
			continue
		}
		MOVL(operand.Mem{Base: bits, Index: token, Scale: 4}, code.As32())
		SHLXQ(joinedWidth, code, code)
		ORQ(code, joined)
		ADDB(byteAt(widths, token, 0), joinedWidth.As8())
	}
	SHLXQ(width, joined, joined)
	ORQ(joined, pending)
	ADDL(width.As32(), joinedWidth.As32())
	MOVQ(pending, operand.Mem{Base: out})
	MOVL(joinedWidth.As32(), width.As32())
	ANDL(operand.U8(7), width.As32())
	ANDL(operand.U8(56), joinedWidth.As32())
	SHRXQ(joinedWidth, pending, pending)
	SHRL(operand.U8(3), joinedWidth.As32())
	ADDQ(joinedWidth, out)
	ADDQ(operand.U8(8), tokens)
	DECQ(fours)
	JNZ(to("four"))

	SUBQ(Load(Param("out"), GP64()), out)
	Store(out, ReturnIndex(0))
	Store(pending, ReturnIndex(1))
	Store(width, ReturnIndex(2))
	RET()
}
