package fleet

import (
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/route"
)

const (
	allPrefix   = "/api/fleet/all/"
	nodesPrefix = "/api/fleet/nodes/"
	// maxBody is that of the largest request, a list of erased ids. It is not held, and each node has its own limits.
	maxBody = 2 << 30
)

// Register adds the admin API, by which a browser or a command reaches every node through this one.
func Register(admin *http.ServeMux, current func() *Fleet) {
	admin.HandleFunc("GET /api/fleet/all/{path...}", func(w http.ResponseWriter, r *http.Request) { current().serveAll(w, r) })
	one := func(w http.ResponseWriter, r *http.Request) { current().serveOne(w, r) }
	admin.HandleFunc("GET /api/fleet/nodes/{name}/{path...}", one)
	for _, method := range []string{http.MethodPost, http.MethodDelete} {
		admin.HandleFunc(method+" /api/fleet/nodes/{name}/{path...}", one)
	}
}

// onward returns the path and query to ask a node for, which follow so many segments of the request's.
// It is never that of a route which asks further nodes.
func onward(r *http.Request, segments int) (string, *route.Error) {
	wanted := "/api/" + r.PathValue("path")
	if wanted != path.Clean(wanted) || strings.HasPrefix(wanted, "/api/fleet") {
		return "", route.Errorf(http.StatusNotFound, "not_found", "%.200q is not a route that a node passes on", wanted)
	}
	escaped := strings.SplitN(r.URL.EscapedPath(), "/", segments+2)[segments+1]
	return "/api/" + escaped + "?" + r.URL.RawQuery, nil
}

func (f *Fleet) serveAll(w http.ResponseWriter, r *http.Request) {
	wanted, refusal := onward(r, len([]string{"api", "fleet", "all"}))
	if refusal != nil {
		refusal.Send(w)
		return
	}
	answers := Gather[jsontext.Value](r.Context(), f, wanted)
	w.Header().Set("Content-Type", "application/json")
	// These keep a stored event's bytes. A client that has gone needs no telling.
	_ = json.MarshalWrite(w, map[string]any{"nodes": answers}, jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func (f *Fleet) serveOne(w http.ResponseWriter, r *http.Request) {
	route.SetBodyLimit(w, r, maxBody)
	response, failure := f.passOn(r)
	if failure != nil {
		failure.Send(w)
		return
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		route.ReadError(response).Send(w)
		return
	}
	// Nothing that a peer sends may be taken for a page of this node's.
	w.Header().Set("Content-Type", "application/json")
	out := flusher{w}
	_, _ = out.Write(nil) // A stream may have nothing to say for long.
	if _, err := io.Copy(out, response.Body); err != nil {
		panic(http.ErrAbortHandler) // A reply that was cut must not look whole.
	}
}

func (f *Fleet) passOn(r *http.Request) (*http.Response, *route.Error) {
	wanted, refusal := onward(r, len([]string{"api", "fleet", "nodes", "NAME"}))
	if refusal != nil {
		return nil, refusal
	}
	nodes := f.list(r.Context())
	slices.Reverse(nodes) // This node's own client comes first, as in Gather.
	i := slices.IndexFunc(nodes, func(n Node) bool { return n.Name == r.PathValue("name") })
	if i < 0 {
		return nil, route.Errorf(http.StatusNotFound, "unknown_node", "peers does not lead to %.100q now", r.PathValue("name"))
	}
	if nodes[i].Error != nil {
		return nil, nodes[i].Error
	}
	var body io.Reader
	if r.ContentLength != 0 {
		body = r.Body
	}
	return nodes[i].send(r.Context(), r.Method, wanted, body)
}

type flusher struct{ to http.ResponseWriter }

func (f flusher) Write(p []byte) (int, error) {
	n, err := f.to.Write(p)
	return n, errors.Join(err, http.NewResponseController(f.to).Flush())
}
