package compare

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	redacted = "[redacted]"
	// shortestSecret keeps a cookie such as theme=dark from blanking that word everywhere.
	shortestSecret = 6
	// maxSecrets bounds the work of looking for them.
	maxSecrets = 1000
)

var (
	secretName = regexp.MustCompile(`(?i:pass(word|wd|phrase|code)|secret|token|credential|cookie|session|signature|authoriz|authenticat|(api|access|private|write)[-_]?key|[cx]srf|jwt` +
		`|(card|cc)[-_]?(num|no$)|credit[-_]?card|security[-_]?code|cv[vc]|iban)` +
		`|(^|[^A-Za-z])(?i:auth|key|sid|sig|pwd|pass|otp|pin|pan|ssn)($|[^a-z])`)
	// secretShape is what is a credential under any name: a scheme's token, a JWT, a URL's password.
	secretShape = regexp.MustCompile(`\b(?:Bearer|Basic) [\w.~+/=-]{8,}|\beyJ[\w-]+\.[\w-]+\.[\w-]*|//[^/\s:@"]*:[^/\s@"]+@`)
	// assignment finds a name before a value, in a query, a form, a tag or source code.
	assignment = regexp.MustCompile(`([\w.%\[\]-]+)\\?["']?\s*(?:[=:]|\s(?:value|content)=)\s*`)
	assigned   = regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|[^\s&;,<>]+)`)
	// enclosed finds the text that follows an XML tag.
	enclosed = regexp.MustCompile(`<([\w:.-]+)[^<>]*>([^<]+)`)
)

// A Redactor hides the credentials and card numbers of one exchange: values with telling names, values of telling
// shapes, and the same values wherever else they turn up.
type Redactor struct {
	extra    []string
	secrets  map[string]bool
	replacer *strings.Replacer
}

// NewRedactor returns a Redactor that has yet to see the exchange. Let it [Redactor.Study] every
// message before it shows one.
func (r *Rules) NewRedactor() *Redactor {
	return &Redactor{extra: r.Redact, secrets: map[string]bool{}}
}

func (x *Redactor) isSecret(name string) bool {
	return secretName.MatchString(name) || slices.ContainsFunc(x.extra, func(extra string) bool { return strings.EqualFold(extra, name) })
}

// StudyValue notes a value if its name says that it is secret.
func (x *Redactor) StudyValue(name, value string) {
	if x.isSecret(name) {
		x.remember(value)
	}
}

// Study notes the secrets in a message.
func (x *Redactor) Study(header http.Header, body []byte) {
	for name, values := range header {
		for _, value := range values {
			x.studyText(value)
			if x.isSecret(name) {
				x.studyCredential(name, value)
			}
		}
	}
	if v, ok := parseJSON(body); ok {
		x.studyJSON(v, false)
	} else {
		x.studyText(string(body))
	}
}

func (x *Redactor) studyCredential(header, value string) {
	x.remember(value)
	if scheme, token, ok := strings.Cut(value, " "); ok && !strings.Contains(header, "Cookie") {
		x.remember(token)
		if pair, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "Basic") {
			user, password, _ := strings.Cut(string(pair), ":")
			x.remember(cmp.Or(password, user))
		}
	}
	if header == "Set-Cookie" {
		value, _, _ = strings.Cut(value, ";")
	}
	for pair := range strings.SplitSeq(value, ";") {
		_, cookie, _ := strings.Cut(pair, "=")
		x.remember(cookie)
	}
}

func (x *Redactor) studyJSON(v any, secret bool) {
	switch v := v.(type) {
	case string:
		x.studyText(v)
		if secret {
			x.remember(v)
		}
	case []any:
		for _, element := range v {
			x.studyJSON(element, secret)
		}
	case map[string]any:
		for key, member := range v {
			x.studyJSON(member, secret || x.isSecret(key))
		}
	}
}

func (x *Redactor) studyText(s string) { x.hideNamed(s, x.remember) }

func (x *Redactor) remember(secret string) {
	secret = strings.Trim(secret, ` "'`)
	if len(secret) < shortestSecret || len(x.secrets) >= maxSecrets {
		return
	}
	x.secrets[secret], x.secrets[url.QueryEscape(secret)] = true, true
	if plain, err := url.QueryUnescape(secret); err == nil && len(plain) >= shortestSecret {
		x.secrets[plain] = true
	}
}

// hideNamed returns s without the values that follow a secret name, and passes those to found.
func (x *Redactor) hideNamed(s string, found func(string)) string {
	var b strings.Builder
	done := 0
	for _, m := range assignment.FindAllStringSubmatchIndex(s, -1) {
		name := s[m[2]:m[3]]
		// In a query, code is OAuth's. Elsewhere it names an error.
		oauth := name == "code" && m[2] > 0 && strings.ContainsRune("?&", rune(s[m[2]-1]))
		if m[0] < done || !oauth && !x.isSecret(name) {
			continue
		}
		if value := assigned.FindString(s[m[1]:]); value != "" {
			found(value)
			b.WriteString(s[done:m[1]] + redacted)
			done = m[1] + len(value)
		}
	}
	b.WriteString(s[done:])
	return enclosed.ReplaceAllStringFunc(b.String(), func(whole string) string {
		m := enclosed.FindStringSubmatch(whole)
		if !x.isSecret(m[1]) {
			return whole
		}
		found(m[2])
		return strings.TrimSuffix(whole, m[2]) + redacted
	})
}

// Text returns s without credentials.
func (x *Redactor) Text(s string) string {
	if x.replacer == nil {
		// Longest first, so that a secret which starts with another is hidden whole.
		var pairs []string
		for _, secret := range slices.SortedFunc(maps.Keys(x.secrets), func(a, b string) int { return len(b) - len(a) }) {
			pairs = append(pairs, secret, redacted)
		}
		x.replacer = strings.NewReplacer(pairs...)
	}
	return x.hideNamed(x.replacer.Replace(hideCards(secretShape.ReplaceAllLiteralString(s, redacted))), func(string) {})
}

// json returns a copy of v without credentials.
func (x *Redactor) json(v any) any {
	switch v := v.(type) {
	case string:
		return x.Text(v)
	case number:
		if hideCards(string(v)) != string(v) {
			return redacted
		}
	case []any:
		clean := make([]any, len(v))
		for i, element := range v {
			clean[i] = x.json(element)
		}
		return clean
	case map[string]any:
		clean := make(map[string]any, len(v))
		for key, member := range v {
			if x.isSecret(key) {
				member = redacted
			}
			clean[x.Text(key)] = x.json(member)
		}
		return clean
	}
	return v
}
