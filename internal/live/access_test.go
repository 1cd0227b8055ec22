package live_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live"
	"hotpath/internal/live/livetest"
	"hotpath/internal/platform/config"
)

const secret = "0123456789abcdef0123456789abcdef"

func secrets(all ...config.Secret) config.Secrets { return all }

func private(c *live.Config) { c.Documents[0].Secret = secrets(secret) }

func TestAPrivateDocumentNeedsATokenThatListsItsNameOrPattern(t *testing.T) {
	runRaces(t, private, func(t *testing.T, f *fixture) {
		sign := func(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
			token, err := jwt.NewWithClaims(method, claims).SignedString(key)
			require.NoError(t, err)
			return token
		}
		good := jwt.MapClaims{"exp": time.Now().Add(time.Hour).Unix(), "documents": []string{"race-1"}}
		refuseAll := func() {
			for token, status := range map[string]int{
				"": 401, "nonsense": 401,
				livetest.Token("other", time.Hour, "race-1"):                                                 401,
				livetest.Token(secret, -time.Second, "race-1"):                                               401,
				sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, good):                          401,
				sign(jwt.SigningMethodHS512, []byte(secret), good):                                           401,
				sign(jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"documents": []string{"race-1"}}): 401,
				livetest.Token(secret, time.Hour):                                                            403,
				livetest.Token(secret, time.Hour, "race-11", "race-", "*"):                                   403,
			} {
				for _, target := range []string{"/v1/live/race-1?", "/v1/live/race-1/events?", "/v1/live-events?name=race-1&"} {
					r := f.do(http.MethodGet, target+"token="+token, "If-None-Match", "*")
					assert.Equal(t, status, r.Status, target+token)
					assert.Equal(t, "no-store", r.header.Get("Cache-Control"))
					assert.Nil(t, r.Stream)
				}
			}
		}
		assert.Zero(t, f.readsDuring(refuseAll))

		for _, listed := range []string{"race-1", "race-{id}"} {
			token := livetest.Token(secret, time.Hour, listed)
			for _, r := range []reply{f.poll("race-1?token=" + token), f.poll("race-1", "Authorization", "bearer "+token)} {
				assert.Equal(t, `[1]`, string(r.Body))
				assert.Equal(t, "private, no-cache", r.header.Get("Cache-Control"))
			}
		}
		refuseAll() // Now that it is loaded.
		assert.Zero(t, f.Status().Viewers)
	})
}

func TestAStreamCarriesOnlyWhatItsTokensList(t *testing.T) {
	runRaces(t, private, func(t *testing.T, f *fixture) {
		f.store("race-3", `[3]`)
		tokens := livetest.Token(secret, time.Hour, "race-1") + ", " + livetest.Token(secret, time.Hour, "race-3")
		v := f.watchMany("name=race-1&name=race-2&name=race-3", "Authorization", "Bearer "+tokens)
		assert.Contains(t, v.greeting, `{"name":"race-2","error":{"code":"forbidden"`)
		assert.Equal(t, []string{`snapshot {"name":"race-1","document":[1]}`, `snapshot {"name":"race-3","document":[3]}`}, v.take()[:2])
	})
}

func TestAStreamEndsWhenItsTokenDoes(t *testing.T) {
	run(t, `[1]`, private, func(t *testing.T, f *fixture) {
		query := "?token=" + livetest.Token(secret, 10*time.Second, "doc")
		v, stalled := f.watch(query), f.watch(query)
		stalled.Next()
		pass(9 * time.Second)
		assert.Equal(t, []string{`snapshot [1]`}, v.take())

		f.put(`[2]`)
		assert.Equal(t, []string{`reconnect {"reason":"expired"}`}, v.take())
		f.put(`[3]`)
		assert.Empty(t, v.take())
		assert.EqualValues(t, 1, v.cuts.Load())
		assert.EqualValues(t, 1, stalled.cuts.Load())
	})
}

func TestANameThatFitsAPrivatePatternNeedsItsTokenWhateverComesFirst(t *testing.T) {
	for _, wider := range []config.Secrets{nil, secrets(secret), secrets("other")} {
		runRaces(t, func(c *live.Config) {
			paid := c.Documents[0]
			paid.Name, paid.URL, paid.Secret = "race-{id}-paid", "race-{id}-paid", secrets(secret)
			c.Documents[0].Secret = wider
			c.Documents = append(c.Documents, paid)
		}, func(t *testing.T, f *fixture) {
			f.store("race-1-paid", `"paid"`)
			for _, token := range []string{"", livetest.Token(secret, time.Hour, "race-{id}"), livetest.Token("other", time.Hour, "race-1-paid")} {
				for _, target := range []string{"/v1/live/race-1-paid?", "/v1/live/race-1-paid/events?", "/v1/live-events?name=race-1-paid&", "/v1/live?name=race-1-paid&"} {
					assert.Regexp(t, `"code":"(unauthorized|forbidden)"`, string(f.do(http.MethodGet, target+"token="+token).Body))
				}
			}
			assert.Equal(t, `"paid"`, string(f.poll("race-1-paid?token="+livetest.Token(secret, time.Hour, "race-{id}-paid")).Body))
		})
	}
}

func TestASecretIsRotatedWithoutTurningAnyoneAway(t *testing.T) {
	run(t, `[1]`, private, func(t *testing.T, f *fixture) {
		old, next := "?token="+livetest.Token(secret, time.Hour, "doc"), "?token="+livetest.Token("next", time.Hour, "doc")
		v := f.watch(old)
		f.reload(func(c *live.Config) { c.Documents[0].Secret = secrets("next", secret) })
		assert.Equal(t, []string{`snapshot [1]`}, v.take())
		assert.Equal(t, http.StatusOK, f.get(next).Status)
		assert.Equal(t, http.StatusOK, f.get(old).Status)
	})
}

func TestAPatternDoesNotReachWhereAPrivateEntryKeepsItsDocuments(t *testing.T) {
	runRaces(t, func(c *live.Config) {
		paid, draft, teaser := c.Documents[0], c.Documents[0], c.Documents[0]
		paid.Name, paid.URL, paid.Secret = "paid-{id}", "race-{id}.paid", secrets(secret)
		draft.Name, draft.URL, draft.Secret = "draft", "race-draft", secrets(secret)
		teaser.Name, teaser.URL = "teaser-{id}", "race-{id}-teaser.paid"
		county := c.Documents[0]
		county.Name, county.URL = "county-{id}", "race-county-{id}"
		c.Documents = append(c.Documents, paid, draft, teaser, county)
	}, func(t *testing.T, f *fixture) {
		f.behave(holding(`{}`))
		for name, status := range map[string]int{
			"race-1": 200, "teaser-1": 200, "county-1": 200, "race-1.paid": 404, "race-1.PAID": 404, "race-draft": 404, "county-1.paid": 404,
		} {
			assert.Equal(t, status, f.poll(name).Status, name)
		}
	})
}
