package ingest

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

var (
	errNoKey      = route.Errorf(http.StatusUnauthorized, "missing_write_key", `send the write key as the Basic user name, or as "writeKey" in the body or the query`)
	errUnknownKey = route.Errorf(http.StatusUnauthorized, "unknown_write_key", "the write key is not one of those in ingest.sources")
	errNoSources  = route.Errorf(http.StatusServiceUnavailable, "no_sources", "this server has no write keys; set ingest.sources or HOTPATH_WRITE_KEYS")
	errLoader     = route.Errorf(http.StatusServiceUnavailable, "no_sources", "this server has no write keys, and takes events only from its inputs")
	// errForwarded is no 4xx, so that SDKs keep their events until there is a key.
	errForwarded = route.Errorf(http.StatusServiceUnavailable, "no_sources",
		"this server has no write keys, so it takes no events through a proxy; set ingest.sources or HOTPATH_WRITE_KEYS")
)

// proxyHeaders are those that proxies, tunnels and CDNs add.
var proxyHeaders = []string{
	"X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Forwarded-Prefix", "Forwarded", "Via",
	"X-Real-Ip", "Cf-Connecting-Ip", "True-Client-Ip",
}

// refusesProxy reports whether any key is taken, and yet the request may have come from anywhere.
func (s *settings) refusesProxy(r *route.Request) bool {
	return s.anyKey != nil && slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header(name) != "" })
}

// basicUser returns the user name in an Authorization header, or "".
func basicUser(header string) string {
	scheme, encoded, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Basic") {
		return ""
	}
	decoded, err := base64.RawStdEncoding.AppendDecode(make([]byte, 0, 96), []byte(strings.Trim(encoded, " =")))
	if err != nil {
		return ""
	}
	user, _, _ := bytes.Cut(decoded, []byte(":"))
	return string(user)
}

// keyOutsideBody returns the write key in the request's head, or "". A beacon can set no header, so
// it has the key in its query.
func keyOutsideBody(r *route.Request) string {
	key := basicUser(r.Header("Authorization"))
	if key != "" || !strings.Contains(r.Query, "writeKey=") {
		return key
	}
	query, _ := parseQuery(r.Query) // It reads the pairs that are well formed.
	return query.Get("writeKey")
}

func (s *settings) authenticate(text string) (*writeKey, *route.Error) {
	if text == "" {
		return nil, errNoKey
	}
	key := s.keyOf(text)
	if key == nil {
		return nil, errUnknownKey
	}
	return key, nil
}

// nameOf is authenticate for those who need only the source's name.
func (s *settings) nameOf(text string) (string, *route.Error) {
	key, refusal := s.authenticate(text)
	if refusal != nil {
		return "", refusal
	}
	return key.source.Name, nil
}

// useKey makes a key the submission's, and refuses one that is unknown. It does nothing with "".
func (sub *submission) useKey(text string) *route.Error {
	if text == "" {
		return nil
	}
	key, refusal := sub.settings.authenticate(text)
	if refusal != nil {
		return refusal
	}
	sub.key, sub.keyText = key, text
	sub.source, sub.arrival.Source = key.source, key.source.Name
	sub.loan.MoveTo(key.source.share)
	return nil
}

// useKeyInHead takes the key that the request has outside its body, if the route takes keys.
func (sub *submission) useKeyInHead(r *route.Request) *route.Error {
	if sub.at.signed {
		return nil
	}
	return sub.useKey(keyOutsideBody(r))
}

// useKeyInBody takes the key from what has been parsed, unless the submission has one.
func (sub *submission) useKeyInBody() *route.Error {
	if sub.source != nil {
		return nil
	}
	sub.arrival.SourceOf = sub.sourceOfOwnKey
	return sub.useKey(sub.parser.WriteKey())
}

// requireKey refuses a submission that has been parsed, and has no valid key anywhere.
func (sub *submission) requireKey() *route.Error {
	if refusal := sub.useKeyInBody(); refusal != nil {
		return refusal
	}
	if sub.source == nil {
		return errNoKey
	}
	return nil
}

// searchForKey looks through a broken body for a valid key, unless the submission has one. Phones
// put theirs at the very end, behind whatever broke.
func (sub *submission) searchForKey(text []byte) {
	if sub.source != nil {
		return
	}
	isKnown := func(key string) bool { return sub.settings.keyOf(key) != nil }
	_ = sub.useKey(event.FindWriteKey(text, isKnown)) // It refuses only a key that is unknown.
}
