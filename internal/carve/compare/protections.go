package compare

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// protections has the caching, cookie, CORS and security headers. If the monolith sends one, the
// candidate must too. Each has a function that lists what it promises, without the spelling, the
// order or the parts that differ from one reply to the next.
var protections = map[string]func(values []string) []string{
	"Cache-Control": tokens, "Cdn-Cache-Control": tokens, "Surrogate-Control": tokens, "Pragma": tokens,
	"Expires": presence, "Vary": varies,

	"Set-Cookie": cookies, "Clear-Site-Data": tokens,

	"Access-Control-Allow-Origin": tokens, "Access-Control-Allow-Credentials": tokens, "Access-Control-Allow-Methods": tokens,
	"Access-Control-Allow-Headers": tokens, "Access-Control-Expose-Headers": tokens, "Access-Control-Max-Age": tokens,

	"Content-Security-Policy": directives, "Content-Security-Policy-Report-Only": directives, "Strict-Transport-Security": directives,
	"Content-Disposition": disposition, "Permissions-Policy": tokens, "Referrer-Policy": tokens,
	"X-Content-Type-Options": tokens, "X-Frame-Options": tokens,
	"Cross-Origin-Embedder-Policy": tokens, "Cross-Origin-Opener-Policy": tokens, "Cross-Origin-Resource-Policy": tokens,
}

var protectionNames = slices.Sorted(maps.Keys(protections))

func split(values []string, separators string) (parts []string) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(separators, r) }
	for part := range strings.FieldsFuncSeq(strings.ToLower(strings.Join(values, separators[:1])), isSeparator) {
		if words := strings.Fields(part); len(words) > 0 {
			parts = append(parts, strings.Join(words, " "))
		}
	}
	return parts
}

func tokens(values []string) []string { return split(values, ",") }

func presence(values []string) []string { return make([]string, min(1, len(values))) }

// varies leaves out Accept-Encoding, which only a side that compresses needs.
func varies(values []string) []string {
	return slices.DeleteFunc(tokens(values), func(name string) bool { return name == "accept-encoding" })
}

var nonce = regexp.MustCompile(`'nonce-[^']*'`)

func directives(values []string) []string {
	parts := split(values, ";,")
	for i, part := range parts {
		parts[i] = nonce.ReplaceAllString(part, "'nonce'")
	}
	return parts
}

// disposition matters if it keeps a browser from showing the body as a page.
func disposition(values []string) []string {
	return slices.DeleteFunc(split(values, ";"), func(part string) bool { return part != "attachment" })
}

// cookies leaves out each cookie's value and lifetime.
func cookies(values []string) (described []string) {
	for _, value := range values {
		c, err := http.ParseSetCookie(value)
		if err != nil {
			described = append(described, "a cookie that does not parse")
			continue
		}
		attributes := http.Cookie{Name: "c", Domain: c.Domain, Path: c.Path, Secure: c.Secure, HttpOnly: c.HttpOnly, SameSite: c.SameSite}
		described = append(described, fmt.Sprintf("%s (%s)", c.Name, strings.TrimLeft(attributes.String(), "c=; ")))
	}
	return described
}

// loosens reports whether a part that is added to a header can overrule the parts that were there.
func loosens(header, part string) bool {
	switch header {
	case "Cache-Control":
		return part == "public" || strings.HasPrefix(part, "s-maxage=") && part != "s-maxage=0"
	case "Content-Security-Policy": // script-src takes the place of default-src, and script-src-elem of both.
		directive, sources, _ := strings.Cut(part, " ")
		return strings.Contains(directive, "-src") && sources != "'none'"
	case "Referrer-Policy": // The last value counts.
		return part != "no-referrer"
	}
	return false
}

// lostProtections lists the protections of left that right lacks or overrules, in whole or in part.
func (r *Rules) lostProtections(left, right http.Header) (found []Difference) {
	for _, name := range protectionNames {
		isNamed := func(listed string) bool { return strings.EqualFold(listed, name) }
		if left[name] == nil || slices.ContainsFunc(r.Headers, isNamed) || slices.ContainsFunc(r.IgnoreHeaders, isNamed) {
			continue
		}
		wanted, got := r.promises(left, name), r.promises(right, name)
		isLost := func(promise string) bool { return !slices.Contains(got, promise) }
		isLoosening := func(part string) bool { return !slices.Contains(wanted, part) && loosens(name, part) }
		if !slices.ContainsFunc(wanted, isLost) && !slices.ContainsFunc(got, isLoosening) {
			continue
		}
		d := headerDifference(name, left, right)
		if name == "Set-Cookie" && got != nil { // Its values are secret, but what it promises is not.
			d.names, d.left, d.right = nil, text(strings.Join(wanted, ", ")), text(strings.Join(got, ", "))
		}
		found = append(found, d)
	}
	return found
}

func (r *Rules) promises(h http.Header, name string) []string {
	var values []string
	for _, value := range h[name] {
		values = append(values, r.mask(value))
	}
	return protections[name](values)
}
