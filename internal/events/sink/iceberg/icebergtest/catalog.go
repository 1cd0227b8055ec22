// Package icebergtest is a REST catalog in the test's own process, which keeps its tables in a folder.
package icebergtest

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/iceberg/catalog"
)

// Prefix is in every path but that of the settings, escaped as S3 Tables has it.
const Prefix = "arn%3Aaws%3Abucket%2Flake"

// A Catalog has at most one table. It is as strict as the protocol lets it be.
type Catalog struct {
	*httptest.Server
	// Dir is the table's location, unless it is made with another.
	Dir string

	mu         sync.Mutex
	namespaces map[string]bool
	table      *catalog.Table
	intercept  Interceptor
}

// An Interceptor stands between a client and the catalog, which is next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Start serves until the test ends.
func Start(t *testing.T) *Catalog {
	c := &Catalog{Dir: t.TempDir(), namespaces: map[string]bool{}}
	require.NoError(t, os.Mkdir(filepath.Join(c.Dir, "metadata"), 0o700))
	mux := http.NewServeMux()
	const namespaces = " /v1/" + Prefix + "/namespaces"
	for pattern, handle := range map[string]func(*http.Request, []byte) (int, any){
		"GET /v1/config": func(*http.Request, []byte) (int, any) {
			return http.StatusOK, map[string]any{"overrides": map[string]string{"prefix": Prefix}}
		},
		"POST" + namespaces:                                 c.createNamespace,
		"GET" + namespaces + "/{namespace}":                 c.loadNamespace,
		"POST" + namespaces + "/{namespace}/tables":         c.create,
		"GET" + namespaces + "/{namespace}/tables/{table}":  c.load,
		"POST" + namespaces + "/{namespace}/tables/{table}": c.commit,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			c.mu.Lock()
			defer c.mu.Unlock()
			status, answer := handle(r, body)
			if message, isError := answer.(string); isError {
				answer = map[string]any{"error": map[string]any{"message": message, "code": status}}
			}
			w.WriteHeader(status)
			_ = json.MarshalWrite(w, answer)
		})
	}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		intercept := c.intercept
		c.mu.Unlock()
		if intercept == nil {
			mux.ServeHTTP(w, r)
		} else {
			intercept(w, r, mux)
		}
	}))
	t.Cleanup(c.Close)
	return c
}

// Intercept replaces the interceptor, or with nil removes it.
func (c *Catalog) Intercept(i Interceptor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.intercept = i
}

// Edit shows the table to a function, which may change it as another engine would.
func (c *Catalog) Edit(edit func(*catalog.Table)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.table = cmp.Or(c.table, new(catalog.Table))
	edit(c.table)
}

func (c *Catalog) createNamespace(_ *http.Request, body []byte) (int, any) {
	var request struct {
		Levels []string `json:"namespace"`
	}
	if json.Unmarshal(body, &request) != nil || len(request.Levels) != 1 {
		return http.StatusBadRequest, "a namespace has one level"
	}
	c.namespaces[request.Levels[0]] = true
	return http.StatusOK, request
}

func (c *Catalog) loadNamespace(r *http.Request, _ []byte) (int, any) {
	if !c.namespaces[r.PathValue("namespace")] {
		return http.StatusNotFound, "no such namespace"
	}
	return http.StatusOK, struct{}{}
}

// create gives the columns other ids than it is asked to, as a catalog may.
func (c *Catalog) create(r *http.Request, body []byte) (int, any) {
	var d catalog.Definition
	switch {
	case json.Unmarshal(body, &d) != nil:
		return http.StatusBadRequest, "not a table"
	case !c.namespaces[r.PathValue("namespace")]:
		return http.StatusNotFound, "no such namespace"
	case c.table != nil:
		return http.StatusConflict, "the table exists"
	}
	const shift = 100
	for i := range d.Schema.Fields {
		d.Schema.Fields[i].ID += shift
	}
	d.Spec.Fields[0].SourceID += shift
	location := cmp.Or(d.Location, "file:"+c.Dir)
	c.table = &catalog.Table{MetadataLocation: location + "/metadata/current.json", Metadata: catalog.Metadata{
		FormatVersion: 2, UUID: uuid.NewString(), Location: location, Schemas: []catalog.Schema{d.Schema}, Specs: []catalog.Spec{d.Spec},
		Properties: d.Properties, Refs: map[string]catalog.Ref{},
	}}
	return http.StatusOK, c.table
}

func (c *Catalog) load(r *http.Request, _ []byte) (int, any) {
	if c.table == nil {
		return http.StatusNotFound, "no such table"
	}
	shown := *c.table
	if r.URL.Query().Get("snapshots") == "refs" {
		shown.Metadata.Snapshots = nil
		for _, ref := range shown.Metadata.Refs {
			shown.Metadata.Snapshots = append(shown.Metadata.Snapshots, *c.table.Metadata.Snapshot(ref.SnapshotID))
		}
	}
	return http.StatusOK, shown
}

type commitRequest struct {
	Requirements []struct {
		Type       string `json:"type"`
		UUID       string `json:"uuid"`
		Ref        string `json:"ref"`
		SnapshotID int64  `json:"snapshot-id"`
	} `json:"requirements"`
	Updates []struct {
		Action   string           `json:"action"`
		Snapshot catalog.Snapshot `json:"snapshot"`
		RefName  string           `json:"ref-name"`
		catalog.Ref
		SnapshotIDs []int64           `json:"snapshot-ids"`
		Updates     map[string]string `json:"updates"`
		Removals    []string          `json:"removals"`
	} `json:"updates"`
}

func (c *Catalog) commit(_ *http.Request, body []byte) (int, any) {
	var request commitRequest
	if c.table == nil || json.Unmarshal(body, &request) != nil {
		return http.StatusBadRequest, "not a commit"
	}
	m := &c.table.Metadata
	for _, r := range request.Requirements {
		if r.Type == "assert-table-uuid" && r.UUID != m.UUID || r.Type == "assert-ref-snapshot-id" && m.Refs[r.Ref].SnapshotID != r.SnapshotID {
			return http.StatusConflict, "a requirement failed"
		}
	}
	for _, u := range request.Updates {
		switch u.Action {
		case "add-snapshot":
			if u.Snapshot.SequenceNumber <= m.LastSequenceNumber || m.Snapshot(u.Snapshot.ID) != nil {
				return http.StatusBadRequest, "the snapshot is not new"
			}
			m.Snapshots, m.LastSequenceNumber = append(m.Snapshots, u.Snapshot), u.Snapshot.SequenceNumber
		case "set-snapshot-ref":
			m.Refs[u.RefName] = u.Ref
		case "remove-snapshots":
			m.Snapshots = slices.DeleteFunc(m.Snapshots, func(s catalog.Snapshot) bool { return slices.Contains(u.SnapshotIDs, s.ID) })
			maps.DeleteFunc(m.Refs, func(_ string, ref catalog.Ref) bool { return m.Snapshot(ref.SnapshotID) == nil })
		case "set-properties":
			maps.Copy(m.Properties, u.Updates)
		case "remove-properties":
			maps.DeleteFunc(m.Properties, func(key, _ string) bool { return slices.Contains(u.Removals, key) })
		default:
			return http.StatusBadRequest, fmt.Sprintf("no update is called %q", u.Action)
		}
	}
	m.LastUpdatedMillis = time.Now().UnixMilli()
	return http.StatusOK, struct{}{}
}
