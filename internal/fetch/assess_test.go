package fetch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/health/healthtest"
	"hotpath/internal/platform/objstore"
)

func TestAStoreIsJudgedByItsReads(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		service := r.service(time.Second)
		assert.Equal(t, []string{"note StoreUntried test"}, healthtest.Findings(service.Assess))
		r.fetch(keys("a", 30)...)
		assert.Empty(t, healthtest.Findings(service.Assess))

		r.always(answer{err: objstore.ErrForbidden})
		r.fetch("b")
		assert.Equal(t, []string{"note FetchErrors test"}, healthtest.Findings(service.Assess))
		r.fetch("c")
		assert.Equal(t, []string{"warning FetchErrors test"}, healthtest.Findings(service.Assess))
		r.fetch(keys("d", downAfter)...)
		assert.Equal(t, []string{"failing FetchErrors test"}, healthtest.Findings(service.Assess))
	})
}

func TestAStoreThatAsksForFewerRequestsIsAWarning(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.behave(func(_ string, attempt int) answer {
			if attempt == 1 {
				return answer{err: objstore.ErrSlowDown}
			}
			return answer{wait: usual}
		})
		r.fetch("a")
		assert.Contains(t, healthtest.Findings(r.service(time.Second).Assess), "warning FetchOverloaded test")
	})
}

func TestACallersInvalidKeysAreNotHeldAgainstTheStore(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.fetch("a")
		r.always(answer{err: objstore.ErrInvalidKey})
		r.fetch(keys("../", 50)...)
		assert.Equal(t, StatusError, r.fetch(keys("refused//", 50)...).statuses()[0])
		assert.Empty(t, healthtest.Findings(r.service(time.Second).Assess))
		assert.Equal(t, KeyCounts{Total: 101, OK: 1, Invalid: 100}, r.State().Keys)
	})
}
