package ingest_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
)

const hookSources = `
sources:
  - {name: stripe, webhook: stripe, secret: [whsec_old, whsec_new], user_id: "$.data.lines[*].user"}
  - {name: github, webhook: github, secret: "It's a Secret to Everybody", privacy: {drop: [$.properties.email]}}
  - {name: shopify, webhook: shopify, secret: shh}
  - {name: standard, webhook: standard, secret: whsec_c2ho}
  - {name: crm, webhook: token, secret: a+b}
  - {name: slow, webhook: token, secret: s, rate_limit: 0.01, event: $.kind, message_id: $.n, timestamp: $.at}
  - {name: web, write_key: test-key}
`

func checkHooks(t *testing.T, c *ingest.Config, settings string) error {
	doc := config.New("hotpath.yaml", t.TempDir(), nil)
	require.NoError(t, doc.Decode([]byte(settings), c))
	c.Check(doc.Root())
	return doc.Err()
}

func startHooks(t *testing.T) *node {
	return start(t, disktest.New(), func(o *ingest.Options) { require.NoError(t, checkHooks(t, &o.Config, hookSources)) })
}

func sign(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func stripeHeaders(key, body string, at time.Time) []string {
	return []string{"Stripe-Signature", fmt.Sprintf("t=%d,v1=00,v1=%x,v0=00", at.Unix(), sign(key, fmt.Sprint(at.Unix(), ".", body)))}
}

func githubHeaders(body string) []string {
	return []string{"X-Hub-Signature-256", "sha256=" + hex.EncodeToString(sign("It's a Secret to Everybody", body)), "X-GitHub-Event", "push", "X-GitHub-Delivery", "d1"}
}

func standardHeaders(prefix, body string, at time.Time) []string {
	sum := base64.StdEncoding.EncodeToString(sign("shh", fmt.Sprint("msg_1.", at.Unix(), ".", body)))
	return []string{prefix + "id", "msg_1", prefix + "timestamp", fmt.Sprint(at.Unix()), prefix + "signature", "v1a,AAAA v1,AAAA v1," + sum}
}

func TestAWebhookBecomesOneTrackHoweverOftenItComes(t *testing.T) {
	const invoice = "{\n  \"id\": \"evt_1\", \"type\": \"invoice.paid\", \"created\": 1790000000, \"data\": {\"lines\": [ {}, {\"user\": 9007199254740993} ]}\n}\n"
	const created = `{"type":"user.created","timestamp":"2026-09-21T14:13:20Z"}`
	form := "payload=" + url.QueryEscape(`{"ref":"a b&c","email":"a@example.com"}`)
	for name, c := range map[string]struct {
		target, body string
		headers      []string
		want         map[string]string
	}{
		"stripe": {"stripe", invoice, stripeHeaders("whsec_new", invoice, time.Now()), map[string]string{
			"event": "invoice.paid", "messageId": "evt_1", "timestamp": "2026-09-21T14:13:20.000Z", "userId": "9007199254740993", "anonymousId": "",
			"properties.data.lines.1.user": "9007199254740993", "type": "track", "sourceName": "stripe",
		}},
		"an old secret": {"stripe/", invoice, stripeHeaders("whsec_old", invoice, time.Now()), map[string]string{"messageId": "evt_1"}},
		"a form, under privacy rules": {"github", form, append(githubHeaders(form), "Origin", "https://example.com"), map[string]string{
			"event": "push", "messageId": "d1", "anonymousId": "anonymous", "properties": `{"ref":"a b&c"}`, "context": "",
		}},
		"shopify": {"shopify", `{"id":7}`, []string{
			"X-Shopify-Hmac-Sha256", base64.StdEncoding.EncodeToString(sign("shh", `{"id":7}`)), "X-Shopify-Topic", "orders/create", "X-Shopify-Webhook-Id", "w1",
			"X-Shopify-Triggered-At", "2026-09-21T14:13:20.877041743Z", "X-Shopify-Shop-Domain", "shop.example",
		}, map[string]string{"event": "orders/create", "messageId": "w1", "timestamp": "2026-09-21T14:13:20.877Z", "context.shop": "shop.example"}},
		"standard": {"standard", created, standardHeaders("webhook-", created, time.Now()), map[string]string{
			"event": "user.created", "messageId": "msg_1", "timestamp": "2026-09-21T14:13:20.000Z",
		}},
		"svix":               {"standard", "[1]", standardHeaders("svix-", "[1]", time.Now()), map[string]string{"event": "standard", "properties": `{"body":[1]}`}},
		"a token in the URL": {"crm?token=a+b", "\ufeff" + `{"event":"won","id":1}`, nil, map[string]string{"event": "won", "properties.id": "1"}},
		"a bearer token":     {"crm", `{}`, []string{"Authorization", "Bearer a+b", "Idempotency-Key", "k"}, map[string]string{"messageId": "k"}},
		"a Basic password":   {"crm", `{"id":"x","writeKey":"test-key"}`, []string{"Authorization", "Basic dTphK2I="}, map[string]string{"sourceName": "crm"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := startHooks(t)
			for range 2 {
				reply := n.post("/v1/hooks/"+c.target, c.body, c.headers...)
				require.Equal(t, http.StatusOK, reply.Status, "%s", reply.Body)
			}
			lines := n.finish(t)
			require.Len(t, lines, 1)
			for path, want := range c.want {
				assert.Equal(t, want, gjson.Get(lines[0], path).String(), path)
			}
		})
	}
}

func TestEventsAboutOneObjectAreNotTakenForRedeliveries(t *testing.T) {
	n := startHooks(t)
	for _, body := range []string{`{"id":1,"state":"open"}`, `{"id":1,"state":"won"}`, `{}`, `{}`} {
		n.post("/v1/hooks/crm?token=a%2Bb", body)
	}
	assert.Len(t, n.finish(t), 4)
}

func TestARefusedWebhookIsListedWithItsReason(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		target, code string
		headers      []string
	}{
		{"stripe", "missing_signature", nil},
		{"stripe", "missing_signature", []string{"Authorization", "Basic dGVzdC1rZXk6"}},
		{"stripe", "missing_signature", []string{"Stripe-Signature", fmt.Sprintf("v1=%x", sign("whsec_new", "{"))}},
		{"stripe", "wrong_signature", stripeHeaders("", "{", now)},
		{"stripe", "wrong_signature", stripeHeaders("whsec_new", "{ ", now)},
		{"stripe", "stale_signature", stripeHeaders("whsec_new", "{", now.Add(-6*time.Minute))},
		{"standard", "stale_signature", standardHeaders("svix-", "{", now.Add(time.Hour))},
		{"standard", "wrong_signature", append([]string{"webhook-id", "msg_2"}, standardHeaders("svix-", "{", now)...)},
		{"github", "wrong_signature", []string{"X-Hub-Signature-256", "sha256="}},
		{"github?token=It's a Secret to Everybody", "missing_signature", nil},
		{"shopify", "wrong_signature", []string{"X-Shopify-Hmac-Sha256", "?"}},
		{"crm?token=", "missing_signature", nil},
		{"crm?token=a", "wrong_signature", nil},
		{"web", "unknown_source", nil},
		{"other", "unknown_source", nil},
	} {
		n := startHooks(t)
		reply := n.post("/v1/hooks/"+c.target, "{", c.headers...) // A body that was parsed would get a 400.
		assert.Equal(t, c.code, gjson.GetBytes(reply.Body, "error.code").Str, c)
		require.Len(t, n.Refused(), 1, c)
		assert.Equal(t, gjson.GetBytes(reply.Body, "error.message").Str, n.Refused()[0].Reason)
		assert.Empty(t, n.finish(t))
	}
}

func TestASignedBodyMustBeJSONOnItsOwn(t *testing.T) {
	n := startHooks(t)
	for _, body := range []string{"Hello, World!", "", `{},"userId":"u1"`, "payload=%zz", `{"a":"` + strings.Repeat("a", 1<<20) + `"}`} {
		assert.Equal(t, http.StatusBadRequest, n.post("/v1/hooks/github", body, githubHeaders(body)...).Status)
	}
	assert.Empty(t, n.finish(t))
}

func TestAWrongEncodingTakesNoBodyPastPrivacy(t *testing.T) {
	for _, encoding := range []string{"utf-8", "gzip"} {
		n := startHooks(t)
		const body = `{"email":"SECRET","n":1}`
		assert.Equal(t, http.StatusOK, n.post("/v1/hooks/github", body, append(githubHeaders(body), "Content-Encoding", encoding)...).Status)
		assert.Equal(t, `{"n":1}`, gjson.Get(n.finish(t)[0], "properties").Raw)
	}
}

func TestOnlyAVerifiedWebhookCountsAgainstTheRateLimit(t *testing.T) {
	n := startHooks(t)
	const body = `{"kind":"won","type":"deal","n":5,"at":1790000000000}`
	assert.Equal(t, http.StatusUnauthorized, n.post("/v1/hooks/slow?token=wrong", body).Status)
	assert.Equal(t, http.StatusOK, n.post("/v1/hooks/slow?token=s", body).Status)
	assert.Equal(t, http.StatusTooManyRequests, n.post("/v1/hooks/slow?token=s", body).Status)
	assert.Equal(t, `["won","5","2026-09-21T14:13:20.000Z"]`, gjson.Get(n.finish(t)[0], "[event,messageId,timestamp]").Raw)
}

func TestMistakesInAWebhookSourceAreNamed(t *testing.T) {
	for source, want := range map[string]string{
		`{name: a, webhook: paypal, secret: s}`:                         `one of ["github" "shopify"`,
		`{name: a, webhook: stripe}`:                                    "secret: is required",
		`{name: a, webhook: stripe, secret: ""}`:                        "anyone could sign",
		`{name: a, webhook: standard, secret: whsec_}`:                  "anyone could sign",
		`{name: a, webhook: standard, secret: "not base64!"}`:           "must be whsec_",
		`{name: a, webhook: github, secret: "s\n"}`:                     "line break",
		`{name: a, webhook: token, secret: s, write_key: k}`:            "not for a webhook source",
		`{name: a, write_key: k, secret: s}`:                            "is for a source with `webhook`",
		`{name: a, write_key: k}, {name: a, webhook: token, secret: s}`: "another source",
	} {
		assert.ErrorContains(t, checkHooks(t, config.Defaults[ingest.Config](), "sources: ["+source+"]"), want, source)
	}
}
