package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"hotpath/internal/events/deliver"
	"hotpath/internal/serve/fleet"
)

// A replayStart is what one node has made of a replay.
type replayStart struct {
	deliver.ReplayReply
	sinks []deliver.Status
	// isLoader says that the node has inputs, and lacksSink is its refusal if it has no such sink.
	isLoader  bool
	lacksSink error
}

// askForReplay is for [fleet.Each].
func askForReplay(ctx context.Context, roster *fleet.Roster, node *fleet.Node, sink string, request deliver.ReplayRequest) (start replayStart, err error) {
	if err := node.Client.Call(ctx, http.MethodGet, "/api/sinks", nil, &start.sinks); err != nil {
		return start, err
	}
	if roster.IsFleet {
		var inputs []struct{}
		if err := node.Client.Call(ctx, http.MethodGet, "/api/inputs", nil, &inputs); err != nil && !hasCode(err, "not_found") {
			return start, err
		}
		start.isLoader = len(inputs) > 0
	}
	err = node.Client.Call(ctx, http.MethodPost, sinkPath(sink, "replay"), request, &start.ReplayReply)
	if hasCode(err, "unknown_sink") {
		start.lacksSink, err = err, nil
	}
	return start, err
}

// replayGaps names each node whose events the sink will not get. An edge needs no such sink if a loader has
// it. Any other node without it may only have missed a reload.
func replayGaps(starts []fleet.Answer[replayStart]) (gaps error) {
	isAtLoader := slices.ContainsFunc(starts, func(s fleet.Answer[replayStart]) bool { return s.Reply.isLoader && s.Reply.lacksSink == nil })
	for _, s := range starts {
		gaps = errors.Join(gaps, s.Err())
		isEdge := !s.Reply.isLoader && slices.ContainsFunc(s.Reply.sinks, func(sink deliver.Status) bool { return sink.URL.Scheme() == "kafka" })
		if s.Reply.lacksSink != nil && (!isEdge || !isAtLoader) {
			gaps = errors.Join(gaps, fmt.Errorf("%s%w", about(&s.Node), s.Reply.lacksSink))
		}
	}
	return gaps
}

// cancelReplay succeeds if some node had a replay, and no node may still have one.
func cancelReplay(ctx context.Context, roster *fleet.Roster, sink string) error {
	answers := fleet.Each(roster, func(node *fleet.Answer[fleet.Info]) (reply struct{}, err error) {
		return reply, node.Client.Call(ctx, http.MethodDelete, sinkPath(sink, "replay"), nil, &reply)
	})
	if slices.ContainsFunc(answers, func(a fleet.Answer[struct{}]) bool { return a.Error == nil }) {
		answers = slices.DeleteFunc(answers, func(a fleet.Answer[struct{}]) bool {
			return hasCode(a.Err(), "no_replay") || hasCode(a.Err(), "unknown_sink")
		})
	}
	return fleet.Errors(answers)
}
