// Command bench measures Hotpath beside its peers or another build of itself, on loopback. Run it bare for the list.
package main

import (
	"flag"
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
	all := slices.Concat(ingestBenchmarks, ingestMemoryBenchmarks, deliverBenchmarks, destinationBenchmarks, postgresBenchmarks, bigQueryBenchmarks, importBenchmarks, privacyBenchmarks, stepBenchmarks, planBenchmarks, parquetBenchmarks, icebergBenchmarks, peopleBenchmarks, fetchBenchmarks, liveBenchmarks, http2Benchmarks, carveBenchmarks, hostBenchmarks, consoleBenchmarks, soakBenchmarks, compareBenchmarks)
	flag.Usage = func() { usage(all) }
	flag.Parse()
	var chosen []benchmark
	for _, name := range flag.Args() {
		before := len(chosen)
		for _, b := range all {
			canRun := *oldBinary != "" || !strings.HasPrefix(b.name, "compare-")
			if name == "all" && canRun || strings.HasPrefix(b.name+"-", name+"-") {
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
	var failed []string
	for _, b := range chosen {
		fmt.Printf("== %s: %s\n", b.name, b.about)
		if !run(b.run) {
			failed = append(failed, b.name)
		}
	}
	if len(failed) > 0 {
		fmt.Fprintln(os.Stderr, "failed:", strings.Join(failed, ", "))
		os.Exit(1)
	}
}

func usage(all []benchmark) {
	fmt.Fprintln(os.Stderr, "usage: go run ./bench [FLAGS] NAME...    (a NAME may be a first word, such as ingest, or all)")
	table := tabwriter.NewWriter(os.Stderr, 0, 0, 2, ' ', 0)
	for _, b := range all {
		fmt.Fprintf(table, "  %s\t%s\n", b.name, b.about)
	}
	_ = table.Flush()
	flag.PrintDefaults()
	os.Exit(2)
}
