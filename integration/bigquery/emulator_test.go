//go:build integration

package bigquery

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

// An emulator has any project that it is asked about. It is reached through a front that mends three things:
// it gives a load an id of its own, adds a column only to a table's description, and spells times in JSON as DuckDB does.
type emulator struct {
	// address is the front's, and behind the URL of the emulator itself.
	address, behind string
	jobs            sync.Map // by project and id: the job as it ended
}

func startEmulator(t *testing.T) *emulator {
	home := testbed.Path(".tools/bigquery")
	_, err := os.Stat(home + "/.duckdb")
	require.NoError(t, err, "scripts/tools installs the emulator")
	address := testbed.FreeAddress(t)
	args := []string{
		home + "/bin/bqemulator", "start", "--ephemeral", "--log-level", "warning", "--rest-host", "127.0.0.1", "--rest-port", testbed.Port(address),
		"--grpc-host", "127.0.0.1", "--grpc-port", testbed.Port(testbed.FreeAddress(t)),
	}
	testbed.Command{Args: args, Dir: t.TempDir(), Env: []string{"HOME=" + home}}.Serve(t, address)
	e := &emulator{behind: "http://" + address}
	front := httptest.NewServer(e)
	t.Cleanup(front.Close)
	e.address = front.Listener.Addr().String()
	return e
}

var (
	pathParts  = regexp.MustCompile(`/projects/([^/]+)(?:/datasets/([^/]+)/tables/([^/]+))?`)
	loadID     = regexp.MustCompile(`"jobId":"(\w+)"`)
	duckDBTime = regexp.MustCompile(`(\\"\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d[.\d]*)\+00\\"`)
)

func (e *emulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	parts := pathParts.FindStringSubmatch(r.URL.Path)
	if job, ok := e.jobs.Load(parts[1] + path.Base(r.URL.Path)); ok {
		_, _ = fmt.Fprint(w, job)
		return
	}
	if r.Method == http.MethodPatch && err == nil {
		err = e.addColumns(parts[1], parts[2]+"."+parts[3], gjson.GetBytes(body, "schema.fields").Array())
	}
	var reply testbed.Response
	if err == nil {
		reply, err = testbed.Try(r.Method, e.behind+r.URL.RequestURI(), string(body), "Content-Type", r.Header.Get("Content-Type"))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	if strings.HasPrefix(r.URL.Path, "/upload/") && reply.Status == http.StatusOK {
		e.jobs.Store(parts[1]+string(loadID.FindSubmatch(body)[1]), reply.Body)
	}
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, duckDBTime.ReplaceAllString(reply.Body, `${1}T${2}Z\"`))
}

// addColumns takes a table's whole new schema.
func (e *emulator) addColumns(project, table string, fields []gjson.Result) error {
	if len(fields) == 0 {
		return nil
	}
	described, err := testbed.Try(http.MethodGet, e.behind+"/bigquery/v2/projects/"+project+"/datasets/"+strings.Replace(table, ".", "/tables/", 1), "")
	for _, f := range fields[gjson.Get(described.Body, "schema.fields.#").Int():] {
		if typ := strings.Replace(f.Get("type").Str, "FLOAT", "FLOAT64", 1); err == nil {
			_, err = query(e.behind, project, fmt.Sprintf("ALTER TABLE `%s` ADD COLUMN `%s` %s", table, f.Get("name").Str, typ))
		}
	}
	return err
}

// query returns a statement's rows, with tabs between the values and nothing for NULL.
func query(server, project, sql string) (rows []string, err error) {
	body, _ := json.Marshal(map[string]any{"query": sql, "useLegacySql": false, "maxResults": 1_000_000})
	reply, err := testbed.Try(http.MethodPost, server+"/bigquery/v2/projects/"+project+"/queries", string(body), "Content-Type", "application/json")
	if err != nil {
		return nil, err
	}
	if reply.Status != http.StatusOK || gjson.Get(reply.Body, "errors").Exists() {
		return nil, fmt.Errorf("%.1000s\ngave %.1000s", sql, reply.Body)
	}
	for _, row := range gjson.Get(reply.Body, "rows").Array() {
		var values []string
		for _, cell := range row.Get("f").Array() {
			values = append(values, cell.Get("v").String())
		}
		rows = append(rows, strings.Join(values, "\t"))
	}
	return rows, nil
}
