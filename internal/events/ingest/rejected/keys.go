package rejected

import (
	"bytes"
	"regexp"
	"slices"
)

// Each has a literal start, which keeps the search through a large body quick.
var (
	writeKeyMember    = regexp.MustCompile(`"writeKey"\s*:\s*"[^"]*`)
	writeKeyParameter = regexp.MustCompile(`writeKey=[^&"\\]*`)
	appIDMember       = regexp.MustCompile(`"appId"\s*:\s*"[^"]*`)
)

// withoutKeys blanks every writeKey, and every appId that is a write key.
func withoutKeys(body []byte, isKey func(string) bool) []byte {
	for _, pattern := range []*regexp.Regexp{writeKeyMember, writeKeyParameter, appIDMember} {
		if !pattern.Match(body) {
			continue
		}
		body = pattern.ReplaceAllFunc(body, func(found []byte) []byte {
			start := max(bytes.LastIndexByte(found, '"'), len("writeKey=")-1) + 1
			value := string(found[start:])
			if pattern == appIDMember && !isKey(value) {
				return found
			}
			return slices.Concat(found[:start], []byte("[redacted]"))
		})
	}
	return body
}
