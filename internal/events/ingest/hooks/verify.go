package hooks

import (
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"slices"
	"strconv"
	"time"

	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/route"
)

// tolerance is how far a signature's time may be from ours, as in Stripe's and Svix's libraries.
const tolerance = 5 * time.Minute

// A Receiver takes one source's webhooks. It never changes.
type Receiver struct {
	sender
	source string
	keys   [][]byte

	userID, event, messageID, timestamp *jsonpath.State
}

// A Proof is what a request's head offers, to show who sent its body.
type Proof struct {
	// signatures are HMAC-SHA256 sums of prefix and the body. One that is right is enough.
	signatures [][]byte
	prefix     string
	// signedAt is in Unix seconds, from the senders that sign a time.
	signedAt string
	// token stands in for all of these, from a sender that cannot sign.
	token string
}

func unauthorized(code, format string, args ...any) *route.Error {
	return route.Errorf(http.StatusUnauthorized, code, format, args...)
}

var (
	errWrongToken     = unauthorized("wrong_signature", "the token is not the source's secret")
	errWrongSignature = unauthorized("wrong_signature", "the signature does not match: the sender has another secret, or a proxy has changed the body")
)

// ProofOf reads the request's head. It refuses one whose body is not worth reading.
func (h *Receiver) ProofOf(r *route.Request) (Proof, *route.Error) {
	p := h.proof(r)
	switch {
	case p.token == "" && len(p.signatures) == 0:
		return p, unauthorized("missing_signature", "the request lacks %s", h.needs)
	case p.token != "" && !h.hasKey(p.token):
		return p, errWrongToken
	}
	return p, nil
}

// hasKey compares sums, so that the time which it takes does not give away a key's length.
func (h *Receiver) hasKey(token string) bool {
	given := sha256.Sum256([]byte(token))
	return slices.ContainsFunc(h.keys, func(key []byte) bool {
		wanted := sha256.Sum256(key)
		return hmac.Equal(given[:], wanted[:])
	})
}

// Verify refuses a body, as it came, that was not signed lately with one of the source's secrets.
func (h *Receiver) Verify(p Proof, body []byte, now time.Time) *route.Error {
	if p.token != "" && h.hasKey(p.token) {
		return nil
	}
	if !slices.ContainsFunc(h.keys, func(key []byte) bool { return p.isSignedWith(key, body) }) {
		return errWrongSignature
	}
	if p.signedAt == "" {
		return nil
	}
	seconds, err := strconv.ParseInt(p.signedAt, 10, 64)
	if err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > tolerance {
		return unauthorized("stale_signature", "the signature's time is over %v minutes from this server's: the request is a replay, or a clock is wrong", tolerance.Minutes())
	}
	return nil
}

func (p Proof) isSignedWith(key, body []byte) bool {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(p.prefix))
	mac.Write(body)
	sum := mac.Sum(nil)
	return slices.ContainsFunc(p.signatures, func(signature []byte) bool { return hmac.Equal(signature, sum) })
}

// add takes a decoder's result. What cannot be decoded still counts as a signature, and a wrong one.
func (p *Proof) add(signature []byte, err error) {
	if err != nil {
		signature = nil
	}
	p.signatures = append(p.signatures, signature)
}
