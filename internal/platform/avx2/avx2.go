// Package avx2 says whether the processor can run Hotpath's assembly, which ./generate writes.
//
// Building with the tag purego leaves the assembly out.
package avx2

import "golang.org/x/sys/cpu"

// Available also asks for the instructions on bits that came with AVX2, since the assembly uses them too.
var Available = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasSSE42
