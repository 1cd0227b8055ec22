// Command generate writes the AVX2 assembly of the package that it is told, in the present folder.
//
// Each function has a portable twin, which says what it must do and which the tests compare it with.
package main

import (
	"flag"
	"log"

	. "github.com/mmcloughlin/avo/build" //nolint:revive // Instructions read as assembly only without a prefix.
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	of := flag.String("for", "", "the package: event, jsongz or rawjson")
	flag.Parse()
	ConstraintExpr("!purego")
	switch *of {
	case "event":
		markSpecials()
		recognisePlainObject()
	case "jsongz":
		findRepeats()
		writeTokens()
		readBlock()
	case "rawjson":
		skipContainer()
	default:
		log.Fatalf("there is no assembly for %q", *of)
	}
	Generate()
}

// bytesOf returns a register that has b in each of its 32 bytes.
func bytesOf(b byte) reg.VecVirtual {
	one, all := GP32(), YMM()
	MOVL(operand.U32(b), one)
	VMOVD(one, all.AsX())
	VPBROADCASTB(all.AsX(), all)
	return all
}

// byteAt addresses base[index+offset].
func byteAt(base, index reg.Register, offset int) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: 1, Disp: offset}
}

func to(label string) operand.LabelRef { return operand.LabelRef(label) }
