package fetch

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/objstore"
)

func TestAStoreIsDownUntilAReadShowsOtherwise(t *testing.T) {
	for name, fault := range map[string]answer{
		"failing": {err: errors.New("refused")}, "hung": {wait: never}, "denied": {err: objstore.ErrForbidden}, "no such bucket": {err: objstore.ErrInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, nil, func(t *testing.T, r *rig) {
				service := r.service(time.Second)
				require.Equal(t, HealthUnknown, r.State().Health)
				require.NoError(t, service.Ready())

				r.always(fault)
				r.fetch(keys("a", downAfter)...)
				require.ErrorContains(t, service.Ready(), `store "test" is down`)
				assert.NotEmpty(t, r.State().LastError)
				time.Sleep(time.Hour)
				require.Error(t, service.Ready(), "a pause is no evidence")

				r.always(answer{})
				time.Sleep(5 * time.Second)
				require.Equal(t, HealthUp, r.State().Health, "a probe must find it mended")
				probes := r.seen().probes
				time.Sleep(time.Hour)
				assert.Equal(t, probes, r.seen().probes, "a store that is up is left alone")

				r.always(fault)
				r.fetch(keys("b", downAfter)...)
				require.Error(t, service.Ready())
				r.always(answer{})
				r.fetch("c")
				require.NoError(t, service.Ready(), "one answer clears it")
			})
		})
	}
}

func TestAStoreThatRefusesEveryRealObjectIsNotUpForLackingAnother(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.behave(func(key string, _ int) answer {
			if strings.HasPrefix(key, "a") {
				return answer{err: objstore.ErrForbidden}
			}
			return answer{err: objstore.ErrMissing}
		})
		r.fetch(keys("a", 300)...)
		time.Sleep(time.Hour)
		assert.Equal(t, HealthDown, r.State().Health)
	})
}

func TestACallersBadKeysDoNotKeepAStoreDown(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.fetch(keys("../", 20)...)
		require.Equal(t, HealthUnknown, r.State().Health)

		r.behave(func(key string, _ int) answer {
			if key == "public" {
				return answer{}
			}
			return answer{err: objstore.ErrForbidden}
		})
		r.fetch("public")
		r.fetch(keys("private", 20)...)
		time.Sleep(time.Second)
		assert.Equal(t, HealthUp, r.State().Health)
	})
}
