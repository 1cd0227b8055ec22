package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/health"
	"hotpath/internal/platform/terminal"
	"hotpath/internal/serve/fleet"
)

// A fleetStatus is what `status --json` prints with peers: the sum of the nodes that answered, and each one.
type fleetStatus struct {
	serverStatus
	Nodes []nodeStatus `json:"nodes"`
	// Versions has each that some node runs.
	Versions []string `json:"versions"`
	// DifferingSettings has the paths of those on which the nodes do not all agree.
	DifferingSettings []string `json:"differing_settings"`
}

// A nodeStatus has only the Node if that has an Error.
type nodeStatus struct {
	fleet.Node
	Host    string `json:"host,omitzero"`
	Version string `json:"version,omitzero"`
	// Settings is the same number, from 1, for nodes whose settings agree.
	Settings int `json:"settings,omitzero"`
	*serverStatus
}

func newFleetStatus(roster *fleet.Roster, answers []fleet.Answer[*serverStatus]) *fleetStatus {
	s := &fleetStatus{serverStatus: serverStatus{Health: &health.Report{Level: health.OK}}}
	var variants []map[string]string
	for i, answer := range answers {
		node := nodeStatus{Node: answer.Node, serverStatus: answer.Reply}
		if info := roster.Nodes[i].Reply; answer.Error == nil {
			isSame := func(other map[string]string) bool { return maps.Equal(other, info.Settings) }
			if !slices.ContainsFunc(variants, isSame) {
				variants = append(variants, info.Settings)
			}
			node.Host, node.Version, node.Settings = info.Host, info.Version, slices.IndexFunc(variants, isSame)+1
			s.Versions = union(s.Versions, info.Version)
			s.add(about(&answer.Node), answer.Reply)
		} else {
			s.Health.Findings = append(s.Health.Findings, health.Finding{Part: "server", Check: "Down", Subject: node.Name, Level: health.Failing, Message: answer.Err().Error()})
		}
		s.Nodes = append(s.Nodes, node)
	}
	for _, variant := range variants {
		for path, digest := range variant {
			if slices.ContainsFunc(variants, func(other map[string]string) bool { return other[path] != digest }) {
				s.DifferingSettings = append(s.DifferingSettings, path)
			}
		}
	}
	s.DifferingSettings = slices.Compact(slices.Sorted(slices.Values(s.DifferingSettings)))

	worstFirst := []health.Level{health.Failing, health.Warning, health.Note}
	findings := s.Health.Findings
	slices.SortStableFunc(findings, func(a, b health.Finding) int {
		return slices.Index(worstFirst, a.Level) - slices.Index(worstFirst, b.Level)
	})
	if len(findings) > 0 && findings[0].Level != health.Note {
		s.Health.Level = findings[0].Level
	}
	return s
}

func union(all []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// add takes one node's status into a sum. Its messages get the prefix.
func (s *serverStatus) add(prefix string, node *serverStatus) {
	s.Parts = union(s.Parts, node.Parts...)
	for _, finding := range node.Health.Findings {
		finding.Message = prefix + finding.Message
		s.Health.Findings = append(s.Health.Findings, finding)
	}
	if node.Status == nil {
		return
	}
	s.Status = cmp.Or(s.Status, &ingest.Status{Ack: node.Ack})
	s.Sources, s.Stored, s.LastErasure = union(s.Sources, node.Sources...), s.Stored+node.Stored, later(s.LastErasure, node.LastErasure)
	s.Spool.Bytes += node.Spool.Bytes
	s.Spool.UndeliveredBytes += node.Spool.UndeliveredBytes
	s.Spool.MaxBytes += node.Spool.MaxBytes
	s.Spool.Damaged += node.Spool.Damaged
	if s.Problem == "" && node.Problem != "" {
		s.Problem = prefix + node.Problem
	}
	s.Inputs = addInputs(s.Inputs, prefix, node.Inputs)
	for _, sink := range node.Sinks {
		i := slices.IndexFunc(s.Sinks, func(known deliver.Status) bool { return known.Name == sink.Name })
		if i < 0 {
			i, s.Sinks = len(s.Sinks), append(s.Sinks, deliver.Status{Name: sink.Name, URL: sink.URL, Required: sink.Required, Traits: sink.Traits})
		}
		sum := &s.Sinks[i]
		sum.Removed, sum.Changing, sum.Untried = sum.Removed || sink.Removed, sum.Changing || sink.Changing, sum.Untried || sink.Untried
		addBacklog(&sum.Backlog, prefix, &sink.Backlog)
		if sink.Replay != nil {
			sum.Replay = cmp.Or(sum.Replay, new(deliver.Backlog))
			addBacklog(sum.Replay, prefix, sink.Replay)
		}
	}
}

func addBacklog(sum *deliver.Backlog, prefix string, b *deliver.Backlog) {
	sum.Events, sum.Bytes, sum.Lost = sum.Events+b.Events, sum.Bytes+b.Bytes, sum.Lost+b.Lost
	sum.Failing, sum.BlockedBy = sum.Failing || b.Failing, cmp.Or(sum.BlockedBy, b.BlockedBy)
	sum.OldestWaiting = earlier(sum.OldestWaiting, b.OldestWaiting)
	if b.LastErrorTime.After(sum.LastErrorTime) {
		sum.LastError, sum.LastErrorTime = prefix+b.LastError, b.LastErrorTime
	}
	given := &sum.GivenUp
	given.Events, given.From, given.To = given.Events+b.GivenUp.Events, earlier(given.From, b.GivenUp.From), later(given.To, b.GivenUp.To)
}

// earlier passes over a zero time.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func printFleet(out io.Writer, s *fleetStatus) error {
	var rows [][]any
	for _, n := range s.Nodes {
		if n.Error != nil {
			rows = append(rows, []any{n.Name, "", "", "", "", "no answer"})
			continue
		}
		var backlog uint64
		for _, sink := range n.Sinks {
			backlog = max(backlog, sink.Events)
		}
		rows = append(rows, []any{n.Name, n.Host, n.Version, fmt.Sprint("#", n.Settings), backlog, n.Health.Level})
	}
	if err := printTable(out, "NODE\tHOST\tVERSION\tSETTINGS\tBACKLOG\tHEALTH", rows); err != nil {
		return err
	}
	if len(s.Versions) > 1 {
		fmt.Fprintln(out, "versions differ:", terminal.Text(strings.Join(s.Versions, ", ")))
	}
	if len(s.DifferingSettings) > 0 {
		fmt.Fprintln(out, "settings differ:", terminal.Text(strings.Join(s.DifferingSettings, ", ")))
	}
	fmt.Fprintln(out)
	return printNode(out, &s.serverStatus)
}
