package main

import (
	. "github.com/mmcloughlin/avo/build" //nolint:revive // Instructions read as assembly only without a prefix.
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are explained in package jsongz.
const (
	maxWidth        = 12
	anyLiterals     = 3 << 8
	isEnd, isUnused = 1 << 10, 1 << 11
	extraShift      = 12
)

// A decoder has the registers that last through readBlockAVX2.
type decoder struct {
	source, lastWord, at   reg.Register
	pending, width, filled reg.GPVirtual
	text, size             reg.Register
	// meaning is the last that was looked up.
	meaning reg.GPVirtual
}

func readBlock() {
	TEXT("readBlockAVX2", NOSPLIT, "func(r *[3]uint64, source *byte, lastWord int, symbols, distances *uint32, text *byte, filled, size int) (filledAfter int, ok bool)")
	Doc("readBlockAVX2 is Inflater.readBlockPortable. r has a bitReader's fields, and lastWord is where the source's last eight bytes begin.")
	Pragma("noescape")
	d := decoder{
		source: Load(Param("source"), GP64()), lastWord: Load(Param("lastWord"), GP64()), text: Load(Param("text"), GP64()),
		size: Load(Param("size"), GP64()), at: GP64(), pending: GP64(), width: GP64(), filled: GP64(), meaning: GP64(),
	}
	Load(Param("filled"), d.filled)
	reader := []reg.Register{d.at, d.pending, d.width}
	for i, field := range reader {
		MOVQ(operand.Mem{Base: Load(Param("r"), GP64()), Disp: 8 * i}, field)
	}
	symbols := Load(Param("symbols"), GP64())

	Label("next")
	CMPQ(d.filled, d.size)
	JGT(to("corrupt"))
	d.refill()
	for range 2 {
		d.lookUp(symbols)
		TESTL(operand.U32(anyLiterals), d.meaning.As32())
		JZ(to("no_literal"))
		d.addLiterals()
	}
	JMP(to("next"))

	Label("no_literal")
	TESTL(operand.U32(isEnd|isUnused), d.meaning.As32())
	JNZ(to("done"))
	length := d.value()
	d.lookUp(Load(Param("distances"), GP64()))
	d.repeat(d.value(), length)

	Label("corrupt")
	XORL(d.meaning.As32(), d.meaning.As32())
	Label("done")
	for i, field := range reader {
		MOVQ(field, operand.Mem{Base: Load(Param("r"), GP64()), Disp: 8 * i})
	}
	ok := GP8()
	TESTL(operand.U32(isEnd), d.meaning.As32())
	SETNE(ok)
	Store(d.filled, ReturnIndex(0))
	Store(ok, ReturnIndex(1))
	VZEROUPPER()
	RET()
}

func (d decoder) refill() {
	word := GP64()
	CMPQ(d.at, d.lastWord)
	CMOVQGT(d.lastWord, d.at)
	SHLXQ(d.width, byteAt(d.source, d.at, 0), word)
	ORQ(word, d.pending)
	MOVL(d.width.As32(), word.As32())
	XORL(operand.U8(63), word.As32())
	SHRL(operand.U8(3), word.As32())
	ADDQ(word, d.at)
	ORL(operand.U8(56), d.width.As32())
}

// skip drops as many bits as the low byte of a register says.
func (d decoder) skip(bits reg.GPVirtual) {
	SHRXQ(bits, d.pending, d.pending)
	SUBB(bits.As8(), d.width.As8())
}

func (d decoder) lookUp(table reg.Register) {
	MOVL(d.pending.As32(), d.meaning.As32())
	ANDL(operand.U32(1<<maxWidth-1), d.meaning.As32())
	MOVL(operand.Mem{Base: table, Index: d.meaning, Scale: 4}, d.meaning.As32())
	d.skip(d.meaning)
}

func (d decoder) addLiterals() {
	literals := GP64()
	RORXL(operand.U8(16), d.meaning.As32(), literals.As32())
	MOVW(literals.As16(), byteAt(d.text, d.filled, 0))
	SHRL(operand.U8(24), literals.As32())
	ADDQ(literals, d.filled)
}

// value returns the length or distance that the meaning and its extra bits stand for.
func (d decoder) value() reg.GPVirtual {
	extraWidth, value := GP64(), GP64()
	RORXL(operand.U8(extraShift), d.meaning.As32(), extraWidth.As32())
	ANDL(operand.U8(15), extraWidth.As32())
	BZHIQ(extraWidth, d.pending, value)
	d.skip(extraWidth)
	SHRL(operand.U8(16), d.meaning.As32())
	ADDQ(d.meaning, value)
	return value
}

func (d decoder) repeat(distance, length reg.GPVirtual) {
	at, piece := d.meaning, YMM()
	LEAQ(operand.Mem{Base: distance, Disp: -1}, at)
	CMPQ(at, d.filled)
	JCC(to("corrupt"))
	ADDQ(d.filled, length)
	CMPQ(length, d.size)
	JGT(to("corrupt"))
	MOVQ(d.filled, at)
	MOVQ(length, d.filled)
	CMPQ(distance, operand.U8(32))
	from := length
	MOVQ(d.text, from)
	JLT(to("close_by"))

	SUBQ(distance, from)
	Label("pieces")
	for half := range 2 {
		VMOVDQU(byteAt(from, at, 32*half), piece)
		VMOVDQU(piece, byteAt(d.text, at, 32*half))
	}
	ADDQ(operand.U8(64), at)
	CMPQ(at, d.filled)
	JLT(to("pieces"))
	JMP(to("next"))

	Label("close_by")
	SUBQ(distance, from)
	Label("byte")
	MOVBLZX(byteAt(from, at, 0), distance.As32())
	MOVB(distance.As8(), byteAt(d.text, at, 0))
	INCQ(at)
	CMPQ(at, d.filled)
	JLT(to("byte"))
	JMP(to("next"))
}
