//go:build integration

package http2_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/testbed"
)

func TestH2specFindsNoFault(t *testing.T) {
	h := testbed.StartHotpath(t, testbed.WriteCert(t, t.TempDir()).Settings())
	// The path reads a POST to its end before it answers, so no reply overtakes a faulty frame.
	args := []string{testbed.Tool(t, "h2spec"), "--tls", "--insecure", "--strict", "--timeout", "30", "--host", "127.0.0.1", "--port", testbed.Port(h.Address), "--path", "/v1/m"}

	_, output := testbed.Command{Args: args}.Run(t)

	assert.Contains(t, output, "146 tests, 146 passed, 0 skipped, 0 failed")
}
