package config

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

// A URL names a back end and may hold credentials. It prints without its user, password and query,
// and for HTTP without its path, where many webhooks have their token. Convert it to string to use
// it. It stays text because url.Parse refuses a list of hosts.
type URL string

// URLs are written as one URL, or as a list.
type URLs []URL

func (all URLs) String() string {
	shown := make([]string, len(all))
	for i, u := range all {
		shown[i] = u.String()
	}
	return strings.Join(shown, ", ")
}

// Scheme is the part before "://", in lower case, or "" if there is none.
func (u URL) Scheme() string {
	scheme, _, ok := strings.Cut(string(u), "://")
	if !ok {
		return ""
	}
	return strings.ToLower(scheme)
}

func (u URL) String() string {
	scheme, rest := u.Scheme(), string(u)
	if scheme == "file" {
		return rest
	}
	prefix := ""
	if _, after, ok := strings.Cut(rest, "://"); ok {
		prefix, rest = scheme+"://", after
	}
	end := strings.IndexAny(rest+"/", "/?#")
	host, path := rest[strings.LastIndex(rest[:end], "@")+1:end], rest[end:]
	if strings.Contains(path, "@") { // which may end a password that has one of those characters
		return prefix + redacted
	}
	path = path[:strings.IndexAny(path+"?", "?#")]
	if len(path) > 1 && strings.HasPrefix(scheme, "http") {
		path = "/..."
	}
	return prefix + host + path
}

// GoString keeps credentials out of %#v.
func (u URL) GoString() string { return u.String() }

// MarshalText keeps credentials out of JSON and logs.
func (u URL) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// Parse is url.Parse with an error that quotes no part of the URL.
func (u URL) Parse() (*url.URL, error) {
	parsed, err := url.Parse(string(u))
	if err != nil {
		return nil, errors.New("is not a valid URL; check its port, and percent-encode special characters in a password")
	}
	return parsed, nil
}

// FileURL is the URL of a local path.
func FileURL(path string) URL {
	return URL("file://" + strings.ReplaceAll(filepath.ToSlash(path), "%", "%25"))
}

// FilePath is the local path in a file:// URL. file://events is relative, file:///srv/events is not.
func (u URL) FilePath() string {
	_, path, _ := strings.Cut(string(u), "://")
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	return filepath.FromSlash(path)
}

// CheckURL reports a URL that is missing or has none of the given schemes. It returns the URL, with
// a relative file:// path resolved against the config file's folder.
func (p Place) CheckURL(u URL, schemes ...string) URL {
	for _, scheme := range schemes {
		switch {
		case u.Scheme() != scheme:
		case len(u) == len(scheme)+len("://"):
			p.Failf("%q names nothing after the scheme", u)
			return u
		case scheme == "file":
			return FileURL(p.Path(u.FilePath()))
		default:
			return u
		}
	}
	if u == "" {
		p.Failf("is required")
	} else {
		p.Failf("%q must start with one of %s://", u, strings.Join(schemes, "://, "))
	}
	return u
}
