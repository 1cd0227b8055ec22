package sink

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/platform/config"
)

// Shorter text, such as a version or a region, is no secret, and hiding it would garble every message.
const leastSecret = 4

const hidden = "***"

// maxQuoted is how much of a destination's own error is shown.
const maxQuoted = 300

// Secrets hides what a sink's settings hold in text that a destination has written, which may echo the request.
type Secrets struct{ replacer *strings.Replacer }

// NewSecrets knows each value as it is, and as a URL, JSON or a Basic login would carry it.
func NewSecrets(values ...string) Secrets {
	var forms []string
	for _, value := range values { // Of "Bearer TOKEN", a receiver may echo only the token.
		values = append(values, value[strings.LastIndex(value, " ")+1:])
	}
	for _, value := range values {
		if len(value) < leastSecret {
			continue
		}
		quoted, _ := jsontext.AppendQuote(nil, value)
		forms = append(forms, value, url.QueryEscape(value), string(quoted[1:len(quoted)-1]), strings.ReplaceAll(value, "/", `\/`))
		for _, login := range []string{value, value + ":"} {
			forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(login)))
		}
	}
	// The first that matches wins, and one may begin with another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, hidden)
	}
	return Secrets{strings.NewReplacer(pairs...)}
}

// leastPathSecret tells a token in a URL's path, as Slack has, from a word such as "events".
const leastPathSecret = 12

// SecretsInURL returns the parts of a URL that may be secret.
func SecretsInURL(u config.URL) (values []string) {
	parsed, err := u.Parse()
	if err != nil {
		return nil
	}
	password, _ := parsed.User.Password()
	values = append(values, parsed.User.Username(), password, parsed.User.Username()+":"+password)
	for _, parameter := range parsed.Query() {
		values = append(values, parameter...)
	}
	for part := range strings.SplitSeq(parsed.Path, "/") {
		if len(part) >= leastPathSecret {
			values = append(values, part)
		}
	}
	return values
}

var secretName = regexp.MustCompile(`(?i)key$|secret|token|passw|auth|credential|header`)

// SecretsInJSON returns the values that look secret by their keys or are under one of those given, and the secrets of any URL.
func SecretsInJSON(setting config.JSON, keys ...string) (values []string) {
	var collect func(value gjson.Result, isSecret bool)
	collect = func(value gjson.Result, isSecret bool) {
		switch {
		case value.Type == gjson.JSON:
			for key, member := range value.ForEach {
				collect(member, isSecret || secretName.MatchString(key.Str) || slices.Contains(keys, key.Str))
			}
		case isSecret && !value.IsBool():
			values = append(values, value.String())
		case strings.HasPrefix(value.Str, "http"):
			values = append(values, SecretsInURL(config.URL(value.Str))...)
		}
	}
	collect(gjson.Parse(string(setting)), false)
	return values
}

// Hide returns the text without them.
func (s Secrets) Hide(text string) string { return s.replacer.Replace(text) }

// Quote returns the start of a destination's text, on one line and fit for a terminal.
func (s Secrets) Quote(text string) string {
	return fmt.Sprintf("%.*q", maxQuoted, strings.Join(strings.Fields(s.Hide(text)), " "))
}
