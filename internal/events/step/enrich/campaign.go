package enrich

import (
	"bytes"
	"net/url"
	"strings"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
)

// Campaign is the action `campaign`.
type Campaign struct{ step.On }

// Build implements step.Action.
func (c *Campaign) Build(config.Place, *step.Scope) step.Step { return c }

// Apply implements step.Step.
func (*Campaign) Apply(e *step.Event) step.Verdict {
	if !bytes.Contains(e.Line, []byte("utm_")) || !lacks(e, "campaign") {
		return step.Pass
	}
	query := pageQuery(e)
	pairs := make([]string, 0, 2*len(event.CampaignParameters))
	for _, p := range event.CampaignParameters {
		pairs = append(pairs, p.Key, parameter(query, p.Name))
	}
	fill(e, "campaign", objectOf(pairs...))
	return step.Pass
}

// pageQuery also finds one in the fragment, where a single-page app may have it.
func pageQuery(e *step.Event) string {
	places := [][]string{{"context", "page", "url"}, {"context", "page", "search"}, {"properties", "url"}, {"properties", "search"}}
	if string(e.Text("type")) != "page" {
		places = places[:2] // The url of any other event may be a link's or a product's.
	}
	for _, keys := range places {
		_, query, _ := strings.Cut(string(e.Text(keys...)), "?")
		query, _, _ = strings.Cut(query, "#")
		if strings.Contains(query, "utm_") {
			return query
		}
	}
	return ""
}

// parameter returns the first value. Unlike url.ParseQuery, it keeps one with a bare % or semicolon.
func parameter(query, name string) string {
	for pair := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(pair, "=")
		if strings.TrimPrefix(key, "amp;") != name { // A link copied from HTML has &amp;.
			continue
		}
		if unescaped, err := url.QueryUnescape(value); err == nil {
			return unescaped
		}
		return strings.ReplaceAll(value, "+", " ")
	}
	return ""
}
