package carve

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"hotpath/internal/platform/tracing"
)

// What the auth check is sent.
const (
	authHeaders = "headers" // a GET with the request's headers
	authFull    = "full"    // the request's own method and body too
	authNone    = "none"    // the route has no check, on purpose
)

// maxAuthBody is how much of a passed check's body is read, so that its connection can be reused.
const maxAuthBody = 64 << 10

// authorize asks the monolith whether the request may reach the candidate. It returns either the
// headers that the monolith grants it, or the monolith's refusal. body is the request's, and counts
// only with `auth_request: full`.
func (r *carvedRoute) authorize(ctx context.Context, request *http.Request, body []byte) (granted http.Header, refusal *http.Response, err error) {
	if r.Auth == "" {
		return nil, nil, nil
	}
	ctx, span := tracing.StartChild(ctx, "auth check")
	defer span.End()
	response, err := r.monolith.RoundTrip(r.authCheck(request, body).WithContext(ctx))
	if failure := failureOf(ctx, response, err); failure != nil {
		span.Fail(kindOf(failure))
	}
	if err != nil || response.StatusCode/100 != 2 {
		return nil, response, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAuthBody)
	return response.Header, nil, nil
}

func (r *carvedRoute) authCheck(request *http.Request, body []byte) *http.Request {
	u, _ := url.ParseRequestURI(r.Auth) // It was checked.
	check := &http.Request{Method: http.MethodGet, URL: u, Host: request.Host, Header: http.Header{}}
	full := r.AuthRequest == authFull
	for name, values := range request.Header {
		// With If-None-Match a pass would be a 304.
		aboutTarget := strings.HasPrefix(name, "If-") || name == "Range" || name == "Upgrade" || name == "Connection"
		aboutBody := strings.HasPrefix(name, "Content-")
		if !aboutTarget && (full || !aboutBody) {
			check.Header[name] = values
		}
	}
	check.Header.Set("X-Forwarded-Method", request.Method)
	check.Header.Set("X-Forwarded-Uri", request.URL.RequestURI())
	if !full {
		return check
	}
	// The check may use up a token, so it is sent twice only if the request may be.
	check.Method, check.GetBody = request.Method, request.GetBody
	if len(body) > 0 {
		check.Body, check.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return check
}

// forCandidate returns a copy of the request, addressed to the candidate.
func (r *carvedRoute) forCandidate(ctx context.Context, request *http.Request, granted http.Header) *http.Request {
	out := again(ctx, request)
	out.URL, out.Trailer = r.target.url(request.URL), request.Trailer
	// Mounted handlers obey this, so with it any user could make them fail and trip the route for all.
	out.Header.Del("X-Timeout-Ms")
	if len(r.forgeable) > 0 {
		maps.DeleteFunc(out.Header, func(sent string, _ []string) bool { return r.forgeable[foldHeader(sent)] })
		// Some servers read trailers as headers, and their names are not known until the body has gone.
		out.Trailer = nil
	}
	for _, name := range r.AuthHeaders {
		for _, value := range granted.Values(name) {
			out.Header.Add(name, value)
		}
	}
	return out
}

// forgeableHeaders lists the headers that a route's candidate may trust to be the monolith's. One server
// often has several routes, and cannot tell which a request came by, so those of every route count.
// Authorization and Cookie are the user's own to send, unless this route grants them.
func forgeableHeaders(own *RouteConfig, all []RouteConfig) map[string]bool {
	forgeable := map[string]bool{}
	for _, r := range all {
		for _, name := range r.AuthHeaders {
			name = foldHeader(name)
			if r.Name == own.Name || name != "authorization" && name != "cookie" {
				forgeable[name] = true
			}
		}
	}
	return forgeable
}

// foldHeader makes one name of all that a server may take for the same: Python and Ruby read _ as -,
// and PHP a dot too.
func foldHeader(name string) string {
	return strings.Map(func(c rune) rune {
		if c == '_' || c == '.' {
			return '-'
		}
		return unicode.ToLower(c)
	}, name)
}

// addGranted gives a reply what the user is to get from the check's: its cookies, ahead of the
// reply's own so that those win, and the headers that the route copies.
func (r *carvedRoute) addGranted(reply, granted http.Header) {
	addCookies(reply, granted)
	for _, name := range r.AuthReplyHeaders {
		name = http.CanonicalHeaderKey(name)
		if values := granted[name]; values != nil && name != "Set-Cookie" {
			reply[name] = values
		}
	}
}

func addCookies(reply, granted http.Header) {
	if cookies := granted["Set-Cookie"]; cookies != nil {
		reply["Set-Cookie"] = slices.Concat(cookies, reply["Set-Cookie"])
	}
}

// A failureAfterCheck is a request that passed its check and then got no reply. The check may have
// moved the user to a new session, so its cookies still have to reach the user.
type failureAfterCheck struct {
	error
	granted http.Header
}

func (e failureAfterCheck) Unwrap() error { return e.error }
