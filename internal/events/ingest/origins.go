package ingest

import (
	"fmt"
	"regexp"
	"strings"
)

// An Origin is a page's scheme, host and port. The host may start with "*.", and the port may be "*".
type Origin struct {
	// suffix follows the subdomains, if there may be any. Otherwise prefix is all that there is.
	prefix, suffix string
	anyPort        bool
}

var (
	originSyntax = regexp.MustCompile(`^([a-z][a-z0-9+.-]*://)(\*\.)?([a-z0-9_.-]+|\[[0-9a-f:]+\])(:\d{1,5}|:\*)?/?$`)
	portAtEnd    = regexp.MustCompile(`:\d+$`)
)

// UnmarshalText reads a pattern.
func (o *Origin) UnmarshalText(text []byte) error {
	if string(text) == "null" { // as from a file, or a sandboxed frame
		*o = Origin{prefix: "null"}
		return nil
	}
	match := originSyntax.FindStringSubmatch(strings.ToLower(string(text)))
	if match == nil {
		return fmt.Errorf("%q must be like https://example.com, https://*.example.com or http://localhost:*, with no path", text)
	}
	scheme, subdomains, host, port := match[1], match[2], match[3], match[4]
	*o = Origin{anyPort: port == ":*"}
	// A browser leaves out the scheme's own port.
	if o.anyPort || scheme+port == "https://:443" || scheme+port == "http://:80" {
		port = ""
	}
	if subdomains == "" {
		o.prefix = scheme + host + port
	} else {
		o.prefix, o.suffix = scheme, "."+host+port
	}
	return nil
}

// matches takes an Origin header.
func (o Origin) matches(header string) bool {
	header = strings.ToLower(header)
	if o.anyPort {
		header = portAtEnd.ReplaceAllString(header, "")
	}
	if o.suffix == "" {
		return header == o.prefix
	}
	rest, hasScheme := strings.CutPrefix(header, o.prefix)
	subdomains, hasDomain := strings.CutSuffix(rest, o.suffix)
	return hasScheme && hasDomain && subdomains != "" && !strings.ContainsAny(subdomains, "/:@")
}
