package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"hotpath/internal/platform/goruntime"
	"hotpath/internal/tools/load"
)

// benchFlags are the flags of `hotpath bench`.
type benchFlags struct {
	plan       load.Plan
	request    benchRequestFlags
	prices     []string
	thresholds load.Thresholds
	json       bool
	html       string
}

func benchCommand(g *globals) *cobra.Command {
	var f benchFlags
	var maxFailed float64
	cmd := &cobra.Command{
		Use:   "bench [NAME=]URL...",
		Short: "Load servers of your own, and compare them",
		Long: `Load each URL in turn and rank the results. Only a 2xx counts as done, unless --expect says otherwise.
The report says when distance or this machine's CPU decided a result, and calls a difference within the
noise a tie.`,
		Example: `  hotpath bench http://127.0.0.1:8080/ping
  hotpath bench --connections 1,50,500 --html report.html old=http://127.0.0.1:3000/ping new=http://127.0.0.1:8080/ping
  hotpath bench --rate 2000 --max-p99 50ms --workload events --write-key KEY http://127.0.0.1:8080
  hotpath bench --search-p99 20ms http://127.0.0.1:8080/ping`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 && f.request.urlsFile == "" {
				return errors.New("name at least one URL, or a file of them with --urls")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseConnectionsAsConfig(g.configFile); err != nil {
				return err
			}
			if cmd.Flags().Changed("max-failed") {
				f.thresholds.MaxFailedPercent = &maxFailed
			}
			return f.run(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntSliceVar(&f.plan.Connections, "connections", nil, fmt.Sprintf("connections that each send when their last request is answered, up to 1,000,000; a `list` runs each; with --rate, the most to open (default %d, with --rate %d)", load.DefaultConnections, load.DefaultOpenConnections))
	flags.DurationVar(&f.plan.Ramp, "ramp", 0, "open the connections evenly over this time, on top of --duration; it is measured only with --requests")
	flags.Float64SliceVar(&f.plan.Rates, "rate", nil, "send this many requests a second, answered or not, from 0.01 to 10,000,000; a `list` runs each; for a search, the rate to start from (100)")
	flags.DurationVar(&f.plan.SearchP99, "search-p99", 0, "search for the highest rate that keeps p99 within this time")
	flags.DurationVarP(&f.plan.Duration, "duration", "d", 0, fmt.Sprintf("time for each target and each entry of a list, over all rounds, up to 24h (default %v, for a search %v)", load.DefaultDuration, load.DefaultSearchDuration))
	flags.Int64VarP(&f.plan.Requests, "requests", "n", 0, "the same as a count; with both, the first to run out ends a turn")
	flags.IntVar(&f.plan.Rounds, "rounds", 0, fmt.Sprintf("turns for each target, up to 100 (default %d, for one target 1)", load.DefaultRounds))
	flags.DurationVar(&f.plan.Timeout, "timeout", load.DefaultTimeout, "time from when a request is due until it has failed, up to 10m; a turn waits this long for its last replies")
	f.request.register(cmd)
	flags.BoolVar(&f.plan.HTTP2, "http2", false, "speak only HTTP/2: by ALPN for https, and by prior knowledge for http")
	flags.BoolVarP(&f.plan.Insecure, "insecure", "k", false, "accept any certificate")
	flags.StringArrayVar(&f.prices, "price", nil, "`NAME=DOLLARS_A_MONTH`, to show the cost of a million requests, except under --rate; repeatable")
	flags.Float64Var(&f.thresholds.MinRate, "min-rate", 0, "exit with 1 under this `number` of successes a second")
	flags.DurationVar(&f.thresholds.MaxP99, "max-p99", 0, "exit with 1 if p99 is over this time")
	flags.Float64Var(&maxFailed, "max-failed", 0, "exit with 1 if more than this `percent` fail")
	flags.BoolVar(&f.json, "json", false, "print JSON in place of the table")
	flags.StringVar(&f.html, "html", "", "also write a page of tables and charts, which loads nothing and has no script, to this `file`")
	completeFlags(cmd, map[string]cobra.CompletionFunc{
		"workload":  cobra.FixedCompletions(slices.Sorted(maps.Keys(workloadFlags)), cobra.ShellCompDirectiveNoFileComp),
		"body-file": completeFiles, "keys": completeFiles, "html": completeFiles, "urls": completeFiles,
	})
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, args []string) error {
	var targetsErr, workloadErr error
	f.plan.Workload, workloadErr = f.request.workload(cmd)
	if len(args) == 0 && f.request.server != "" {
		args = []string{f.request.server}
	}
	f.plan.Targets, targetsErr = load.ParseTargets(args, f.prices)
	if err := errors.Join(targetsErr, workloadErr, f.thresholds.Validate(), refuseZeros(cmd)); err != nil {
		return err
	}
	if err := f.plan.Validate(); err != nil {
		return err
	}
	// A path that cannot be written should cost no run.
	var page io.WriteCloser
	if f.html != "" {
		var err error
		page, err = os.Create(f.html)
		if err != nil {
			return fmt.Errorf("--html: %w", err)
		}
	}

	goruntime.CollectRarely()
	show, erase := benchProgress(os.Stderr)
	report, err := load.Run(cmd.Context(), f.plan, show)
	erase()
	if err != nil {
		return err
	}
	write := report.WriteText
	if f.json {
		write = report.WriteJSON
	}
	err = write(cmd.OutOrStdout())
	if page != nil {
		err = errors.Join(err, report.WriteHTML(page), page.Close())
	}
	return errors.Join(err, report.Check(f.thresholds))
}

var numbers = regexp.MustCompile(`^\d+[kK]?(,\d+)*$`)

// refuseConnectionsAsConfig catches -c as wrk and ab have it. Here it is --config, as in every command.
func refuseConnectionsAsConfig(configFile string) error {
	if _, err := os.Stat(configFile); err != nil && numbers.MatchString(configFile) {
		return fmt.Errorf("-c is --config, and there is no file called %s; for the number of connections, write --connections %[1]s", configFile)
	}
	return nil
}

// refuseZeros reports a zero that the user gave, which a Plan would take for "the default".
func refuseZeros(cmd *cobra.Command) (err error) {
	for _, name := range []string{"duration", "requests", "rounds", "timeout", "search-p99", "max-p99", "batch"} {
		if flag := cmd.Flag(name); flag.Changed && (flag.Value.String() == "0" || flag.Value.String() == "0s") {
			err = errors.Join(err, fmt.Errorf("--%s must be above 0", name))
		}
	}
	return err
}
