//go:build integration

package actions

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	key = "hush0123456789"
	// poison is in the event that each stand-in refuses by itself.
	poison = "poison"
)

// A call is a request to a stand-in.
type call struct {
	*http.Request
	body gjson.Result
	raw  string
	// take stores an item.
	take func(item string)
}

func (c *call) form(name string) gjson.Result {
	values, _ := url.ParseQuery(c.raw)
	return gjson.Parse(values.Get(name))
}

// lacks names the first of the paths that an item does not have.
func lacks(item gjson.Result, paths ...string) string {
	for _, path := range paths {
		if item.Get(path).String() == "" {
			return "missing " + path
		}
	}
	if strings.Contains(item.Raw, poison) {
		return "a value is not allowed"
	}
	return ""
}

// takeEach stores the valid items, and describes each of the others with its index and its fault.
func (c *call) takeEach(items gjson.Result, format string, paths ...string) (faults []string) {
	for i, item := range items.Array() {
		if fault := lacks(item, paths...); fault != "" {
			faults = append(faults, fmt.Sprintf(format, i, fault))
		} else {
			c.take(item.Raw)
		}
	}
	return faults
}

// takeAll stores all of the items or none.
func (c *call) takeAll(items gjson.Result, success string, paths ...string) (int, string) {
	for _, item := range items.Array() {
		if fault := lacks(item, paths...); fault != "" {
			return http.StatusBadRequest, fmt.Sprintf(`{"error":%q}`, fault)
		}
	}
	c.takeEach(items, "", paths...)
	return http.StatusOK, success
}

func (c *call) isOver(items gjson.Result, most, bytes int) bool {
	return len(items.Array()) > most || len(c.raw) > bytes
}

func (c *call) hasLogin(user, password string) bool {
	u, p, _ := c.BasicAuth()
	return u == user && p == password
}

const tooLarge, unauthorized, notFound = http.StatusRequestEntityTooLarge, http.StatusUnauthorized, http.StatusNotFound

// A vendor's stand-in holds the host, paths, login and limits of its API.
type vendor struct {
	name, host, settings string
	serve                func(c *call) (status int, reply string)
}

const (
	every = `'type = "track" or type = "page" or type = "identify" or type = "group"'`
	mark  = `{"@if": {exists: {"@path": $.properties.mark}, then: {"@path": $.properties.mark}, else: {"@path": $.traits.mark}}}`
)

var vendors = []vendor{
	{"amplitude", "api2.amplitude.com", `settings: {apiKey: $KEY, secretKey: other-secret}, subscriptions: [
		{action: logEventV2}, {action: identifyUser}, {action: logEventV2, subscribe: 'type = "page"', mapping: {event_type: Viewed}},
		{action: groupIdentifyUser, mapping: {group_type: company, group_value: {"@path": $.groupId}}}]`,
		func(c *call) (int, string) {
			events := c.body.Get("events")
			switch {
			case c.body.Get("api_key").Str != key && !strings.Contains(c.raw, "api_key="+key):
				return http.StatusBadRequest, `{"code":400,"error":"Invalid API key: wrong"}`
			case c.URL.Path == "/identify":
				return c.takeAll(c.form("identification"), "success", "user_id", "insert_id")
			case c.URL.Path == "/groupidentify":
				return c.takeAll(c.form("identification"), "success", "group_type", "group_value")
			case c.URL.Path != "/2/httpapi":
				return notFound, ""
			case c.isOver(events, 2000, 1<<20):
				return tooLarge, ""
			}
			return c.takeAll(events, `{"code":200}`, "event_type", "user_id", "time", "insert_id")
		}},
	{"mixpanel", "api.mixpanel.com", `settings: {projectToken: project-token, apiSecret: $KEY}`,
		func(c *call) (int, string) {
			switch {
			case c.URL.Path == "/engage":
				return c.takeAll(c.form("data"), "1", "$token", "$distinct_id")
			case c.URL.Path == "/groups":
				return c.takeAll(c.form("data"), "1", "$token", "$group_id")
			case c.URL.Path == "/track":
				return http.StatusOK, "1"
			case c.URL.Path != "/import":
				return notFound, ""
			case !c.hasLogin(key, ""):
				return unauthorized, `{"code":401,"error":"Invalid credentials"}`
			case c.isOver(c.body, 2000, 10<<20):
				return tooLarge, `{"code":413}`
			}
			if failed := c.takeEach(c.body, `{"index":%d,"message":%q}`, "event", "properties.time", "properties.distinct_id", "properties.$insert_id"); failed != nil {
				return http.StatusBadRequest, `{"code":400,"failed_records":[` + strings.Join(failed, ",") + "]}"
			}
			return http.StatusOK, `{"code":200,"status":"OK"}`
		}},
	{"posthog", "us.i.posthog.com", `settings: {api_key: $KEY, project_id: "1"}, subscriptions: [
		{action: event}, {action: identify, subscribe: 'type = "identify"'}, {action: event, subscribe: 'type = "page"', mapping: {event_type: page, event_name: $pageview}},
		{action: event, subscribe: 'type = "group"', mapping: {event_name: $groupidentify, properties: {$group_type: company, $group_key: {"@path": $.groupId}, $group_set: {"@path": $.traits}}}}]`,
		func(c *call) (int, string) {
			switch {
			case c.body.Get("api_key").Str != key:
				return unauthorized, ""
			case len(c.raw) > 20<<20:
				return tooLarge, ""
			case c.URL.Path == "/batch/":
				return c.takeAll(c.body.Get("batch"), `{"status":"Ok"}`, "event", "timestamp", "properties.distinct_id")
			case c.URL.Path == "/i/v0/e/":
				return c.takeAll(c.body, `{"status":"Ok"}`, "event", "timestamp", "distinct_id")
			}
			return notFound, ""
		}},
	{"customerio", "track.customer.io", `settings: {siteId: site-id, apiKey: $KEY}`,
		func(c *call) (int, string) {
			switch batch := c.body.Get("batch"); {
			case !c.hasLogin("site-id", key):
				return unauthorized, ""
			case c.URL.Path != "/api/v2/batch":
				return notFound, ""
			case len(c.raw) > 500_000:
				return http.StatusBadRequest, ""
			default:
				if failed := c.takeEach(batch, `{"batch_index":%d,"reason":"invalid","message":%q}`, "type", "action", "identifiers"); failed != nil {
					return http.StatusMultiStatus, `{"errors":[` + strings.Join(failed, ",") + "]}"
				}
			}
			return http.StatusOK, "{}"
		}},
	{"braze", "rest.iad-01.braze.com", `settings: {api_key: $KEY}, subscriptions: [
		{action: trackEvent}, {action: trackEvent, subscribe: 'type = "page"', mapping: {name: Viewed}}, {action: updateUserProfile, subscribe: 'type = "identify" or type = "group"'}]`,
		func(c *call) (int, string) {
			events, attributes := c.body.Get("events"), c.body.Get("attributes")
			switch {
			case c.Header.Get("Authorization") != "Bearer "+key:
				return unauthorized, `{"message":"Invalid API key"}`
			case c.URL.Path != "/users/track":
				return notFound, "{}"
			case c.isOver(events, 75, 4<<20), c.isOver(attributes, 75, 4<<20):
				return http.StatusBadRequest, `{"message":"Max input length exceeded"}`
			}
			failed := append(c.takeEach(events, `{"index":%d,"type":%q}`, "external_id", "name", "time"), c.takeEach(attributes, `{"index":%d,"type":%q}`, "external_id")...)
			return http.StatusCreated, `{"message":"success","errors":[` + strings.Join(failed, ",") + "]}"
		}},
	// The real one answers 2xx to anything, and drops what is invalid.
	{"google-analytics-4", "www.google-analytics.com", `settings: {measurementId: G-1, apiSecret: $KEY}, subscriptions: [
		{action: customEvent, subscribe: ` + every + `, mapping: {name: {"@path": $.type}, params: {mark: ` + mark + `}}}]`,
		func(c *call) (int, string) {
			switch events := c.body.Get("events"); {
			case c.URL.Path != "/mp/collect" || c.URL.Query().Get("measurement_id") != "G-1":
				return notFound, ""
			case c.URL.Query().Get("api_secret") != key:
				return unauthorized, ""
			case c.isOver(events, 25, 130_000):
				return tooLarge, ""
			}
			return c.takeAll(c.body, "", "client_id", "timestamp_micros", "events.0.name")
		}},
	{"facebook-conversions-api", "graph.facebook.com", `settings: {pixelId: "42"}, env: {ACTIONS_FB_CAPI_SYSTEM_USER_TOKEN: $KEY}, subscriptions: [
		{action: custom2, subscribe: ` + every + `, mapping: {action_source: email, event_name: {"@path": $.type}, custom_data: {mark: ` + mark + `}}}]`,
		func(c *call) (int, string) {
			switch data := c.body.Get("data"); {
			case c.Header.Get("Authorization") != "Bearer "+key:
				return http.StatusBadRequest, `{"error":{"message":"Invalid OAuth access token.","type":"OAuthException","code":190}}`
			case !regexp.MustCompile(`^/v\d+\.0/42/events$`).MatchString(c.URL.Path):
				return notFound, ""
			case len(data.Array()) > 1000:
				return http.StatusBadRequest, ""
			default:
				return c.takeAll(data, `{"events_received":1}`, "event_name", "event_time", "event_id", "action_source", "user_data.external_id")
			}
		}},
	{"hubspot", "api.hubapi.com", `oauth: {client_id: app, client_secret: app-secret, refresh_token: $KEY}, subscriptions: [
		{action: sendCustomBehavioralEvent, subscribe: 'type = "track" or type = "page"', mapping: {eventName: pe1_done, properties: {mark: ` + mark + `}}},
		{action: upsertContact, mapping: {properties: {mark: ` + mark + `}}}, {action: upsertCompany, mapping: {associateContact: false, properties: {mark: ` + mark + `}}}]`,
		func(c *call) (int, string) {
			inputs := c.body.Get("inputs")
			switch path := c.URL.Path; {
			case path == "/oauth/v1/token" && strings.Contains(c.raw, "refresh_token="+key):
				return http.StatusOK, `{"access_token":"access-token"}`
			case c.Header.Get("Authorization") != "Bearer access-token":
				return unauthorized, "{}"
			case len(inputs.Array()) > 100:
				return http.StatusBadRequest, "{}"
			case path == "/events/v3/send":
				return c.takeAll(c.body, "{}", "eventName", "occurredAt", "email")
			case path == "/crm/v3/objects/contacts/batch/read":
				return http.StatusMultiStatus, fmt.Sprintf(`{"results":[],"numErrors":1,"errors":[{"status":"error","category":"OBJECT_NOT_FOUND","context":{"ids":%s}}]}`, inputs.Get("#.id").Raw)
			case path == "/crm/v3/objects/contacts/batch/create":
				return c.takeAll(inputs, `{"results":[]}`, "properties.email")
			case strings.HasPrefix(path, "/crm/v3/objects/companies/") && c.Method == http.MethodPatch:
				return c.takeAll(c.body, `{"id":"1"}`, "properties")
			}
			return notFound, "{}"
		}},
	{"slack", "hooks.slack.com", `subscriptions: [{action: postToChannel, subscribe: ` + every + `, mapping: {url: "https://hooks.slack.com/services/T0/B0/$KEY", text: ` + mark + `}}]`,
		func(c *call) (int, string) {
			if c.URL.Path != "/services/T0/B0/"+key {
				return http.StatusForbidden, "invalid_token"
			}
			return c.takeAll(c.body, "ok", "text")
		}},
}

// A standIn serves a vendor's API on loopback.
type standIn struct {
	*httptest.Server
	mu      sync.Mutex
	down    bool
	marks   []string
	largest int
}

var marked = regexp.MustCompile(`mark-[a-z]+-\d+-\d+`)

func startStandIn(t *testing.T, v vendor) *standIn {
	s := new(standIn)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		raw, err := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		status, reply, before := http.StatusServiceUnavailable, "{}", len(s.marks)
		if !s.down && err == nil && r.Host == v.host {
			status, reply = v.serve(&call{r, gjson.ParseBytes(raw), string(raw), func(item string) {
				if found := marked.FindString(item); found != "" {
					s.marks = append(s.marks, found)
				}
			}})
		}
		s.largest = max(s.largest, len(s.marks)-before)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *standIn) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (v vendor) sink(endpoint, secret string) string {
	return oneSink(segmentsPackage, v.name, endpoint, strings.NewReplacer("$KEY", secret, "\n", "", "\t", "").Replace(v.settings))
}
