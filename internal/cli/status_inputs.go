package cli

import (
	"fmt"
	"io"
	"slices"
	"time"

	"hotpath/internal/events/input"
)

func printInputs(out io.Writer, inputs []input.Status) error {
	if len(inputs) == 0 {
		return nil
	}
	var rows [][]any
	for _, in := range inputs {
		row := []any{in.Name, in.State, len(in.Partitions), "", "", "", ""}
		if in.IsUp() {
			row[3], row[4], row[5] = in.Lag, in.Unread, time.Duration(in.LagSeconds)*time.Second
		}
		if in.LastError != "" {
			row[6] = fmt.Sprintf("%v ago: %s", time.Since(in.LastErrorTime).Round(time.Second), in.LastError)
		}
		rows = append(rows, row)
	}
	return printTable(out, "INPUT\tSTATE\tPARTITIONS\tLAG\tUNREAD\tBEHIND\tLAST ERROR", rows)
}

// addInputs takes one node's inputs into a sum, which has the worst of their states.
func addInputs(sums []input.Status, prefix string, inputs []input.Status) []input.Status {
	bestFirst := []string{input.Reading, input.Paused, input.Joining, input.Failing}
	for _, in := range inputs {
		i := slices.IndexFunc(sums, func(known input.Status) bool { return known.Name == in.Name && known.Group == in.Group })
		if i < 0 {
			i, sums = len(sums), append(sums, input.Status{Name: in.Name, URL: in.URL, Group: in.Group})
		}
		sum := &sums[i]
		if slices.Index(bestFirst, in.State) > slices.Index(bestFirst, sum.State) {
			sum.State, sum.PausedBy = in.State, in.PausedBy
		}
		sum.Partitions = slices.Sorted(slices.Values(append(sum.Partitions, in.Partitions...)))
		sum.Lag, sum.Unread, sum.LagSeconds = sum.Lag+in.Lag, sum.Unread+in.Unread, max(sum.LagSeconds, in.LagSeconds)
		sum.Read, sum.Rejected, sum.Lost = sum.Read+in.Read, sum.Rejected+in.Rejected, sum.Lost+in.Lost
		if in.LastErrorTime.After(sum.LastErrorTime) {
			sum.LastError, sum.LastErrorTime = prefix+in.LastError, in.LastErrorTime
		}
	}
	return sums
}
