package hooks

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/zeebo/xxh3"

	"hotpath/internal/platform/route"
)

// A sender is one kind of webhook.
type sender struct {
	// needs names the headers without which a request is refused.
	needs string
	key   func(secret string) ([]byte, error)
	proof func(r *route.Request) Proof
	// label reads a verified request, whose body is a JSON object.
	label func(r *route.Request, body []byte) label
}

// A label is what a sender says about its event. Any part may be empty.
type label struct{ name, id, time, shop string }

var senders = map[string]sender{
	"stripe":   {"a Stripe-Signature header with t and v1", plainKey, stripeProof, stripeLabel},
	"github":   {"an X-Hub-Signature-256 header; give the webhook a secret in GitHub", plainKey, githubProof, githubLabel},
	"shopify":  {"an X-Shopify-Hmac-SHA256 header", plainKey, shopifyProof, shopifyLabel},
	"standard": {"the headers webhook-id, webhook-timestamp and webhook-signature with v1, or their svix- forms", standardKey, standardProof, standardLabel},
	"token":    {"a token: send it as Authorization: Bearer, as the Basic password, or as ?token=", plainKey, tokenProof, tokenLabel},
}

func plainKey(secret string) ([]byte, error) { return []byte(secret), nil }

func stripeProof(r *route.Request) (p Proof) {
	for pair := range strings.SplitSeq(r.Header("Stripe-Signature"), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); name {
		case "t":
			p.signedAt, p.prefix = value, value+"."
		case "v1":
			p.add(hex.DecodeString(value))
		}
	}
	if p.signedAt == "" {
		return Proof{}
	}
	return p
}

func stripeLabel(_ *route.Request, body []byte) label {
	return label{name: member(body, "type"), id: member(body, "id"), time: member(body, "created")}
}

func githubProof(r *route.Request) (p Proof) {
	if sum, found := strings.CutPrefix(r.Header("X-Hub-Signature-256"), "sha256="); found {
		p.add(hex.DecodeString(sum))
	}
	return p
}

func githubLabel(r *route.Request, _ []byte) label {
	return label{name: r.Header("X-GitHub-Event"), id: r.Header("X-GitHub-Delivery")}
}

func shopifyProof(r *route.Request) (p Proof) {
	if sum := r.Header("X-Shopify-Hmac-SHA256"); sum != "" {
		p.add(base64.StdEncoding.DecodeString(sum))
	}
	return p
}

func shopifyLabel(r *route.Request, _ []byte) label {
	return label{
		name: r.Header("X-Shopify-Topic"), id: r.Header("X-Shopify-Webhook-Id"),
		time: r.Header("X-Shopify-Triggered-At"), shop: r.Header("X-Shopify-Shop-Domain"),
	}
}

func standardKey(secret string) ([]byte, error) {
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
	if err != nil {
		return nil, errors.New("must be whsec_ and then base64, as the sender shows it")
	}
	return key, nil
}

func standardHeader(r *route.Request, name string) string {
	return cmp.Or(r.Header("webhook-"+name), r.Header("svix-"+name))
}

func standardProof(r *route.Request) Proof {
	id, signedAt := standardHeader(r, "id"), standardHeader(r, "timestamp")
	if id == "" || signedAt == "" {
		return Proof{}
	}
	p := Proof{prefix: id + "." + signedAt + ".", signedAt: signedAt}
	for signature := range strings.FieldsSeq(standardHeader(r, "signature")) {
		if sum, found := strings.CutPrefix(signature, "v1,"); found {
			p.add(base64.StdEncoding.DecodeString(sum))
		}
	}
	return p
}

func standardLabel(r *route.Request, body []byte) label {
	return label{name: usualName(body), id: standardHeader(r, "id"), time: cmp.Or(member(body, "timestamp"), standardHeader(r, "timestamp"))}
}

func usualName(body []byte) string { return member(body, "type", "event", "event_type", "eventType") }

func tokenProof(r *route.Request) Proof {
	switch scheme, value, _ := strings.Cut(r.Header("Authorization"), " "); strings.ToLower(scheme) {
	case "bearer":
		return Proof{token: strings.TrimSpace(value)}
	case "basic":
		login, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(value)) // What it cannot read matches no secret.
		user, password, _ := strings.Cut(string(login), ":")
		return Proof{token: cmp.Or(password, user)}
	}
	// A token in base64 is seldom escaped, and has no spaces for a + to stand for.
	query, _ := url.ParseQuery(strings.ReplaceAll(r.Query, "+", "%2B")) // It reads the pairs that are well formed.
	return Proof{token: query.Get("token")}
}

func tokenLabel(r *route.Request, body []byte) label {
	l := label{name: usualName(body), id: r.Header("Idempotency-Key"), time: member(body, "timestamp")}
	// The body's id may be an order's, which several events share. Only the same bytes are a redelivery.
	if id := member(body, "id"); l.id == "" && id != "" {
		l.id = fmt.Sprintf("%s-%016x", id, xxh3.Hash(body))
	}
	return l
}
