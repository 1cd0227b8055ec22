// Command bench measures Hotpath beside its peers, on loopback. Run it bare for the list.
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

type benchmark struct {
	name, about string
	run         func(*B)
}

func main() {
	all := slices.Concat(ingestBenchmarks, ingestMemoryBenchmarks, deliverBenchmarks, postgresBenchmarks, importBenchmarks, privacyBenchmarks, parquetBenchmarks, fetchBenchmarks, liveBenchmarks, http2Benchmarks, carveBenchmarks, hostBenchmarks, consoleBenchmarks, soakBenchmarks)
	var chosen []benchmark
	for _, name := range os.Args[1:] {
		before := len(chosen)
		for _, b := range all {
			if name == "all" || strings.HasPrefix(b.name+"-", name+"-") {
				chosen = append(chosen, b)
			}
		}
		if len(chosen) == before {
			fmt.Fprintf(os.Stderr, "no benchmark is called %q\n", name)
			usage(all)
		}
	}
	if len(chosen) == 0 {
		usage(all)
	}
	for _, b := range chosen {
		fmt.Printf("== %s: %s\n", b.name, b.about)
		if !run(b.run) {
			os.Exit(1)
		}
	}
}

func usage(all []benchmark) {
	fmt.Fprintln(os.Stderr, "usage: go run ./bench NAME...    (a NAME may be a first word, such as ingest, or all)")
	table := tabwriter.NewWriter(os.Stderr, 0, 0, 2, ' ', 0)
	for _, b := range all {
		fmt.Fprintf(table, "  %s\t%s\n", b.name, b.about)
	}
	_ = table.Flush()
	os.Exit(2)
}
