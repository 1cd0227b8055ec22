package browsersdk

import (
	"bytes"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"hotpath/internal/platform/route"
)

// A PublicURL is where SDKs reach this server.
type PublicURL struct{ scheme, hostAndPath string }

// UnmarshalText reads the setting. Empty text, as from a variable, leaves it unset.
func (p *PublicURL) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	u, err := url.Parse(string(text))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || bytes.ContainsAny(text, "?#") {
		return errors.New("must be like https://events.example.com or https://example.com/t, with no login or query")
	}
	*p = PublicURL{u.Scheme, u.Host + strings.TrimRight(u.EscapedPath(), "/")}
	return nil
}

// publicURLOf works out where a request was sent.
func publicURLOf(r *route.Request) PublicURL { return PublicURL{protocolFor(r), r.Host + prefixOf(r)} }

const maxPrefixLength = 1000

var prefixSyntax = regexp.MustCompile(`^[\w.~%@:+=/-]+$`)

// prefixOf is the path that proxies have taken off the request's. It is believed from anyone, since it
// cannot lead to another host.
func prefixOf(r *route.Request) (prefix string) {
	for part := range strings.SplitSeq(r.Header("X-Forwarded-Prefix"), ",") {
		if part = strings.Trim(part, "/ \t"); len(part) <= maxPrefixLength && prefixSyntax.MatchString(part) {
			prefix += "/" + part
		}
	}
	return prefix
}

// protocolFor is what the browser SDK is to post with. A page on HTTPS may not post to http, and a
// proxy that ends TLS is often not in trusted_proxies. So any sign of HTTPS is believed: a client
// that lies about it misleads only itself.
func protocolFor(r *route.Request) string {
	forwarded, _, _ := strings.Cut(r.Header("X-Forwarded-Proto"), ",")
	if strings.EqualFold(strings.TrimSpace(forwarded), "https") {
		return "https"
	}
	// Browsers do let an HTTPS page call http on loopback, where a developer's server may be.
	if strings.HasPrefix(r.Header("Origin"), "https://") && !route.IsLoopback(r.Host) {
		return "https"
	}
	return r.Scheme
}
