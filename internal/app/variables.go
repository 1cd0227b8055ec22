package app

import (
	"strings"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
)

// applyVariables lets the HOTPATH_* variables override the file.
func (c *Config) applyVariables(at config.Place, lookup func(variable string) (string, bool)) {
	override := func(variable string, at config.Place, set func(value string)) {
		value, _ := lookup(variable)
		value = strings.TrimSpace(value)
		if value != "" {
			at.SetBy(variable)
			set(value)
		}
	}
	override("HOTPATH_DATA_DIR", at.Key("data_dir"), func(dir string) { c.DataDir = dir })

	at = at.Key("ingest")
	override("HOTPATH_ACK", at.Key("ack"), func(ack string) { c.enableIngest().Ack = ack })
	override("HOTPATH_WRITE_KEYS", at.Key("sources"), func(text string) {
		c.enableIngest().Sources = pairs(text, at.Key("sources"), func(name, key string) ingest.Source {
			return ingest.Source{Name: name, WriteKey: config.Secret(key)}
		})
	})
	override("HOTPATH_SINKS", at.Key("sinks"), func(text string) {
		c.enableIngest().Sinks = pairs(text, at.Key("sinks"), func(name, url string) deliver.Config {
			return newSinkConfig(name, config.URL(url))
		})
	})
}

// defaultBrowserSDK lets an image say where its copy of the SDK is. Since the user did not set that
// variable, it neither overrides the file nor turns ingest on.
func (c *Config) defaultBrowserSDK(at config.Place) {
	const variable = "HOTPATH_BROWSER_SDK"
	name, _ := c.loader.lookup(variable)
	if name != "" && !at.IsSet() {
		at.SetBy(variable)
		c.Ingest.BrowserSDK = name
	}
}

// pairs reads name=value pairs between spaces. Its problems quote nothing: what lacks a name may
// be a key, or a URL with a password.
func pairs[T any](text string, at config.Place, item func(name, value string) T) (items []T) {
	for i, pair := range strings.Fields(text) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || strings.Contains(name, ":") || strings.Trim(value, "=") == "" {
			at.Failf("item %d must be name=value, with spaces between items", i+1)
			continue
		}
		items = append(items, item(name, value))
	}
	return items
}
