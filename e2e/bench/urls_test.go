package bench_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func runBench(t *testing.T, args ...string) (status int, output string) {
	return testbed.Command{Args: append([]string{testbed.Build(t, "cmd/hotpath"), "bench"}, args...), Dir: t.TempDir()}.Run(t)
}

func TestANumberAfterDashCIsNotSilentlyIgnored(t *testing.T) {
	status, output := runBench(t, "-c", "10", "http://127.0.0.1:1")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "write --connections 10")
}

func TestAFileOfURLsIsAskedForInTurnAndA304CanBeExpected(t *testing.T) {
	var mu sync.Mutex
	asked := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked[r.RequestURI]++
		w.WriteHeader(http.StatusNotModified)
	}))
	defer server.Close()
	bounded := []string{"--connections", "2", "-n", "30", "--timeout", "1m", "--max-failed", "0", "--urls"}

	urls := testbed.WriteFile(t, t.TempDir(), "urls", "\ufeff# races\r\n"+server.URL+"/a\r\n\r\n  /b%2Fc?n=1 \r\n/d")
	status, output := runBench(t, append(bounded, urls, "--expect", "200,304")...)
	require.Zero(t, status, output)
	mu.Lock()
	assert.Equal(t, map[string]int{"/a": 10, "/b%2Fc?n=1": 10, "/d": 10}, asked)
	mu.Unlock()

	status, output = runBench(t, append(bounded, urls)...)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "HTTP 304 (30)")

	for text, want := range map[string]string{
		"/a\nb?token=hush": "line 2 must be", "": "has 0 URLs", "/a": "name at least one URL", "http://127.0.0.1:1/a\nhttp://127.0.0.1:2/a": "names 2 servers",
	} {
		_, output := runBench(t, "--urls", testbed.WriteFile(t, t.TempDir(), "urls", text))
		assert.Contains(t, output, want)
		assert.NotContains(t, output, "hush")
	}
}
