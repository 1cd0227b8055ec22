package operations

import (
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
	"hotpath/internal/tools/reference"
)

var (
	selector    = regexp.MustCompile(`\b((?:hotpath|go|process)_\w+)(?:\{([^}]*)\})?`)
	matcher     = regexp.MustCompile(`(\w+)[=!~]+"([^"]*)"`)
	grouping    = regexp.MustCompile(`\b(?:by|on) \(([^)]*)\)`)
	labelInText = regexp.MustCompile(`\{\{(?: \$labels\.)?(\w+) ?\}\}`)
	// In the source, a metric's name is followed by its help.
	metricInSource = regexp.MustCompile(`"(hotpath_\w+)",\s+(?:Help: )?"[A-Z0-9]`)
	metricInDocs   = regexp.MustCompile(`\bhotpath_[a-z]\w*`)
)

// A scrape is the lines of /metrics.
type scrape []string

// has reports whether a series of the metric has a label that matches. Prometheus adds job and instance.
func (s scrape) has(metric, label, value string) bool {
	pattern := "^" + metric + `\{(.*,)?` + label + `="(` + value + `)"`
	if label == "job" || label == "instance" {
		pattern = "^" + metric + "[{ ]"
	}
	return slices.ContainsFunc(s, regexp.MustCompile(pattern).MatchString)
}

// checkQuery looks for a query's metrics, the label values that it selects, and the labels that it
// groups by or that its caption shows.
func (s scrape) checkQuery(t *testing.T, query, caption string) {
	t.Helper()
	var labels []string
	for _, m := range slices.Concat(grouping.FindAllStringSubmatch(query, -1), labelInText.FindAllStringSubmatch(caption, -1)) {
		labels = append(labels, strings.Split(m[1], ", ")...)
	}
	for _, m := range selector.FindAllStringSubmatch(query, -1) {
		assert.True(t, s.has(m[1], "job", ""), "there is no metric %s, for %s", m[1], query)
		for _, label := range labels {
			assert.True(t, s.has(m[1], label, `[^"]*`), "%s has no label %s, for %s", m[1], label, query)
		}
		if m[1] == "hotpath_health_problem" { // It has a series only for what is wrong now, and a test of its own.
			continue
		}
		for _, label := range matcher.FindAllStringSubmatch(m[2], -1) {
			for value := range strings.SplitSeq(label[2], "|") {
				assert.True(t, s.has(m[1], label[1], value), "%s has no %s of %s, for %s", m[1], label[1], value, query)
			}
		}
	}
}

type alert struct {
	Alert, Expr string
	Labels      struct{ Severity string }
	Annotations struct{ Summary string }
}

func readAlerts(t *testing.T) (alerts []alert) {
	var file struct{ Groups []struct{ Rules []alert } }
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, "deploy/monitoring/alerts.yaml")), &file))
	for _, group := range file.Groups {
		alerts = append(alerts, group.Rules...)
	}
	require.NotEmpty(t, alerts)
	return alerts
}

func eachSource(t *testing.T, visit func(name, text string)) {
	require.NoError(t, fs.WalkDir(os.DirFS(testbed.Path(".")), "internal", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			visit(name, readFile(t, name))
		}
		return err
	}))
}

// The checks are read from the source, since no server has every problem at once.
func TestEveryProblemThatTheServerFindsHasItsAlert(t *testing.T) {
	checks, alerted := map[string]bool{}, map[string]bool{}
	reported := regexp.MustCompile(`\.(?:Fail|Warn|Proportion)\("([A-Z]\w+)", `)
	eachSource(t, func(_, text string) {
		for _, m := range reported.FindAllStringSubmatch(text, -1) {
			checks[m[1]] = true
		}
	})
	for _, a := range readAlerts(t) {
		if strings.Contains(a.Expr, "hotpath_health_problem") {
			check := strings.TrimPrefix(a.Alert, "Hotpath")
			assert.Contains(t, a.Expr, `check="`+check+`"`)
			alerted[check] = true
		}
	}
	assert.Equal(t, checks, alerted)
}

func TestEveryMetricThatIsNamedExistsAndIsInTheReference(t *testing.T) {
	r := startRig(t, "")
	// A status or a violation has a series only once there has been one.
	testbed.Do(t, http.MethodPost, r.URL+"/v1/track", `{"writeKey":"planned-key","userId":"u","event":"Paid"}`)
	testbed.Do(t, http.MethodGet, r.URL+"/v1/live/absent", "")
	testbed.Do(t, http.MethodPost, r.URL+"/v1/track", "{}")
	testbed.Do(t, http.MethodPost, r.URL+"/v1/track", gzipped(t, strings.Repeat(" ", 9<<20)), append(writeKey, "Content-Encoding", "gzip")...)
	for _, code := range []string{"503", "401", "413"} {
		r.WaitFor("a "+code+" to be counted", func() bool { return r.Metric(`hotpath_http_requests_total{code="`+code) > 0 })
	}
	metrics := scrape(strings.Split(testbed.Do(t, http.MethodGet, r.AdminURL+"/metrics", "").Body, "\n"))

	t.Run("by the source", func(t *testing.T) {
		eachSource(t, func(name, text string) {
			for _, m := range metricInSource.FindAllStringSubmatch(text, -1) {
				assert.True(t, metrics.has("(# TYPE )?"+m[1], "job", ""), "the rig lacks %s of %s, and so would the reference", m[1], name)
			}
		})
	})
	t.Run("and the reference has no other", func(t *testing.T) {
		page, err := reference.Metrics(strings.Join(metrics, "\n"))
		require.NoError(t, err)
		testbed.RequireCurrent(t, "docs/reference/metrics.md", page)
	})
	t.Run("by an alert", func(t *testing.T) {
		for _, a := range readAlerts(t) {
			metrics.checkQuery(t, a.Expr, a.Annotations.Summary)
		}
	})
	t.Run("by the dashboard", func(t *testing.T) {
		dashboard := readFile(t, "deploy/monitoring/dashboard.json")
		require.True(t, gjson.Valid(dashboard))
		targets := gjson.Get(dashboard, "panels.#.targets|@flatten").Array()
		require.NotEmpty(t, targets)
		for _, target := range targets {
			metrics.checkQuery(t, target.Get("expr").Str, target.Get("legendFormat").Str)
		}
		for _, query := range gjson.Get(dashboard, "templating.list.#.query").Array() {
			metrics.checkQuery(t, query.Str, "")
		}
	})
	t.Run("by the docs", func(t *testing.T) {
		require.NoError(t, fs.WalkDir(os.DirFS(testbed.Path(".")), "docs", func(page string, entry fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(entry.Name(), ".md") {
				return err
			}
			for _, name := range metricInDocs.FindAllString(strings.ReplaceAll(readFile(t, page), "table `hotpath_", ""), -1) {
				if strings.HasSuffix(name, "_") { // as in hotpath_http_*
					name += `\w+`
				}
				assert.True(t, metrics.has("(# TYPE )?"+name, "job", ""), "there is no metric %s, for %s", name, page)
			}
			return nil
		}))
	})
}

func TestTheReferenceSaysWhatToDoAboutEachAlert(t *testing.T) {
	page, err := reference.Alerts(readFile(t, "deploy/monitoring/alerts.yaml"))
	require.NoError(t, err)
	testbed.RequireCurrent(t, "docs/reference/alerts.md", page)
}
