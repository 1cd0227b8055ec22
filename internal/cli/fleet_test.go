package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/health"
	"hotpath/internal/serve/fleet"
)

func TestStatusSumsTheNodesAndSaysThatTheirVersionsDiffer(t *testing.T) {
	roster := &fleet.Roster{IsFleet: true, Nodes: []fleet.Answer[fleet.Info]{
		{Node: fleet.Node{Name: "a:1"}, Reply: fleet.Info{Version: "v1"}}, {Node: fleet.Node{Name: "b:1"}, Reply: fleet.Info{Version: "v2"}},
	}}
	answers := fleet.Each(roster, func(node *fleet.Answer[fleet.Info]) (*serverStatus, error) {
		s := &serverStatus{Status: new(ingest.Status), Health: new(health.Report), Sinks: []deliver.Status{{Name: "lake", Backlog: deliver.Backlog{Events: 20}}}}
		if node.Name == "b:1" {
			s.Health.Findings = []health.Finding{{Subject: "lake", Level: health.Warning, State: "blocked", Message: "It is stuck."}}
		}
		return s, nil
	})
	var out strings.Builder
	require.NoError(t, printFleet(&out, newFleetStatus(roster, answers)))
	assert.Regexp(t, `(?s)versions differ: v1, v2\n\n.*lake +blocked +40 .*health: warning\n  warning: b:1: It is stuck`, out.String())
}

func TestOnlyAnEdgeMayLackTheSinkOfAReplay(t *testing.T) {
	lacks := errors.New("no such sink")
	edge := replayStart{sinks: []deliver.Status{{URL: "kafka://broker/events"}}, lacksSink: lacks}
	gaps := func(other, has replayStart) error {
		return replayGaps([]fleet.Answer[replayStart]{{Reply: other}, {Reply: has}})
	}
	assert.NoError(t, gaps(edge, replayStart{isLoader: true}))
	assert.ErrorIs(t, gaps(edge, replayStart{}), lacks)
	assert.ErrorIs(t, gaps(replayStart{isLoader: true, lacksSink: lacks}, replayStart{isLoader: true}), lacks)
}
