package app

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
)

func TestABadPortIsBlamedOnItsVariableUnlessListenIsSet(t *testing.T) {
	check := func(settings string) error {
		doc := config.New("hotpath.yaml", t.TempDir(), os.LookupEnv)
		require.NoError(t, doc.Decode([]byte(settings), new(Config)))
		checkAssignedPort(doc.Root().Key("listen"))
		return doc.Err()
	}
	t.Setenv("OPENSHIFT_GO_PORT", "")
	t.Setenv("PORT", "eighty")
	assert.ErrorContains(t, check(""), `PORT: listen: "eighty" must be a port`)
	t.Setenv("OPENSHIFT_GO_PORT", "70000")
	assert.ErrorContains(t, check(""), `OPENSHIFT_GO_PORT: listen: "70000" must be a port`)
	assert.NoError(t, check("listen: 127.0.0.1:8080"))
}
