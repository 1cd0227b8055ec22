package load

import (
	"fmt"
	"net/url"
	"strings"
)

const maxURLs = 100_000

// SetURLs reads a text with a path or a URL on each line, which every target is then asked for in
// turn. If the lines are URLs of one server, it returns that server, to stand in for a target.
func (w *Workload) SetURLs(text string) (server string, err error) {
	number, servers := 0, map[string]bool{}
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")) {
		number++
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		u, err := url.Parse(line)
		isPath := line[0] == '/' && err == nil && u.Host == ""
		isURL := err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
		if !isPath && !isURL { // The line is not quoted, as it may hold a token.
			return "", fmt.Errorf("line %d must be a path that starts with /, or a URL that starts with http:// or https://", number)
		}
		if isURL {
			server = (&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}).String()
			servers[server] = true
		}
		w.urls = append(w.urls, u)
	}
	switch {
	case len(w.urls) == 0 || len(w.urls) > maxURLs:
		return "", fmt.Errorf("the file has %d URLs, and must have from 1 to %d", len(w.urls), maxURLs)
	case len(servers) > 1:
		return "", fmt.Errorf("the file names %d servers; name each as a target, and list only the paths", len(servers))
	}
	return server, nil
}

// urlsAt lists what a target is asked for.
func (w *Workload) urlsAt(target *url.URL) []*url.URL {
	if w.urls == nil {
		return []*url.URL{target}
	}
	all := make([]*url.URL, len(w.urls))
	for i, u := range w.urls {
		all[i] = &url.URL{Scheme: target.Scheme, User: target.User, Host: target.Host, Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery}
	}
	return all
}

// describe is the endpoint's URL as reports have it.
func (e *endpoint) describe() string {
	first := withoutQuery(*e.requests[0].URL)
	if len(e.requests) == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, len(e.requests)-1)
}
