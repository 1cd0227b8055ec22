package ingest

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"strings"

	"hotpath/internal/platform/route"
)

var (
	errNoKey      = route.Errorf(http.StatusUnauthorized, "missing_write_key", `send the write key as the Basic user name, or as "writeKey" in the body`)
	errUnknownKey = route.Errorf(http.StatusUnauthorized, "unknown_write_key", "the write key is not one of those in ingest.sources")
	errNoSources  = route.Errorf(http.StatusServiceUnavailable, "no_sources", "this server has no write keys; set ingest.sources or HOTPATH_WRITE_KEYS")
)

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

func (s *Service) sourceOf(key string) (source string, ok bool) {
	if len(s.sources) == 0 {
		return DefaultSource, true
	}
	source, ok = s.sources[key]
	return source, ok
}

func (s *Service) authenticate(key string) (source string, refusal *route.Error) {
	if key == "" {
		return "", errNoKey
	}
	source, ok := s.sourceOf(key)
	if !ok {
		return "", errUnknownKey
	}
	return source, nil
}
