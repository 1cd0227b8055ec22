package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/terminal"
)

func checkCommand(g *globals) *cobra.Command {
	var connect bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the settings",
		Long: "Validate the settings, and name each mistake. With --connect it also tries each sink's login and rights,\n" +
			"without sending an event:\n\n" +
			"  A folder gets a small file in .staging/, which is removed again.\n" +
			"  S3 and Kinesis get a write that they must refuse. A compatible server that takes it anyway keeps\n" +
			"    a {} record, or a .hotpath-check object if that may not be deleted.\n" +
			"  Kafka gets a request for a producer id, and a batch of no records, which it refuses and may log.\n" +
			"  A webhook gets an empty batch. One with `body` or `batch` gets a HEAD, and is reported as not tested.\n" +
			"  One of Segment's destinations runs its own test of its login.\n" +
			"  Postgres, BigQuery and ClickHouse are left unchanged.\n" +
			"  Iceberg gets its table if that is absent, a write as for a folder or S3, and a commit that changes nothing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := g.load()
			if err != nil {
				return err
			}
			warnings, err := c.CheckRouting(g.mounts)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "%s: valid\n", cmp.Or(c.Source, "defaults and environment"))
			for _, warning := range append(warnings, c.Warnings()...) {
				fmt.Fprintln(out, "warning:", warning)
			}
			if !connect {
				return nil
			}
			return printProbes(out, c.Connect(cmd.Context()))
		},
	}
	cmd.Flags().BoolVar(&connect, "connect", false, "also try every input, sink, store, live source and back end of carve, without sending an event")
	return cmd
}

func printProbes(out io.Writer, probes []app.Probe) error {
	failed := 0
	for _, probe := range probes {
		result := "ok"
		if probe.Err != nil {
			result = probe.Err.Error()
		}
		if _, isUntested := errors.AsType[sink.Untested](probe.Err); probe.Err != nil && !isUntested {
			failed++
		}
		name := strings.TrimSpace(probe.Kind + " " + probe.Name)
		fmt.Fprintln(out, terminal.Text(fmt.Sprintf("%s (%s): %s", name, probe.URL, result)))
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d sinks and other back ends cannot be used", failed, len(probes))
	}
	return nil
}
