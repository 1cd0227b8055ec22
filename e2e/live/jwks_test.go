package live_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live/livetest"
	"hotpath/internal/testbed"
)

func TestTokensAreCheckedAgainstAKeySet(t *testing.T) {
	t.Parallel()
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	stranger, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/keys" {
			http.NotFound(w, r)
			return
		}
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: rsaKey.Public(), KeyID: "r"}, {Key: ecKey.Public(), KeyID: "e"}}})
	}))
	t.Cleanup(provider.Close)
	h := testbed.NewHotpath(t, `live: {documents: [
  {name: plain, url: "file://a.json", jwks_url: "`+provider.URL+`/keys"},
  {name: ours, url: "file://a.json", jwks_url: "`+provider.URL+`/keys", audience: live},
  {name: lost, url: "file://a.json", jwks_url: "`+provider.URL+`/moved", secret: hush}]}`)
	testbed.WriteFile(t, h.Command.Dir, "a.json", `[1]`)
	h.Start()
	sign := func(method jwt.SigningMethod, id string, key any, audience ...string) string {
		claims := jwt.MapClaims{"exp": time.Now().Add(time.Hour).Unix(), "documents": []string{"plain", "ours", "lost"}}
		if audience != nil {
			claims["aud"] = audience
		}
		token := jwt.NewWithClaims(method, claims)
		token.Header["kid"] = id
		signed, err := token.SignedString(key)
		require.NoError(t, err)
		return signed
	}

	good := sign(jwt.SigningMethodRS256, "r", rsaKey)
	for i, c := range []struct {
		name, token string
		want        int
	}{
		{"plain", good, 200},
		{"plain", sign(jwt.SigningMethodES256, "e", ecKey), 200},
		{"plain", "", 401},
		{"plain", sign(jwt.SigningMethodES256, "e", stranger), 401},
		{"plain", sign(jwt.SigningMethodES256, "unknown", stranger), 401},
		{"plain", sign(jwt.SigningMethodHS256, "r", rsaKey.N.Bytes()), 401},
		{"plain", sign(jwt.SigningMethodRS256, "r", rsaKey, "another customer"), 401},
		{"ours", good, 401},
		{"ours", sign(jwt.SigningMethodRS256, "r", rsaKey, "other", "live"), 200},
		{"lost", good, 503},
		{"lost", livetest.Token("hush", time.Hour, "lost"), 200},
	} {
		assert.Equal(t, c.want, testbed.Do(t, http.MethodGet, h.URL+"/v1/live/"+c.name+"?token="+c.token, "").Status, i)
	}
	assert.Equal(t, `[1]`, livetest.Watch(t, http.DefaultClient, h.URL+"/v1/live/plain/events?token="+good).NextVersion())

	assert.Equal(t, http.StatusServiceUnavailable, testbed.Do(t, http.MethodGet, h.URL+"/readyz/live", "").Status)
	assert.Contains(t, testbed.Do(t, http.MethodGet, h.AdminURL+"/api/health", "").Body, "LiveKeysDown")
	status, report := h.CLI("check", "--connect").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, report, "jwks_url: the server answered 404")
}
