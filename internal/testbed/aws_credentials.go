package testbed

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// UseRotatingAWSCredentials follows [UseAWSEnv]. It has this process get its credentials as a
// container does, from a server on loopback. Each fetch gives new ones that claim to last a day:
// key-1 with token-1, then key-2 with token-2.
func UseRotatingAWSCredentials(t *testing.T) {
	var fetches atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"AccessKeyId":"key-%d","SecretAccessKey":"secret","Token":"token-%[1]d","Expiration":%q}`,
			fetches.Add(1), time.Now().Add(24*time.Hour).UTC().Format(time.RFC3339))
	}))
	t.Cleanup(server.Close)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL)
}
