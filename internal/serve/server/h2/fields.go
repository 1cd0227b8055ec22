package h2

import (
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
)

// commonNames has the headers of the busiest replies in lower case, to spare them an allocation each.
var commonNames = func() map[string]string {
	names := map[string]string{}
	for name := range strings.FieldsSeq(`
		Access-Control-Allow-Credentials Access-Control-Allow-Origin Access-Control-Expose-Headers Cache-Control
		Content-Encoding Content-Length Content-Type Date ETag Hotpath-Stale Hotpath-Version Vary`) {
		names[name] = strings.ToLower(name)
	}
	return names
}()

// lowerName returns a header's name as HTTP/2 writes it, or "" if it is not valid.
func lowerName(name string) string {
	if lower, ok := commonNames[name]; ok {
		return lower
	}
	if !httpguts.ValidHeaderFieldName(name) {
		return ""
	}
	return strings.ToLower(name)
}

// safeValue puts spaces for control characters, so that no proxy can take a value for two headers.
func safeValue(value string) string {
	if httpguts.ValidHeaderFieldValue(value) {
		return value
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, value)
}

func statusText(status int) string {
	if status == http.StatusOK {
		return "200"
	}
	return strconv.Itoa(status)
}
