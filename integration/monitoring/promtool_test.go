//go:build integration

// Package monitoring_test gives the files under deploy/monitoring to Prometheus's own checker.
package monitoring_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	testbed.Command{Args: append([]string{testbed.Tool(t, "promtool")}, args...), Dir: testbed.Path(".")}.Output(t)
}

func read(t *testing.T, name string) []byte {
	text, err := os.ReadFile(testbed.Path("deploy/monitoring/" + name))
	require.NoError(t, err)
	return text
}

func TestPrometheusTakesItsSettingsAndTheDashboardsQueries(t *testing.T) {
	promtool(t, "check", "config", "deploy/monitoring/prometheus.yaml")

	rules := []byte("groups:\n- name: dashboard\n  rules:\n")
	queries := gjson.GetBytes(read(t, "dashboard.json"), "panels.#.targets|@flatten|#.expr").Array()
	require.NotEmpty(t, queries)
	for i, query := range queries {
		rules = fmt.Appendf(rules, "  - {record: query%d, expr: %q}\n", i, strings.ReplaceAll(query.Str, "$__rate_interval", "1m"))
	}
	promtool(t, "check", "rules", testbed.WriteFile(t, t.TempDir(), "rules.yaml", string(rules)))
}

func TestAlertsFireWhenTheyShouldAndNoSooner(t *testing.T) {
	promtool(t, "test", "rules", "integration/monitoring/testdata/alerts.yaml")
}

// Releases gave these alerts these labels, which users' routes and silences match.
var releasedLabels = map[string]string{
	"ServerErrors": "route", "CarveTripped": "route", "CarveDiffering": "route", "HandlerPanics": "route",
	"SinkDown": "sink", "SinkBehind": "sink", "EventsSetAside": "sink", "EventsRejected": "source",
	"FetchDeadlinesMissed": "store", "FetchErrors": "store", "FetchOverloaded": "store",
	"LiveStale": "document", "LiveFull": "document",
}

func TestEveryLastingProblemFiresItsAlertWithTheReleasedLabels(t *testing.T) {
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	require.NoError(t, yaml.Unmarshal(read(t, "alerts.yaml"), &file))
	firing := map[string]string{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if strings.Contains(rule.Expr, "hotpath_health_problem") {
				firing[strings.TrimPrefix(rule.Alert, "Hotpath")] = `team="data"`
			}
		}
	}
	for check, label := range releasedLabels {
		firing[check] += ", " + label + `="x"`
	}

	var series, queries strings.Builder
	for check, labels := range firing {
		problem := fmt.Sprintf(`hotpath_health_problem{job="hotpath", instance="a", team="data", part="p", check=%q, subject="x"}`, check)
		query := fmt.Sprintf(`count(ALERTS{alertstate="firing", alertname="Hotpath%s", instance="a", %s})`, check, labels)
		fmt.Fprintf(&series, "  - {series: %q, values: 2+0x65}\n", problem)
		fmt.Fprintf(&queries, "  - {expr: %q, eval_time: 65m, exp_samples: [{value: 1}]}\n", query)
	}
	const layout = "rule_files: [%q]\ntests:\n- interval: 1m\n  input_series:\n%s  promql_expr_test:\n%s"
	test := fmt.Sprintf(layout, testbed.Path("deploy/monitoring/alerts.yaml"), &series, &queries)
	promtool(t, "test", "rules", testbed.WriteFile(t, t.TempDir(), "test.yaml", test))
}
