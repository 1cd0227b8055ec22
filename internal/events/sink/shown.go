package sink

import (
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An HTTPRequest is one that a preview shows.
type HTTPRequest struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

// These headers have a login, or something that is worked out from one.
var loginHeader = regexp.MustCompile(`(?i)auth|key|token|secret|signature|cookie`)

// Show returns the request on one line, without the secrets. A body that is JSON is shown as that.
func (s Secrets) Show(r HTTPRequest) []byte {
	headers := map[string]string{}
	for name, value := range r.Headers {
		headers[name] = s.Hide(value)
		if loginHeader.MatchString(name) {
			headers[name] = hidden
		}
	}
	var body any = s.Hide(r.Body)
	if value := jsontext.Value(s.Hide(r.Body)); value.IsValid() {
		body = value
	}
	line, _ := json.Marshal(struct { // With these options it cannot fail.
		Method  string            `json:"method"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
		Body    any               `json:"body"`
	}{r.Method, s.Hide(r.URL), headers, body}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return line
}
