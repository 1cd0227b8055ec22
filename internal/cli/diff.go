package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"hotpath/internal/carve"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/terminal"
)

func diffCommand(g *globals) *cobra.Command {
	var asJSON, examples, reset bool
	var minMatch float64
	var minCopies int64
	cmd := &cobra.Command{
		Use:   "diff [ROUTE]",
		Short: "Show how carve's candidates compare with the monolith",
		Long:  "Show each route's state, match rate, differing paths and latency, and each back end's health, from the running server.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(minMatch >= 0 && minMatch <= 100) { // As written, NaN fails too.
				return fmt.Errorf("--min-match is %v, and must be from 0 to 100", minMatch)
			}
			if minCopies < 1 {
				return fmt.Errorf("--min-copies is %d, and must be at least 1", minCopies)
			}
			client, err := g.dial()
			if err != nil {
				return err
			}
			method, path := http.MethodGet, "/api/carve"
			if reset {
				method, path = http.MethodPost, "/api/carve/reset?"+url.Values{"route": args}.Encode()
			}
			var report carve.Report
			if err := client.Call(cmd.Context(), method, path, nil, &report); err != nil {
				return err
			}
			if len(args) > 0 {
				report.Routes = slices.DeleteFunc(report.Routes, func(r carve.RouteReport) bool { return r.Name != args[0] })
				if len(report.Routes) == 0 {
					return fmt.Errorf("no route is called %q; `hotpath diff` lists them", args[0])
				}
			}
			if asJSON {
				fmt.Fprintln(cmd.OutOrStdout(), terminal.Text(string(route.Marshal(report))))
			} else {
				report.Print(cmd.OutOrStdout(), examples)
			}
			if cmd.Flags().Changed("min-match") || cmd.Flags().Changed("min-copies") {
				return checkMatchRates(report, minMatch, minCopies)
			}
			return nil
		},
	}
	cmd.ValidArgsFunction = firstArgument(g.fromSettings(routeNames))
	cmd.Flags().BoolVar(&examples, "examples", false, "also show whole requests and both replies")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON, as GET /api/carve on the admin listener gives it")
	cmd.Flags().BoolVar(&reset, "reset", false, "start counting afresh, as after a fix")
	cmd.Flags().Float64Var(&minMatch, "min-match", 0, "exit with 1 unless this `percent` of each route's copies matched")
	cmd.Flags().Int64Var(&minCopies, "min-copies", 100, "with --min-match, also exit with 1 if a route has compared fewer than this `number` of copies")
	return cmd
}

func checkMatchRates(report carve.Report, least float64, minCopies int64) error {
	if len(report.Routes) == 0 {
		return errors.New("there are no routes to check")
	}
	var errs []error
	for _, r := range report.Routes {
		if compared := r.Copies.Compared(); compared < minCopies {
			errs = append(errs, fmt.Errorf("%s: too few copies have been compared to judge: %d, and --min-copies is %d", r.Name, compared, minCopies))
		} else if float64(100*r.Copies.Matched)/float64(compared) < least {
			errs = append(errs, fmt.Errorf("%s: %d of %d copies matched, which is under %v%%", r.Name, r.Copies.Matched, compared, least))
		}
	}
	return errors.Join(errs...)
}
