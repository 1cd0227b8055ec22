package live

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"hotpath/internal/platform/route"
)

const (
	// maxTokens is how many one request may bring.
	maxTokens = 50
	// soundSecretLength is the least that RFC 7518 allows for HS256, in bytes.
	soundSecretLength = 32
)

// credentials are the tokens that a viewer has brought. One stream may need several.
type credentials struct {
	tokens []string
	// verified has what the tokens say under each entry that they have been tried with.
	verified map[*entry][]verdict
	// expires is the earliest end of a token that has let the viewer in, or zero.
	expires time.Time
}

type verdict struct {
	claims claims
	err    error
}

func credentialsOf(r *route.Request) *credentials {
	query, _ := url.ParseQuery(r.Query) // It returns the pairs that it can read.
	c := new(credentials)
	for _, token := range append(strings.Split(bearerToken(r), ","), query["token"]...) {
		token = strings.TrimSpace(token)
		if token != "" {
			c.tokens = append(c.tokens, strings.Clone(token)) // The clone lets go of the request's head.
		}
	}
	return c
}

func bearerToken(r *route.Request) string {
	scheme, token, _ := strings.Cut(r.Header("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// check returns nil if the viewer may see the named document of e. It does not wait, and no
// refusal quotes a token.
func (c *credentials) check(e *entry, name string) *route.Error {
	if !e.isPrivate() {
		return nil
	}
	if len(c.tokens) > maxTokens {
		return route.Errorf(http.StatusBadRequest, "bad_request", "a request may bring %d tokens at most", maxTokens)
	}
	refusal := route.Errorf(http.StatusUnauthorized, "unauthorized", "%s is private; send a token as a bearer token or in ?token=", name)
	for _, v := range c.verify(e) {
		switch {
		case v.err != nil:
			refusal = explainToken(v.err)
		case slices.Contains(v.claims.Documents, name), slices.Contains(v.claims.Documents, e.Name):
			end := v.claims.ExpiresAt.Time
			if c.expires.IsZero() || end.Before(c.expires) {
				c.expires = end
			}
			return nil
		default:
			refusal = route.Errorf(http.StatusForbidden, "forbidden", "the token's documents claim lists neither %s nor its pattern", name)
		}
	}
	return refusal
}

// checkFirst is check for a request that may wait, as for a key that is new.
func (c *credentials) checkFirst(e *entry, name string) *route.Error {
	if _, isVerified := c.verified[e]; e.keys != nil && !isVerified && len(c.tokens) <= maxTokens {
		for _, token := range c.tokens {
			e.awaitKeyOf(token)
		}
	}
	return c.check(e, name)
}

func (c *credentials) verify(e *entry) []verdict {
	if known, ok := c.verified[e]; ok {
		return known
	}
	verdicts := make([]verdict, len(c.tokens))
	for i, token := range c.tokens {
		verdicts[i].claims, verdicts[i].err = e.verify(token)
	}
	if c.verified == nil {
		c.verified = map[*entry][]verdict{}
	}
	c.verified[e] = verdicts
	return verdicts
}

func explainToken(err error) *route.Error {
	code, cause := "unauthorized", "is not a JWT with a number for exp and a list of names for documents"
	switch {
	case errors.Is(err, errNoKeys):
		return route.Errorf(http.StatusServiceUnavailable, "no_keys_yet", "the token cannot be checked, as jwks_url has given no keys; the server's log says why")
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		cause = "is not signed by HS256 with this document's secret, or with a key from its jwks_url"
	case errors.Is(err, errWrongAudience):
		cause = "has an aud claim that differs from this document's audience setting"
	case errors.Is(err, jwt.ErrTokenExpired):
		code, cause = "token_expired", "has expired"
	case errors.Is(err, jwt.ErrTokenRequiredClaimMissing):
		cause = "has no exp claim"
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		cause = "is not valid yet"
	}
	return route.Errorf(http.StatusUnauthorized, code, "the token %s", cause)
}
