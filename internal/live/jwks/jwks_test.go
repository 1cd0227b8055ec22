package jwks

import (
	"crypto/ed25519"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
)

// A provider answers with its body, or hangs if that is "".
type provider struct {
	body    atomic.Value
	fetches atomic.Int32
}

func (p *provider) RoundTrip(r *http.Request) (*http.Response, error) {
	p.fetches.Add(1)
	body := p.body.Load().(string)
	if body == "" {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func setOf(ids ...string) string {
	keys := []string{`{"kty":"future"}`, `{"kty":"oct","kid":"shared","k":"c2VjcmV0"}`}
	for _, id := range ids {
		public, _, _ := ed25519.GenerateKey(nil)
		text, _ := jose.JSONWebKey{Key: public, KeyID: id, Algorithm: "EdDSA"}.MarshalJSON()
		keys = append(keys, string(text))
	}
	return `{"keys":[` + strings.Join(keys, ",") + `]}`
}

func simulate(t *testing.T, test func(*testing.T, *provider, *Set)) {
	synctest.Test(t, func(t *testing.T) {
		p := new(provider)
		p.body.Store(setOf("first"))
		s, stop := follow("https://keys.test", &http.Client{Transport: p}, slog.New(slog.DiscardHandler))
		defer stop()
		s.Await("")
		synctest.Wait()
		test(t, p, s)
	})
}

func TestANewKeyIsFetchedWhenItIsAskedForAndARevokedOneGoesByItself(t *testing.T) {
	simulate(t, func(t *testing.T, p *provider, s *Set) {
		assert.Len(t, s.Find("", "EdDSA"), 1)
		assert.Empty(t, s.Find("first", "RS256"))
		assert.Empty(t, s.Find("shared", "HS256"))

		time.Sleep(time.Minute)
		p.body.Store(setOf("first", "second"))
		s.Await("second")
		assert.Len(t, s.Find("second", "EdDSA"), 1)

		p.body.Store(setOf("second"))
		time.Sleep(refreshEvery + time.Second)
		assert.Empty(t, s.Find("first", "EdDSA"))
		assert.EqualValues(t, 3, p.fetches.Load())
	})
}

func TestMadeUpKeyIDsDoNotFloodTheProvider(t *testing.T) {
	simulate(t, func(t *testing.T, p *provider, s *Set) {
		for i := range 600 {
			s.Await(fmt.Sprint(i))
			time.Sleep(100 * time.Millisecond)
		}
		assert.LessOrEqual(t, p.fetches.Load(), int32(1+time.Minute/leastPause))
	})
}

func TestKeysOutlastAProviderThatFails(t *testing.T) {
	for body, cause := range map[string]string{"": "deadline", "<html>": "no key set", "{}": "no key set", strings.Repeat(" ", 2<<20): "over 1 MiB"} {
		simulate(t, func(t *testing.T, p *provider, s *Set) {
			p.body.Store(body)
			time.Sleep(refreshEvery + time.Minute)
			assert.ErrorContains(t, s.Err(), cause)
			assert.Len(t, s.Find("first", "EdDSA"), 1)

			p.body.Store(setOf("first"))
			time.Sleep(leastPause + timeout + time.Second)
			assert.NoError(t, s.Err())
		})
	}
}
