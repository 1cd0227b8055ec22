package webhook

import (
	"strings"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/rawjson"
)

// secrets takes every value that a request carries from the settings for one, since any may be a key.
func (c *Config) secrets(u config.URL) sink.Secrets {
	return sink.NewSecrets(appendConstants(c.secretsOutsideBody(u), string(c.Body+" "+c.Batch))...)
}

func (c *Config) secretsOutsideBody(u config.URL) []string {
	values := append(sink.SecretsInURL(u), strings.Fields(string(c.Secret))...)
	for _, value := range c.Headers {
		values = append(values, string(value))
	}
	return values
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
