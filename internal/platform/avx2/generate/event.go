package main

import (
	"encoding/binary"
	"fmt"

	. "github.com/mmcloughlin/avo/build" //nolint:revive // Instructions read as assembly only without a prefix.
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are explained in package event.
const (
	plainMembers, plainDepth, plainKeys, plainKeyLength = 48, 32, 256, 52
	saysDirect, hasDevice                               = 1 << 5, 1 << 6
)

// A recogniser has what lasts through plainObjectAVX2. Each of its methods writes one state, which jumps to the next.
type recogniser struct {
	base, marks reg.Register
	// at is the index of the next byte. Each state that may read far begins by checking it.
	at reg.GPVirtual
	// depth counts the open containers. outer has the firstKey and filter of each but the innermost.
	depth reg.GPVirtual
	outer operand.Mem
	// hashes has the keys of the open objects, of which there are keys. Those of the innermost begin at firstKey,
	// and have a bit each in filter. In an array, firstKey is -1.
	hashes                 operand.Mem
	keys, firstKey, filter reg.GPVirtual
	// key is the start of the key whose value is at hand, padded with zeros.
	key reg.GPVirtual
	// members counts those of the outermost object.
	members reg.GPVirtual
	notes   operand.Mem
}

func recognisePlainObject() {
	TEXT("plainObjectAVX2", 0, "func(text, marks *byte, start, last int, members *[48][2]int32) (end, count int, notes uint8)")
	Doc("plainObjectAVX2 is described at scanner.plainOutline. It returns an end of 0 where it gives up.")
	Pragma("noescape")
	r := recogniser{
		base: Load(Param("text"), GP64()), marks: Load(Param("marks"), GP64()), at: GP64(),
		depth: GP64(), keys: GP64(), firstKey: GP64(), filter: GP64(), key: GP64(), members: GP64(),
		outer: AllocLocal(16 * plainDepth), hashes: AllocLocal(4 * plainKeys), notes: AllocLocal(8),
	}
	Load(Param("start"), r.at)
	for _, counter := range []reg.GPVirtual{r.depth, r.keys, r.firstKey, r.filter, r.key, r.members} {
		XORL(counter.As32(), counter.As32())
	}
	MOVQ(operand.U32(0), r.notes)

	r.value()
	r.member()
	r.afterValue()
	r.text()
	r.number()
	r.end()
}

func (r recogniser) ahead(offset int) operand.Mem { return byteAt(r.base, r.at, offset) }

func (r recogniser) skip(bytes uint8) { ADDQ(operand.U8(bytes), r.at) }

// on jumps if the next byte is c, and expect gives up unless it is.
func (r recogniser) on(c byte, label string) {
	CMPB(r.ahead(0), operand.U8(c))
	JEQ(to(label))
}

func (r recogniser) expect(c byte) {
	CMPB(r.ahead(0), operand.U8(c))
	JNE(to("give_up"))
}

func (r recogniser) checkBounds() {
	CMPQ(r.at, operand.NewParamAddr("last", 24))
	JGT(to("give_up"))
}

// specials returns the marks of at least 57 bytes from offset on.
func (r recogniser) specials(offset int) reg.GPVirtual {
	bit, mask := GP64(), GP64()
	LEAQ(operand.Mem{Base: r.at, Disp: offset}, bit)
	MOVQ(bit, mask)
	SHRQ(operand.U8(3), mask)
	ANDL(operand.U8(7), bit.As32())
	SHRXQ(bit, byteAt(r.marks, mask, 0), mask)
	return mask
}

// toFirst moves to the first of the marks that specials returned, and jumps to long_text if there is none.
func (r recogniser) toFirst(specials reg.GPVirtual, offset int) {
	TZCNTQ(specials, specials)
	JCS(to("long_text"))
	LEAQ(byteAt(r.at, specials, offset), r.at)
}

func littleEndian(text string) uint64 {
	return binary.LittleEndian.Uint64(append([]byte(text), make([]byte, 8)...))
}

func (r recogniser) noteIfKeyIs(key string, note uint8) {
	wanted := GP64()
	MOVQ(operand.U64(littleEndian(key)), wanted)
	CMPQ(r.key, wanted)
	JNE(to("not_" + key))
	ORB(operand.U8(note), r.notes)
	Label("not_" + key)
}

func (r recogniser) value() {
	Label("item")
	r.checkBounds()
	XORL(r.key.As32(), r.key.As32())
	r.on('"', "text")
	Label("value")
	r.on('{', "object")
	CMPB(r.ahead(0), operand.U8('9'))
	JLS(to("number"))
	r.on('[', "array")
	for _, word := range []string{"true", "false", "null"} {
		CMPL(r.ahead(0), operand.U32(littleEndian(word[:4])))
		JNE(to("not_" + word))
		if word == "true" {
			r.noteIfKeyIs("direct", saysDirect)
		}
		r.skip(4)
		if word == "false" {
			r.expect('e')
			r.skip(1)
		}
		JMP(to("after_value"))
		Label("not_" + word)
	}
	JMP(to("give_up"))

	Label("array")
	r.open()
	MOVQ(operand.I32(-1), r.firstKey)
	r.on(']', "close")
	JMP(to("item"))

	Label("object")
	r.noteIfKeyIs("device", hasDevice)
	r.open()
	MOVQ(r.keys, r.firstKey)
	XORL(r.filter.As32(), r.filter.As32())
	r.on('}', "close")
}

func (r recogniser) open() {
	CMPQ(r.depth, operand.U8(plainDepth))
	JEQ(to("give_up"))
	MOVQ(r.firstKey, r.outer.Idx(r.depth, 8))
	MOVQ(r.filter, r.outer.Offset(8*plainDepth).Idx(r.depth, 8))
	INCQ(r.depth)
	r.skip(1)
}

func (r recogniser) member() {
	Label("member")
	r.checkBounds()
	r.expect('"')
	specials, length := r.specials(1), GP64()
	TZCNTQ(specials, length)
	CMPQ(length, operand.U8(plainKeyLength))
	JHI(to("give_up"))
	keyEnd := GP64()
	LEAQ(byteAt(r.at, length, 1), keyEnd)
	CMPW(byteAt(r.base, keyEnd, 0), operand.U16(littleEndian(`":`)))
	JNE(to("give_up"))
	r.addKey(length, keyEnd)
	r.noteMember(keyEnd)

	CMPB(byteAt(r.base, keyEnd, 2), operand.U8('"'))
	JEQ(to("member_text"))
	LEAQ(operand.Mem{Base: keyEnd, Disp: 2}, r.at)
	JMP(to("value"))

	Label("member_text")
	Comment("The mask that had the key's end mostly has the value's too.")
	BLSRQ(specials, specials)
	BLSRQ(specials, specials)
	r.toFirst(specials, 1)
	Label("special")
	CMPB(r.ahead(0), operand.U8('"'))
	JNE(to("escape"))
	r.skip(1)
}

// addKey gives up if the object has a key of the same length that begins and ends with the same eight bytes.
func (r recogniser) addKey(length, keyEnd reg.GPVirtual) {
	hash, word, bits := length, GP64(), GP64()
	MOVL(operand.U32(8), bits.As32())
	CMPQ(length, bits)
	CMOVQLT(length, bits)
	MOVQ(keyEnd, word)
	SUBQ(bits, word)
	SHLL(operand.U8(3), bits.As32())
	BZHIQ(bits, r.ahead(1), r.key)
	BZHIQ(bits, byteAt(r.base, word, 0), word)
	CRC32Q(r.key, hash)
	CRC32Q(word, hash)

	CMPQ(r.keys, operand.U32(plainKeys))
	JEQ(to("give_up"))
	MOVL(hash.As32(), r.hashes.Idx(r.keys, 4))
	BTSQ(hash, r.filter)
	JCC(to("new_key"))
	LEAQ(operand.Mem{Base: r.firstKey, Disp: -1}, word)
	Label("earlier_key")
	INCQ(word)
	CMPL(hash.As32(), r.hashes.Idx(word, 4))
	JNE(to("earlier_key"))
	CMPQ(word, r.keys)
	JNE(to("give_up"))
	Label("new_key")
	INCQ(r.keys)
}

// noteMember writes down where each member's key begins and ends, but only moves on after one of the outermost object.
func (r recogniser) noteMember(keyEnd reg.GPVirtual) {
	CMPQ(r.members, operand.U8(plainMembers-1)) // The caller needs a slot for the end.
	JEQ(to("give_up"))
	slot := operand.Mem{Base: Load(Param("members"), GP64()), Index: r.members, Scale: 8}
	MOVL(r.at.As32(), slot)
	MOVL(keyEnd.As32(), slot.Offset(4))
	CMPQ(r.depth, operand.U8(2))
	ADCQ(operand.U8(0), r.members)
}

func (r recogniser) afterValue() {
	Label("after_value")
	TESTQ(r.firstKey, r.firstKey)
	JS(to("after_item"))
	CMPB(r.ahead(0), operand.U8(','))
	JNE(to("last_member"))
	r.skip(1)
	JMP(to("member"))

	Label("last_member")
	r.expect('}')
	MOVQ(r.firstKey, r.keys)
	Label("close")
	r.skip(1)
	DECQ(r.depth)
	JZ(to("done"))
	MOVQ(r.outer.Idx(r.depth, 8), r.firstKey)
	MOVQ(r.outer.Offset(8*plainDepth).Idx(r.depth, 8), r.filter)
	JMP(to("after_value"))

	Label("after_item")
	r.on(']', "close")
	r.expect(',')
	r.skip(1)
	JMP(to("item"))
}

func (r recogniser) text() {
	Label("text")
	r.skip(1)
	Label("more_text")
	r.checkBounds()
	r.toFirst(r.specials(0), 0)
	JMP(to("special"))
	Label("long_text")
	r.skip(56)
	JMP(to("more_text"))

	Label("escape")
	r.expect('\\')
	r.skip(2)
	for _, c := range []byte(`"/\nrtbf`) {
		CMPB(r.ahead(-1), operand.U8(c))
		JEQ(to("more_text"))
	}
	CMPB(r.ahead(-1), operand.U8('u'))
	JNE(to("give_up"))
	Comment("What begins with a D may be half of a pair.")
	r.on('d', "give_up")
	r.on('D', "give_up")
	for i := range 4 {
		c, label := GP32(), fmt.Sprint("hex_", i)
		r.ifDigit(i, label)
		MOVBLZX(r.ahead(i), c)
		ORL(operand.U8('a'-'A'), c)
		SUBL(operand.U8('a'), c)
		CMPL(c, operand.U8('f'-'a'))
		JHI(to("give_up"))
		Label(label)
	}
	r.skip(4)
	JMP(to("more_text"))
}

func (r recogniser) ifDigit(offset int, label string) {
	c := GP32()
	MOVBLZX(r.ahead(offset), c)
	SUBL(operand.U8('0'), c)
	CMPL(c, operand.U8(9))
	JLS(to(label))
}

// digits skips one or more.
func (r recogniser) digits(label string) {
	r.ifDigit(0, label)
	JMP(to("give_up"))
	Label(label)
	r.skip(1)
	r.checkBounds()
	r.ifDigit(0, label)
}

// number takes no exponent: after_value gives up at one.
func (r recogniser) number() {
	Label("number")
	CMPB(r.ahead(0), operand.U8('-'))
	JNE(to("whole_part"))
	r.skip(1)
	Label("whole_part")
	r.on('0', "zero")
	r.digits("whole_digit")
	DECQ(r.at)
	Label("zero")
	r.skip(1)
	CMPB(r.ahead(0), operand.U8('.'))
	JNE(to("after_value"))
	r.skip(1)
	r.digits("fraction_digit")
	JMP(to("after_value"))
}

func (r recogniser) end() {
	Label("give_up")
	XORL(r.at.As32(), r.at.As32())
	Label("done")
	Store(r.at, ReturnIndex(0))
	Store(r.members, ReturnIndex(1))
	notes := GP64()
	MOVQ(r.notes, notes)
	Store(notes.As8(), ReturnIndex(2))
	RET()
}
