package actions

import (
	"slices"

	"hotpath/internal/events/sink"
)

func (c *Config) secrets(tokens ...string) sink.Secrets {
	values := append(tokens, string(c.OAuth.ClientSecret), string(c.OAuth.RefreshToken), string(c.OAuth.AccessToken))
	for _, value := range c.Env {
		values = append(values, string(value))
	}
	values = append(values, sink.SecretsInJSON(c.Settings, c.summary.Passwords...)...)
	var logins []string // Any two may make one for Basic authentication.
	for _, user := range values {
		for _, password := range values {
			if user != "" && password != "" {
				logins = append(logins, user+":"+password)
			}
		}
	}
	for _, s := range c.Subscriptions {
		values = append(values, sink.SecretsInJSON(s.Mapping)...)
	}
	return sink.NewSecrets(slices.Concat(values, logins)...)
}
