package live

import (
	"errors"
	"slices"

	"github.com/golang-jwt/jwt/v5"

	"hotpath/internal/live/jwks"
	"hotpath/internal/platform/config"
)

var (
	errNoKeys        = errors.New("there are no keys from jwks_url")
	errWrongAudience = errors.New("the token is for another audience")
)

var tokenParser = jwt.NewParser(jwt.WithExpirationRequired())

type claims struct {
	jwt.RegisteredClaims
	Documents jwt.ClaimStrings `json:"documents"`
}

// A keySetURL is the key under which entries share a jwks.Set, which so outlasts a reload.
type keySetURL config.URL

// followKeys gives the entry its key set, if it has a jwks_url.
func (e *entry) followKeys() {
	e.releaseKeys = func() {}
	if e.JWKSURL == "" {
		return
	}
	e.keys, e.releaseKeys, _ = Share(e.part.clients, keySetURL(e.JWKSURL), func() (*jwks.Set, func(), error) {
		keys, stop := jwks.Follow(e.JWKSURL, e.part.log)
		return keys, stop, nil
	})
}

// awaitKeyOf waits for the key set, if the token names a key that may just have been added to it.
func (e *entry) awaitKeyOf(token string) {
	parsed, _, err := tokenParser.ParseUnverified(token, new(claims))
	if err == nil && isSignedByPublicKey(parsed) {
		e.keys.Await(keyIDOf(parsed))
	}
}

// verify returns what a token says, if it was signed for this entry and is in force. It does not wait.
func (e *entry) verify(token string) (c claims, err error) {
	parsed, err := tokenParser.ParseWithClaims(token, &c, e.keysFor)
	if err != nil {
		return c, err
	}
	// A provider may sign for all its customers with one key, and only the audience tells them apart.
	mustMatch := e.Audience != "" || isSignedByPublicKey(parsed) && len(c.Audience) > 0
	if mustMatch && (e.Audience == "" || !slices.Contains(c.Audience, e.Audience)) {
		return c, errWrongAudience
	}
	return c, nil
}

// keysFor ties each kind of key to its algorithms, so that a public key cannot pass for a secret.
func (e *entry) keysFor(token *jwt.Token) (any, error) {
	var set jwt.VerificationKeySet
	switch {
	case token.Method == jwt.SigningMethodHS256:
		for _, secret := range e.Secret {
			set.Keys = append(set.Keys, []byte(secret))
		}
	case e.keys == nil || !isSignedByPublicKey(token):
	case e.keys.IsEmpty():
		return nil, errNoKeys
	default:
		for _, key := range e.keys.Find(keyIDOf(token), token.Method.Alg()) {
			set.Keys = append(set.Keys, key)
		}
	}
	if set.Keys == nil {
		return nil, jwt.ErrTokenSignatureInvalid
	}
	return set, nil
}

func isSignedByPublicKey(token *jwt.Token) bool {
	switch token.Method.(type) {
	case *jwt.SigningMethodRSA, *jwt.SigningMethodRSAPSS, *jwt.SigningMethodECDSA, *jwt.SigningMethodEd25519:
		return true
	}
	return false
}

func keyIDOf(token *jwt.Token) string {
	id, _ := token.Header["kid"].(string)
	return id
}
