package app

import (
	"os"
	"slices"
	"strings"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
)

// blockedSink is the name of the archive that keeps the blocked events for which no sink asks.
const blockedSink = "blocked"

const keepingAll = "filter: {blocked: true} and no other filter or steps (a webhook or a warehouse also needs opt_outs: false and consent: [])"

// checkBlocked sees to it that every event which can be blocked has a sink. The sinks have been checked.
func (c *Config) checkBlocked(at config.Place) {
	in := c.Ingest
	var unkept []string
	for _, source := range in.SourceNames() {
		keeps := func(s deliver.Config) bool {
			isSafe := in.Ack != ingest.AckSinks || s.Required && s.BackEnd != nil && !s.BackEnd.Traits().Local
			return isSafe && s.KeepsBlocked(source)
		}
		if in.Chain(source, new(erased.List)).MayBlock() && !slices.ContainsFunc(in.Sinks, keeps) {
			unkept = append(unkept, source)
		}
	}
	// An edge may have put the blocked events of any source in an input's topic.
	keepsAll := func(s deliver.Config) bool { return s.Required && s.KeepsBlocked("") }
	mustBeRemote := unkept != nil && in.Ack == ingest.AckSinks
	if in.HasInputs() && !slices.ContainsFunc(in.Sinks, keepsAll) {
		unkept = append(unkept, "the inputs")
	}
	folder := c.Folder().BlockedArchive()
	isInTheWay := func(s deliver.Config) bool {
		return strings.EqualFold(s.Name, blockedSink) || s.URL.Scheme() == "file" && s.URL.FilePath() == folder
	}
	inTheWay := slices.IndexFunc(in.Sinks, isInTheWay)
	// Once there, the archive stays, so that erasure reaches it and the spool's last blocked events do.
	_, absence := os.Stat(folder)

	switch {
	case mustBeRemote:
		at.Key("ack").Failf("is sinks, but events of %s can be blocked, and would then be only on this disk; add a required sink that is not a folder, "+
			"with "+keepingAll, strings.Join(unkept, " and "))
	case unkept != nil && inTheWay >= 0:
		at.Key("sinks").Index(inTheWay).Failf("has the name or the folder of the archive for blocked events, but does not take all those of %s; "+
			"give it another name and folder, or "+keepingAll, strings.Join(unkept, " and "))
	case inTheWay < 0 && (unkept != nil || absence == nil):
		archive := newSinkConfig(blockedSink, config.FileURL(folder))
		archive.Filter.Blocked = true
		archive.Check(at.Key("sinks").Index(len(in.Sinks)), nil, sink.Scope{Sources: in.SourceNames()})
		in.Sinks = append(in.Sinks, archive)
		in.HasBlockedArchive = true
	}
}
