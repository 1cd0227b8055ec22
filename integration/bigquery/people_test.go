//go:build integration

package bigquery

import (
	"os"
	"regexp"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/people/peopletest"
	"hotpath/internal/testbed"
)

var sqlBlock = regexp.MustCompile("(?s)```sql\n(.*?);\n```")

func (p *project) documented(heading string) (queries []string) {
	text, err := os.ReadFile(testbed.Path("docs/bigquery.md"))
	require.NoError(p, err)
	_, section, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range sqlBlock.FindAllStringSubmatch(section, -1) {
		queries = append(queries, block[1])
	}
	return queries
}

// These are docs/people.md's other queries, in GoogleSQL.
const (
	retention = `
SELECT cohort, DIV(DATE_DIFF(week, cohort, DAY), 7) AS weeks_later, COUNT(*)
FROM (
  SELECT week, MIN(week) OVER (PARTITION BY person_id) AS cohort
  FROM (
    SELECT DISTINCT person_id, DATE_FROM_UNIX_DATE(day - MOD(day + 3, 7)) AS week -- The emulator has no ISOWEEK.
    FROM (SELECT person_id, UNIX_DATE(DATE(timestamp)) AS day FROM hotpath__people.activity WHERE person_id IS NOT NULL)
  )
)
GROUP BY cohort, weeks_later ORDER BY cohort, weeks_later`
	funnel = `
WITH steps AS (
  SELECT person_id, event, timestamp FROM hotpath__people.activity WHERE person_id IS NOT NULL
), viewed AS (
  SELECT person_id, MIN(timestamp) AS since FROM steps WHERE event = 'product_viewed' GROUP BY person_id
), started AS (
  SELECT person_id, MIN(timestamp) AS since FROM steps JOIN viewed USING (person_id)
  WHERE event = 'checkout_started' AND timestamp >= viewed.since GROUP BY person_id
), ordered AS (
  SELECT DISTINCT person_id FROM steps JOIN started USING (person_id) WHERE event = 'order_completed' AND timestamp >= started.since
)
SELECT (SELECT COUNT(*) FROM viewed) AS viewed, (SELECT COUNT(*) FROM started) AS started, (SELECT COUNT(*) FROM ordered) AS ordered`
)

func answersTheMonth(p *project) {
	byNode := map[bool]map[string][]string{false: {}, true: {}}
	month := peopletest.NewMonth(1, 20, func(e peopletest.Event) { byNode[e.Repeat][e.Source] = append(byNode[e.Repeat][e.Source], e.Line) })
	var h *testbed.Hotpath
	for _, repeats := range []bool{false, true} {
		h = p.node(", schemas: {app: phones}")
		p.load(h, byNode[repeats])
	}
	for statement := range strings.SplitSeq(strings.TrimSuffix(h.CLI("sql", "--people", "--sink", "out").Output(p.T), ";\n"), ";\n") {
		// The emulator would take seconds to translate a view again for each that names it.
		p.query(strings.Replace(statement, "CREATE OR REPLACE VIEW", "CREATE TABLE", 1))
	}
	assert.ElementsMatch(p, month.Sessions(), p.query(`SELECT person_id, DIV(UNIX_MILLIS(started_at), 1000), DIV(UNIX_MILLIS(ended_at), 1000), events,
		COALESCE(landing_page, '-'), COALESCE(referrer, '-'), COALESCE(campaign_source, '-'), COALESCE(campaign_medium, '-'), COALESCE(campaign_name, '-')
		FROM hotpath__people.sessions`))
	documented := p.documented("People")
	require.Len(p, documented, 2)
	queries := map[string]string{"A funnel": funnel, "Retention": retention, "Daily users": documented[0], "Revenue by campaign": documented[1]}
	for heading, want := range month.Answers() {
		assert.Equal(p, want, strings.Join(p.query(queries[heading]), "\n"), heading)
	}
}
