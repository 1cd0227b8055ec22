package sink

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Shorter text, such as a version or a region, is no secret, and hiding it would garble every message.
const leastSecret = 4

// maxQuoted is how much of a destination's own error is shown.
const maxQuoted = 300

// Secrets hides what a sink's settings hold in text that a destination has written, which may echo the request.
type Secrets struct{ replacer *strings.Replacer }

// NewSecrets knows each value as it is, and as a URL, JSON or a Basic login would carry it.
func NewSecrets(values ...string) Secrets {
	var forms []string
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
		pairs = append(pairs, form, "***")
	}
	return Secrets{strings.NewReplacer(pairs...)}
}

// Hide returns the text without them.
func (s Secrets) Hide(text string) string { return s.replacer.Replace(text) }

// Quote returns the start of a destination's text, on one line and fit for a terminal.
func (s Secrets) Quote(text string) string {
	return fmt.Sprintf("%.*q", maxQuoted, strings.Join(strings.Fields(s.Hide(text)), " "))
}
