package webhook

import (
	"strings"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/rawjson"
)

// leastPathSecret tells a token in a URL's path, as Slack has, from a word such as "events".
const leastPathSecret = 12

// secrets takes every value that a request carries from the settings for one, since any may be a key.
func (c *Config) secrets(u config.URL) sink.Secrets {
	values := strings.Fields(string(c.Secret))
	for _, value := range c.Headers {
		// Of "Bearer TOKEN", a receiver may echo only the token.
		values = append(values, string(value), string(value[strings.LastIndex(string(value), " ")+1:]))
	}
	if parsed, err := u.Parse(); err == nil {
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
	}
	return sink.NewSecrets(appendConstants(values, string(c.Body+" "+c.Batch))...)
}

// appendConstants appends the strings in JSON that are values, and have no placeholder.
func appendConstants(values []string, json string) []string {
	for {
		start := strings.IndexByte(json, '"')
		if start < 0 {
			return values
		}
		end, _ := rawjson.StringEnd(json, start)
		text := rawjson.Text(json[start:end])
		json = json[end:]
		if !strings.HasPrefix(json, ":") && !strings.Contains(text, "{{") {
			values = append(values, text)
		}
	}
}
