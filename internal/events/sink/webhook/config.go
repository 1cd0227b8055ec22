package webhook

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"hotpath/internal/events/sink"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/net/http/httpguts"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/tlsclient"
)

// The forms in which events are sent.
const (
	FormatStored  = "stored"
	FormatSegment = "segment"
)

// segmentEventSize is Segment's 32 KB by its stricter reading.
const segmentEventSize = 32_000

// Config has a webhook's own settings.
type Config struct {
	// Headers are added to each request, such as `Authorization`.
	Headers map[string]config.Secret `yaml:"headers"`
	// Secret signs each request, as Standard Webhooks specifies. It is `whsec_` and then base64. During a rotation,
	// give the old and the new with a space between. Without it, requests are unsigned.
	Secret config.Secret `yaml:"secret"`
	// Format is `stored`, which sends events as they are stored, or `segment`, which fits them to Segment's API. For
	// Segment's own hosts the default is `segment`.
	Format string `yaml:"format"`
	// MaxBatchSize limits a request's body, from 1KiB to 8MiB. A larger event goes alone.
	MaxBatchSize config.Size `yaml:"max_batch_size"`
	// MaxBatchEvents limits the events in a request, from 1 to 10,000.
	MaxBatchEvents int `yaml:"max_batch_events"`
	// MaxEventSize is the size above which an event is set aside unsent, from 1KiB to 1GiB. With `format: segment` the
	// default is 32KB.
	MaxEventSize config.Size `yaml:"max_event_size"`
	// SetAsideOn lists the statuses for which an event that gets one by itself is set aside, and not retried. The
	// default is 400, 409 and 422. With `[]`, such an event blocks the sink. It takes 400 to 599, except those that
	// are never about an event: 401, 407, 408, 429 and 502 to 504. An answer with `Retry-After` is always retried.
	SetAsideOn []int `yaml:"set_aside_on"`
	// Method is `POST`, `PUT`, `PATCH` or `DELETE`.
	Method string `yaml:"method"`
	// Body is the JSON that each event is sent as, with placeholders such as `{{$.userId}}`. Each event then has a
	// request of its own, unless `batch` is set.
	Body config.JSON `yaml:"body"`
	// Batch is the JSON that wraps several events in one request, where `"{{events}}"` stands. With neither this nor
	// `body`, a request is `{"batch":[...]}`.
	Batch config.JSON  `yaml:"batch"`
	Pace  sink.Pace    `yaml:",inline"`
	Wait  sink.Timeout `yaml:",inline"`
}

// SecureConfig is Config for an https:// URL.
type SecureConfig struct {
	Config `yaml:",inline"`
	// TLS is for a server with a private authority, or one that asks for a client certificate. A sink that has it
	// ignores `HTTPS_PROXY`.
	TLS *tlsclient.Config `yaml:"tls"`
}

// Check implements sink.BackEnd.
func (c *SecureConfig) Check(at config.Place, scope sink.Scope) {
	c.Config.Check(at, scope)
	if c.TLS != nil {
		c.TLS.Check(at.Key("tls"))
	}
}

// Traits implements sink.BackEnd. Segment applies opt-outs and consent itself.
func (c *Config) Traits() sink.Traits {
	return sink.Traits{Destination: c.Format != FormatSegment, SkipsConsentUpdates: c.Body != ""}
}

// Open implements sink.BackEnd.
func (c *SecureConfig) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return New(c.Config, post.NewClient(o.URL, c.TLS, c.Wait.Timeout))
}

// Open implements sink.BackEnd.
func (c *Config) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return New(*c, post.NewClient(o.URL, nil, c.Wait.Timeout))
}

// SetDefaults implements config.Defaulter. A batch is within Segment's limits.
func (c *Config) SetDefaults() {
	c.Format, c.Method, c.Pace.Concurrency = FormatStored, http.MethodPost, 1
	c.MaxBatchSize = 475_000
	c.MaxBatchEvents = 2500
	c.MaxEventSize = event.MaxEventSize
	// Anyone can send an event that the receiver refuses, and that must not stop the sink.
	c.SetAsideOn = slices.Clone(contentStatuses)
}

// Check implements sink.BackEnd, and adjusts the defaults for Segment.
func (c *Config) Check(at config.Place, scope sink.Scope) {
	c.Wait.Check(at)
	c.Pace.Check(at)
	c.checkShape(at, scope.URL)
	if err := post.CheckURL(scope.URL); err != nil {
		at.Key("url").Failf("%v", err)
	}
	if !at.Key("format").IsSet() && !c.isForAnAPI() && isSegment(scope.URL) {
		c.Format = FormatSegment
	}
	if !at.Key("max_event_size").IsSet() && c.Format == FormatSegment {
		c.MaxEventSize = segmentEventSize
	}
	config.OneOf(at.Key("format"), c.Format, FormatStored, FormatSegment)
	config.Between(at.Key("max_batch_size"), c.MaxBatchSize, config.KiB, 8*config.MiB)
	config.Between(at.Key("max_batch_events"), c.MaxBatchEvents, 1, event.MaxEvents)
	config.Between(at.Key("max_event_size"), c.MaxEventSize, config.KiB, config.GiB)
	for i, status := range c.SetAsideOn {
		at := at.Key("set_aside_on").Index(i)
		config.Between(at, status, 400, 599)
		if slices.Contains(outageStatuses, status) {
			at.Failf("%d %s is about the receiver and not about an event, so every event would be set aside", status, http.StatusText(status))
		}
	}
	if _, err := c.signers(); err != nil {
		at.Key("secret").Failf("%v", err)
	} else if at.Key("secret").IsSet() && strings.TrimSpace(string(c.Secret)) == "" {
		at.Key("secret").Failf("is empty; leave it out to send unsigned requests")
	}
	for name, value := range c.Headers {
		switch at := at.Key("headers").Key(name); {
		case !httpguts.ValidHeaderFieldName(name):
			at.Failf("is not a valid header name")
		case !httpguts.ValidHeaderFieldValue(string(value)):
			at.Failf("has a line break or another control character")
		case reserved[http.CanonicalHeaderKey(name)]:
			at.Failf("is a header that Hotpath sets itself")
		}
	}
}

// isForAnAPI reports whether requests have a shape that the team has given, which may be wrong.
func (c *Config) isForAnAPI() bool { return c.Body != "" || c.Batch != "" }

func (c *Config) checkShape(at config.Place, u config.URL) {
	c.Method = strings.ToUpper(c.Method)
	config.OneOf(at.Key("method"), c.Method, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete)
	if _, err := c.compileBody(u); err != nil {
		at.Key("body").Failf("%v", err)
	}
	if _, _, err := c.compileBatch(); err != nil {
		at.Key("batch").Failf("%v", err)
	}
	if c.Body != "" && c.Format == FormatSegment {
		at.Key("body").Failf("cannot go with format: segment, which sends whole events")
	}
}

var outageStatuses = []int{
	http.StatusUnauthorized, http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusTooManyRequests,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

var reserved = map[string]bool{
	"Content-Length": true, "Content-Encoding": true, "Transfer-Encoding": true,
	"Webhook-Id": true, "Webhook-Timestamp": true, "Webhook-Signature": true,
}

func isSegment(u config.URL) bool {
	host := hostOf(u)
	return host == "api.segment.io" || strings.HasSuffix(host, ".segmentapis.com")
}

func hostOf(u config.URL) string {
	parsed, err := u.Parse()
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Hostname())
}

func (c *Config) signers() (signers []*standardwebhooks.Webhook, err error) {
	for secret := range strings.FieldsSeq(string(c.Secret)) {
		signer, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			return nil, errors.New("must be whsec_ and then base64; make one with: echo whsec_$(openssl rand -base64 32)")
		}
		signers = append(signers, signer)
	}
	return signers, nil
}
