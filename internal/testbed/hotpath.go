package testbed

import (
	"crypto/tls"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

var builds sync.Map // by package: func() ([]byte, error)

// Build compiles a command in the repository, such as "cmd/hotpath", and returns its path.
func Build(t T, pkg string) string {
	t.Helper()
	path := Path(".tools/build/" + filepath.Base(pkg))
	build, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() ([]byte, error) {
		noteSources()
		cmd := exec.Command("go", "build", "-ldflags=-w", "-o", path, "./"+pkg)
		cmd.Dir = Path(".")
		return cmd.CombinedOutput()
	}))
	if output, err := build.(func() ([]byte, error))(); err != nil {
		t.Fatalf("cannot build %s: %v\n%s", pkg, err, output)
	}
	return path
}

// noteSources lists the source folders, which makes go test drop a cached result when one changes.
// It cannot see that a test depends on a binary that the test builds.
func noteSources() {
	_, _ = os.Stat(Path("hotpath.go"))
	for _, dir := range []string{"cmd", "examples", "internal", "pool"} {
		_ = filepath.WalkDir(Path(dir), func(_ string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.Name() == "node_modules" {
				return fs.SkipDir
			}
			return nil
		})
	}
}

// A Hotpath is `hotpath serve` with a folder and ports of its own, which it keeps across restarts.
type Hotpath struct {
	*Process
	// Command is what Start runs. Its Dir holds hotpath.yaml and the data folder.
	Command Command
	Address string
	// URL starts with https if the settings have a tls group.
	URL, AdminURL string

	t T
	// successor is set by Upgrade.
	successor *os.Process
}

// NewHotpath prepares a server with the given YAML, which leaves out listen and admin_listen.
func NewHotpath(t T, settings string) *Hotpath {
	t.Helper()
	return NewHotpathOf(t, Build(t, "cmd/hotpath"), settings)
}

// NewHotpathOf is NewHotpath for a binary that is built already.
func NewHotpathOf(t T, binary, settings string) *Hotpath {
	t.Helper()
	h := &Hotpath{t: t, Address: FreeAddress(t), AdminURL: "http://" + FreeAddress(t)}
	h.Command = Command{Args: []string{binary, "serve"}, Dir: t.TempDir()}
	h.Configure(settings)
	return h
}

// StartHotpath is NewHotpath and Start.
func StartHotpath(t T, settings string) *Hotpath {
	t.Helper()
	return NewHotpath(t, settings).Start()
}

// Configure rewrites hotpath.yaml.
func (h *Hotpath) Configure(settings string) {
	h.t.Helper()
	h.URL = "http://" + h.Address
	if strings.Contains("\n"+settings, "\ntls:") {
		h.URL = "https://" + h.Address
	}
	WriteFile(h.t, h.Command.Dir, "hotpath.yaml", fmt.Sprintf("listen: %s\nadmin_listen: %s\n%s\n", h.Address, strings.TrimPrefix(h.AdminURL, "http://"), settings))
}

// Start starts the server, for the first time or again, and waits until it is ready.
func (h *Hotpath) Start() *Hotpath {
	h.t.Helper()
	h.Process, h.successor = h.Command.Start(h.t), nil
	h.WaitFor("hotpath to start", func() bool { return strings.Contains(h.Output(), "\nadmin: ") })
	return h
}

// CLI is another hotpath command, run with the server's settings.
func (h *Hotpath) CLI(args ...string) Command {
	return Command{Args: append(h.Command.Args[:1:1], args...), Dir: h.Command.Dir, Env: h.Command.Env}
}

// Metric adds up the series that start with prefix, such as `hotpath_http_requests_total{code="200"`.
func (h *Hotpath) Metric(prefix string) (sum float64) {
	h.t.Helper()
	for line := range strings.Lines(Do(h.t, http.MethodGet, h.AdminURL+"/metrics", "").Body) {
		if rest, ok := strings.CutPrefix(line, prefix); ok && (strings.Contains(prefix, "{") || rest[0] == '{' || rest[0] == ' ') {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum += value
		}
	}
	return sum
}

// A Response is a whole HTTP reply.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// client trusts any certificate, as it talks only to servers that the test started.
var client = &http.Client{Timeout: Patience, Transport: &http.Transport{
	DisableKeepAlives: true, DisableCompression: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
}}

// Do sends one request on a new connection. headers alternates names and values.
func Do(t T, method, url, body string, headers ...string) Response {
	t.Helper()
	response, err := Try(method, url, body, headers...)
	Must(t, err)
	return response
}

// Try is Do for a request that may get no answer.
func Try(method, url, body string, headers ...string) (Response, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(text)}, err
}
