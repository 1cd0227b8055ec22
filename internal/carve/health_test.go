package carve

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/health/healthtest"
)

func TestACandidateThatFailsIsFoundThoughTheMonolithCoversForIt(t *testing.T) {
	r := start(t, says("monolith"), fails, oneRoute("match: /, to: /, percent: 100, breaker: {window: 10, error_percent: 30, cooldown: 1h}"))
	assert.Empty(t, healthtest.Findings(r.Assess))
	assert.Equal(t, "monolith", r.get("/").Body)
	assert.Equal(t, []string{"warning CarveFailing r"}, healthtest.Findings(r.Assess))
	r.get("/")
	r.get("/")
	assert.Equal(t, []string{"failing CarveTripped r"}, healthtest.Findings(r.Assess))
}
