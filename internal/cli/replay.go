package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/terminal"
	"hotpath/internal/serve/fleet"
)

func replayCommand(g *globals) *cobra.Command {
	var sink, since, until string
	var cancel bool
	cmd := &cobra.Command{
		Use:   "replay --sink NAME --since TIME [--until TIME]",
		Short: "Deliver kept events to a sink again",
		Long: "Have the running server send a sink the events that it received from TIME on, as far as the spool\n" +
			"still has them. The replay runs beside normal delivery and goes on after a restart. With peers,\n" +
			"every node replays what it has.",
		Example: "  hotpath replay --sink lake --since 2h\n  hotpath replay --sink lake --since 2026-03-01T09:00:00Z --until 2026-03-02",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			from, to, err := parseRange(since, until, time.Now())
			if err != nil {
				return err
			}
			if !cancel && from.IsZero() {
				return errors.New("--since needs a time, such as 2h")
			}
			roster, err := g.findIngestNodes()
			if err != nil {
				return err
			}
			if !cancel {
				return startReplay(cmd, g, roster, sink, deliver.ReplayRequest{Since: from, Until: to})
			}
			if err := cancelReplay(cmd.Context(), roster, sink); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "cancelled the replay to %s\n", sink)
			return nil
		},
	}
	cmd.Flags().StringVar(&sink, "sink", "", "the sink's `name`")
	cmd.Flags().StringVar(&since, "since", "", "where to start: "+timeUsage)
	cmd.Flags().StringVar(&until, "until", "", "where to stop, exclusive: "+timeUsage)
	cmd.Flags().BoolVar(&cancel, "cancel", false, "end the sink's running replay")
	g.addLocalFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("sink"))
	cmd.MarkFlagsOneRequired("since", "cancel")
	cmd.MarkFlagsMutuallyExclusive("since", "cancel")
	cmd.MarkFlagsMutuallyExclusive("until", "cancel")
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(sinkNames)})
	return cmd
}

func startReplay(cmd *cobra.Command, g *globals, roster *fleet.Roster, sink string, request deliver.ReplayRequest) error {
	starts := fleet.Each(roster, func(node *fleet.Answer[fleet.Info]) (replayStart, error) {
		return askForReplay(cmd.Context(), roster, &node.Node, sink, request)
	})
	out := cmd.OutOrStdout()
	var started []string
	for _, start := range starts {
		if start.Error != nil || start.Reply.lacksSink != nil {
			continue
		}
		started = append(started, start.Name)
		if problem, until := missingPart(request, start.Reply.ReplayReply, time.Now()); problem != "" {
			words := []string{"hotpath", "import", "--sink", sink, "--since", exactTime(request.Since), "--until", exactTime(until)}
			if g.configFile != "" {
				words = append(words, "--config", g.configFile)
			}
			fmt.Fprintf(out, "%s%s, run\n  %s\n", about(&start.Node), problem, terminal.Text(shellCommand(append(words, archivePath(start.Reply.sinks, sink)))))
		}
	}
	if gaps := replayGaps(starts); gaps != nil && started != nil {
		return fmt.Errorf("%w\nthe replay is incomplete, since it runs only on %s; mend each other node, and run this there with --local", gaps, strings.Join(started, ", "))
	} else if gaps != nil {
		return gaps
	}
	span := "from " + request.Since.UTC().Format(time.RFC3339)
	if !request.Until.IsZero() {
		span += " until " + request.Until.UTC().Format(time.RFC3339)
	}
	if roster.IsFleet {
		span += " on " + strings.Join(started, ", ")
	}
	fmt.Fprintf(out, "replaying to %s %s; `hotpath status` shows how far it is\n", sink, span)
	return nil
}

// missingPart says why the spool may lack the start of a replay's range, or "", and where that part ends.
func missingPart(request deliver.ReplayRequest, reply deliver.ReplayReply, now time.Time) (problem string, until time.Time) {
	until = reply.OldestKept
	switch {
	case until.IsZero() && reply.Expired:
		problem, until = "warning: the spool holds no events any more. To send the range from an archive", now
	case until.IsZero():
		problem, until = "the spool holds no events. If an archive has some of the range", now
	case reply.Expired:
		problem = fmt.Sprintf("warning: the spool has let go of the start of the range; its oldest event is from %s. To send the earlier ones from an archive", exactTime(until))
		until = until.Add(time.Millisecond) // Others of the same millisecond may be gone.
	default:
		problem = fmt.Sprintf("the spool's oldest event is from %s, and is the first that it got. If an archive has earlier ones", exactTime(until))
	}
	if !request.Until.IsZero() && request.Until.Before(until) {
		until = request.Until
	}
	if !request.Since.Before(until) {
		return "", until
	}
	return problem, until
}

func exactTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.999Z") }

// archivePath is the first archive but the sink itself as import takes it, or a word in place of one.
func archivePath(sinks []deliver.Status, except string) string {
	for _, s := range sinks {
		switch {
		case strings.EqualFold(s.Name, except), !s.Archive:
		case s.Local:
			return s.URL.FilePath()
		default:
			return s.URL.String()
		}
	}
	return "PATH"
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellCommand(words []string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
