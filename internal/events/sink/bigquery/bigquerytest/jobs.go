package bigquerytest

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/bigquery/rest"
)

// A job runs until it is first asked about.
type job struct {
	Reference struct {
		ID       string `json:"jobId"`
		Location string `json:"location"`
	} `json:"jobReference"`
	Configuration struct {
		Load struct {
			Table  rest.TableReference `json:"destinationTable"`
			Schema rest.Schema         `json:"schema"`
			Create string              `json:"createDisposition"`
			Write  string              `json:"writeDisposition"`
		} `json:"load"`
	} `json:"configuration"`
	Status struct {
		State   string      `json:"state"`
		Failure *rest.Error `json:"errorResult,omitzero"`
	} `json:"status"`

	rows  []string
	count int
	// results are a query's.
	results [][]string
}

// Loads counts the load jobs so far, failed or not.
func (s *Server) Loads() (loads int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.Status.State != "" {
			loads++
		}
	}
	return loads
}

var jobID = regexp.MustCompile(`^[\w-]{1,1000}$`)

func (s *Server) upload(r *http.Request) (any, *rest.Error) {
	j, err := readUpload(r, s.currentFaults().ForgetsRows)
	if err != nil || !jobID.MatchString(j.Reference.ID) {
		return nil, invalid("Invalid job: %v", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	name := j.Configuration.Load.Table.Dataset
	switch d := s.datasets[name]; {
	case d == nil || d.Location != j.Reference.Location:
		return nil, notFound("Dataset " + name + " in location " + j.Reference.Location)
	case s.jobs[j.Reference.ID] != nil:
		return nil, duplicate("Job " + j.Reference.ID)
	}
	j.Status.State = "RUNNING"
	s.jobs[j.Reference.ID] = j
	return *j, nil
}

func readUpload(r *http.Request, forgetsRows bool) (*job, error) {
	kind, parameters, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil || kind != "multipart/related" || r.URL.Query().Get("uploadType") != "multipart" {
		return nil, errors.New("not a multipart upload")
	}
	j, parts := new(job), multipart.NewReader(r.Body, parameters["boundary"])
	part, err := parts.NextPart()
	if err == nil {
		err = json.UnmarshalRead(part, j)
	}
	if err == nil {
		part, err = parts.NextPart()
	}
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(part)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, 100<<20)
	for lines.Scan() {
		if j.count++; !forgetsRows {
			j.rows = append(j.rows, lines.Text())
		}
	}
	return j, lines.Err()
}

func (s *Server) getJob(r *http.Request) (any, *rest.Error) {
	j := s.jobs[r.PathValue("job")]
	if j == nil || j.Reference.Location != r.FormValue("location") {
		return nil, notFound("Job " + r.PathValue("job"))
	}
	if j.Status.State == "RUNNING" && !s.faults.HoldsJobs {
		j.Status.Failure = s.run(j)
		j.Status.State, j.rows = "DONE", nil
	}
	return *j, nil
}

func (s *Server) listJobs(*http.Request) (any, *rest.Error) {
	var running []job
	for _, j := range s.jobs {
		if j.Status.State == "RUNNING" {
			running = append(running, *j)
		}
	}
	return object{"jobs": running}, nil
}

func (s *Server) run(j *job) *rest.Error {
	load := &j.Configuration.Load
	if load.Create == "CREATE_IF_NEEDED" {
		_ = s.add(&Table{Table: rest.Table{Reference: load.Table, Schema: load.Schema}}) // It may be there.
	}
	t, refusal := s.find(load.Table.Dataset, load.Table.Table)
	if refusal != nil {
		return refusal
	}
	fields := map[string]rest.Field{}
	for _, f := range t.Schema.Fields {
		fields[strings.ToLower(f.Name)] = f
	}
	for _, row := range j.rows {
		if err := checkRow(fields, row); err != nil {
			return invalid("Error while reading data: %v", err)
		}
		if s.faults.Job == nil {
			continue
		}
		if failure := s.faults.Job(load.Table.Table, row); failure != nil {
			return failure
		}
	}
	if load.Write == "WRITE_TRUNCATE" {
		t.Rows, t.Count = nil, 0
	}
	t.Rows, t.Count, t.Etag = append(t.Rows, j.rows...), t.Count+j.count, s.tick()
	return nil
}

func checkRow(fields map[string]rest.Field, row string) error {
	if !jsontext.Value(row).IsValid() || row[0] != '{' { // which also refuses a key that comes twice
		return fmt.Errorf("not a JSON object: %.200s", row)
	}
	present := map[string]bool{}
	for name, value := range gjson.Parse(row).ForEach {
		f, ok := fields[strings.ToLower(name.Str)]
		if !ok || !holds(&f, value) {
			return fmt.Errorf("no field %s takes %.100s", name.Str, value.Raw)
		}
		present[f.Name] = true
	}
	for _, f := range fields {
		if f.Mode == "REQUIRED" && !present[f.Name] {
			return fmt.Errorf("missing required field %s", f.Name)
		}
	}
	return nil
}

var timeText = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z?)$`)

// holds refuses what BigQuery would round, too.
func holds(f *rest.Field, value gjson.Result) bool {
	switch f.Type {
	case "BOOLEAN":
		return value.IsBool()
	case "FLOAT":
		return value.Type == gjson.Number && !math.IsInf(value.Num, 0)
	case "INTEGER":
		_, err := strconv.ParseInt(value.String(), 10, 64)
		return err == nil && (value.Type == gjson.String || math.Abs(value.Num) < 1<<53)
	case "TIMESTAMP", "DATETIME":
		at, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(value.Str, "Z"))
		return err == nil && at.Year() > 0 && timeText.MatchString(value.Str) && strings.HasSuffix(value.Str, "Z") == (f.Type == "TIMESTAMP")
	case "RECORD":
		return value.IsObject()
	}
	return value.Type == gjson.String
}
