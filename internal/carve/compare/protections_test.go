package compare

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLosingAProtectionIsADifference(t *testing.T) {
	reply := func(name, value string) Reply {
		header := http.Header{}
		if value != "" {
			header[name] = strings.Split(value, "\n")
		}
		return Reply{Status: http.StatusOK, Header: header}
	}
	for _, c := range []struct {
		name, monolith, candidate string
		differs                   bool
	}{
		{"Cache-Control", "private, no-store", "", true},
		{"Cache-Control", "private, no-store", "private", true},
		{"Cache-Control", "private, no-store", "No-Store\nprivate", false},
		{"Cache-Control", "", "no-store", false},
		{"Expires", "0", "", true},
		{"Expires", "Thu, 01 Jan 2026 00:00:00 GMT", "Thu, 01 Jan 2026 00:00:01 GMT", false},
		{"Vary", "Cookie, Accept-Encoding", "Accept-Encoding", true},
		{"Vary", "Accept-Encoding", "", false},
		{"Set-Cookie", "sid=a; Path=/; HttpOnly", "", true},
		{"Set-Cookie", "sid=a; Path=/; HttpOnly; Secure", "sid=a; Path=/; HttpOnly", true},
		{"Set-Cookie", "sid=a\ncsrf=b", "sid=a", true},
		{"Set-Cookie", "sid=a; Max-Age=5; httponly", "other=1\nsid=b; HttpOnly; Max-Age=6", false},
		{"Access-Control-Allow-Origin", "https://app.example", "*", true},
		{"Strict-Transport-Security", "max-age=100; includeSubDomains", "max-age=100", true},
		{"Content-Security-Policy", "script-src 'nonce-a'; img-src 'self'", "img-src  'self';script-src 'nonce-b';", false},
		{"Content-Security-Policy", "script-src 'self'", "script-src *", true},
		{"Content-Security-Policy", "default-src 'self'", "default-src 'self'; script-src *", true},
		{"Content-Security-Policy", "default-src 'self'", "default-src 'self'; object-src 'none'; frame-ancestors 'self'", false},
		{"Cache-Control", "max-age=0", "max-age=0, s-maxage=3600", true},
		{"Cache-Control", "max-age=60", "public, max-age=60", true},
		{"Cache-Control", "public, max-age=60", "max-age=60, must-revalidate, Public", false},
		{"Referrer-Policy", "no-referrer", "no-referrer, unsafe-url", true},
		{"Content-Disposition", "attachment; filename=a.html", "inline", true},
		{"X-Powered-By", "Express", "", false},
		{"Etag", `W/"1"`, "", false},
	} {
		left, right := reply(c.name, c.monolith), reply(c.name, c.candidate)
		found := (&Rules{Headers: []string{"Location"}}).Compare(left, right)
		assert.Equal(t, c.differs, len(found) == 1, "%+v", c)
		assert.Empty(t, (&Rules{IgnoreHeaders: []string{strings.ToLower(c.name)}}).Compare(left, right), "%+v", c)
	}
}

func TestACookieThatLostAnAttributeIsShownWithoutItsValue(t *testing.T) {
	rules := new(Rules)
	found := rules.Compare(Reply{Header: http.Header{"Set-Cookie": {"sid=hush; Secure; HttpOnly"}}}, Reply{Header: http.Header{"Set-Cookie": {"sid=hush; Secure"}}})
	left, right := rules.NewRedactor().Values(found[0])
	assert.Equal(t, []string{"sid (HttpOnly; Secure)", "sid (Secure)"}, []string{left, right})
}
