// Package bigquerytest is a stand-in for BigQuery that is strict where its emulator is not: about logins, job ids,
// locations, schemas and values. It runs no SQL, and knows only the queries that loading needs.
package bigquerytest

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/go-json-experiment/json"

	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/testbed"
)

// Project is the only one.
const Project = "shop"

// A Server answers over TLS.
type Server struct {
	*httptest.Server
	login *login

	mu       sync.Mutex
	datasets map[string]*dataset
	jobs     map[string]*job
	// clock numbers the versions of tables.
	clock  int
	faults Faults
}

// Faults are what a test can make go wrong. Each function may be nil.
type Faults struct {
	// Request comes before a request is served, and may refuse it.
	Request func(r *http.Request) *rest.Error
	// LosesAnswer has a request served, and its connection cut.
	LosesAnswer func(r *http.Request) bool
	// Job may make a load fail. It is given each row.
	Job func(table, row string) *rest.Error
	// Name refuses that of a table or a column.
	Name string
	// HoldsJobs keeps every job running.
	HoldsJobs bool
	// ForgetsRows keeps only their number, for a large load.
	ForgetsRows bool
}

// Start returns a server that ends with the test.
func Start(t testbed.T) *Server {
	t.Helper()
	s := &Server{datasets: map[string]*dataset{}, jobs: map[string]*job{}, login: startLogin(t)}
	mux := http.NewServeMux()
	const tables = "/datasets/{dataset}/tables"
	for _, route := range []struct {
		method, path string
		serve        func(*http.Request) (any, *rest.Error)
	}{
		{"POST", "/datasets", s.createDataset}, {"GET", "/datasets", s.listDatasets},
		{"GET", "/datasets/{dataset}", s.getDataset}, {"PATCH", "/datasets/{dataset}", s.patchDataset},
		{"POST", tables, s.createTable}, {"GET", tables, s.listTables},
		{"GET", tables + "/{table}", s.getTable}, {"PATCH", tables + "/{table}", s.patchTable}, {"POST", tables + "/{table}", s.testPermissions},
		{"GET", tables + "/{table}/data", s.listRows},
		{"GET", "/jobs", s.listJobs}, {"GET", "/jobs/{job}", s.getJob},
		{"POST", "/queries", s.query}, {"GET", "/queries/{job}", s.getResults},
	} {
		mux.Handle(route.method+" /bigquery/v2/projects/"+Project+route.path, s.handle(func(r *http.Request) (any, *rest.Error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			return route.serve(r)
		}))
	}
	mux.Handle("POST /upload/bigquery/v2/projects/"+Project+"/jobs", s.handle(s.upload))
	s.Server = httptest.NewUnstartedServer(mux)
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // A client that is cancelled ends its handshakes.
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

// Break replaces the faults.
func (s *Server) Break(faults Faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}

func (s *Server) currentFaults() Faults {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.faults
}

func (s *Server) handle(serve func(*http.Request) (any, *rest.Error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		faults := s.currentFaults()
		var reply any
		refusal := s.login.check(r)
		if refusal == nil && faults.Request != nil {
			refusal = faults.Request(r)
		}
		if refusal == nil {
			reply, refusal = serve(r)
		}
		if faults.LosesAnswer != nil && faults.LosesAnswer(r) {
			panic(http.ErrAbortHandler)
		}
		if refusal != nil {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(refusal.Status)
			reply = object{"error": object{"code": refusal.Status, "message": refusal.Message, "errors": []*rest.Error{refusal}}}
		}
		_ = json.MarshalWrite(w, reply)
	}
}

type object = map[string]any

func invalid(format string, args ...any) *rest.Error {
	return &rest.Error{Status: http.StatusBadRequest, Reason: rest.Invalid, Message: fmt.Sprintf(format, args...)}
}

func notFound(what string) *rest.Error {
	return &rest.Error{Status: http.StatusNotFound, Reason: "notFound", Message: "Not found: " + what}
}

func duplicate(what string) *rest.Error {
	return &rest.Error{Status: http.StatusConflict, Reason: "duplicate", Message: "Already Exists: " + what}
}
