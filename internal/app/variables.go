package app

import (
	"slices"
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
	if text, _ := lookup(keysVariable); strings.TrimSpace(text) != "" {
		c.replaceKeys(at.Key("sources"), text)
	}
	override("HOTPATH_SINKS", at.Key("sinks"), func(text string) {
		c.enableIngest().Sinks = pairs(text, at.Key("sinks"), func(name, url string) deliver.Config {
			return newSinkConfig(name, config.URL(url))
		})
	})
}

const keysVariable = "HOTPATH_WRITE_KEYS"

// replaceKeys gives the sources the keys in text, and no others. A source that it names keeps its other
// settings, so that a new key lifts no rule.
func (c *Config) replaceKeys(at config.Place, text string) {
	inFile := c.enableIngest().Sources
	at.Attribute(keysVariable)
	keys := map[string][]config.Secret{}
	names := pairs(text, at, func(name, key string) string {
		keys[name] = append(keys[name], config.Secret(key))
		return name
	})

	var sources []ingest.Source
	var places []int // in the file
	indexOf := func(name string) int {
		return slices.IndexFunc(sources, func(s ingest.Source) bool { return s.Name == name })
	}
	for i, source := range inFile {
		first := indexOf(source.Name)
		switch {
		case keys[source.Name] == nil && len(source.Keys()) > 0:
			c.keyless = append(c.keyless, source.Name)
		case first < 0 || len(sources[first].Differences(source)) > 0: // Check refuses the second.
			sources, places = append(sources, source), append(places, i)
		}
	}
	at.KeepItems(places)
	for _, name := range names {
		if indexOf(name) < 0 {
			at.Index(len(sources)).SetBy(keysVariable)
			sources = append(sources, ingest.Source{Name: name})
		}
		i := indexOf(name)
		sources[i].WriteKey, sources[i].WriteKeys = "", keys[name]
		at.Index(i).Key("write_keys").SetBy(keysVariable)
	}
	c.Ingest.Sources = sources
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
