package bigquerytest

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/bigquery/rest"
)

const maxRequestSize = 10 << 20

var queriedTable = regexp.MustCompile("FROM `" + Project + `\.(\w+)\.([^.]+?)` + "`")

// query never has the results at once.
func (s *Server) query(r *http.Request) (any, *rest.Error) {
	body, err := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	switch {
	case err != nil || len(body) > maxRequestSize || request.Get("useLegacySql").Raw != "false":
		return nil, invalid("not a request for GoogleSQL of up to 10 MB")
	case request.Get("dryRun").Bool():
		return object{"jobComplete": true}, nil
	}
	sql, j := request.Get("query").Str, new(job)
	names := queriedTable.FindStringSubmatch(sql)
	if names == nil {
		return nil, invalid("the stand-in does not know the query %s", sql)
	}
	t, refusal := s.find(names[1], names[2])
	if j.Reference.Location = request.Get("location").Str; refusal != nil || s.datasets[names[1]].Location != j.Reference.Location {
		return nil, notFound("Table " + names[2] + " in location " + j.Reference.Location)
	}
	ids := map[string]bool{}
	for _, id := range request.Get(`queryParameters.#(name=="ids").parameterValue.arrayValues.#.value`).Array() {
		ids[id.Str] = true
	}
	if j.results, refusal = t.answer(sql, ids); refusal != nil {
		return nil, refusal
	}
	j.Reference.ID = "query_" + s.tick()
	s.jobs[j.Reference.ID] = j
	return object{"jobComplete": false, "jobReference": j.Reference}, nil
}

func (t *Table) answer(sql string, ids map[string]bool) (results [][]string, _ *rest.Error) {
	latest, version := t.Latest(), int64(0)
	switch {
	case strings.HasPrefix(sql, "SELECT COALESCE(UNIX_MILLIS(MAX(loaded_at))"):
		for _, row := range latest {
			version = max(version, loadedAt(row).UnixMilli())
		}
		return [][]string{{strconv.FormatInt(version, 10)}}, nil
	case strings.HasPrefix(sql, "SELECT DISTINCT id "):
		for id := range latest {
			latest[id] = id
		}
	case !strings.HasPrefix(sql, "SELECT TO_JSON_STRING(") || !strings.Contains(sql, "QUALIFY"):
		return nil, invalid("the stand-in does not know the query %s", sql)
	}
	for id, result := range latest {
		if ids[id] {
			results = append(results, []string{result})
		}
	}
	return results, nil
}

// Latest has what the table's view would, by id.
func (t *Table) Latest() map[string]string {
	latest := map[string]string{}
	for _, row := range t.Rows {
		if id := gjson.Get(row, "id").Str; latest[id] == "" || loadedAt(row).After(loadedAt(latest[id])) {
			latest[id] = row
		}
	}
	return latest
}

func loadedAt(row string) time.Time { return gjson.Get(row, "loaded_at").Time() }

func (s *Server) getResults(r *http.Request) (any, *rest.Error) {
	j := s.jobs[r.PathValue("job")]
	if j == nil || j.Reference.Location != r.FormValue("location") {
		return nil, notFound("Job " + r.PathValue("job"))
	}
	page, next := pageOf(r, j.results, 100)
	return object{"jobComplete": true, "jobReference": j.Reference, "rows": asRows(page), "pageToken": next}, nil
}
