package actions

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
)

// Config has an actions:// sink's own settings.
type Config struct {
	// Settings are the destination's own, such as its API key. `hotpath destinations NAME` lists them.
	Settings config.JSON `yaml:"settings"`
	// Subscriptions say which events go to which of the destination's actions. Without them it has its presets, as in
	// Segment.
	Subscriptions []Subscription `yaml:"subscriptions"`
	// OAuth is the login for a destination that needs one, from an app of your own at the vendor.
	OAuth OAuth `yaml:"oauth"`
	// Env has variables that Segment sets on its own servers, such as Meta's `ACTIONS_FB_CAPI_SYSTEM_USER_TOKEN`.
	Env map[string]config.Secret `yaml:"env"`
	// Endpoint is an origin, such as `http://127.0.0.1:9000`, that gets every request in place of the vendor. Each
	// keeps its path, query and `Host` header, and no other connection is allowed.
	Endpoint config.URL   `yaml:"endpoint"`
	Pace     sink.Pace    `yaml:",inline"`
	Wait     sink.Timeout `yaml:",inline"`

	// Installed stands for the package's place and version.
	Installed config.Fingerprint `diff:"actions_package"`

	// The rest is set by Check.
	name, packageDir, tokenDir string
	summary                    summary
}

// A Subscription says which events an action gets, and what it makes of them.
type Subscription struct {
	// Action names one of the destination's actions.
	Action string `yaml:"action"`
	// Subscribe chooses the action's events, with a query in Segment's FQL such as `type = "track"`. The default is
	// the action's own.
	Subscribe string `yaml:"subscribe"`
	// Mapping fills the action's fields, with Segment's `@path`, `@if` and `@template`. It is laid over the defaults
	// that `hotpath destinations NAME ACTION` shows.
	Mapping config.JSON `yaml:"mapping"`
}

// OAuth is a login that somebody has granted once.
type OAuth struct {
	// ClientID is your app's id.
	ClientID config.Secret `yaml:"client_id"`
	// ClientSecret is your app's secret.
	ClientSecret config.Secret `yaml:"client_secret"`
	// RefreshToken is the token that the vendor granted to your app. If the vendor rotates it, the latest is kept in
	// `data_dir/oauth`, so give each node its own grant.
	RefreshToken config.Secret `yaml:"refresh_token"`
	// AccessToken is a token that does not expire, in place of the other three settings.
	AccessToken config.Secret `yaml:"access_token"`
}

// SetDefaults implements config.Defaulter. An action may make several requests, and gives each 10 s.
func (c *Config) SetDefaults() { c.Pace.Concurrency, c.Wait.Timeout = 8, time.Minute }

// Traits implements sink.BackEnd.
func (c *Config) Traits() sink.Traits {
	return sink.Traits{Destination: true, Integration: c.summary.Title}
}

// Open implements sink.BackEnd.
func (c *Config) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return newSink(c, o.Log), nil
}

// Check implements sink.BackEnd. Only the destination's own code knows its settings, so this runs Node.
func (c *Config) Check(at config.Place, scope sink.Scope) {
	c.Pace.Check(at)
	c.Wait.Check(at)
	if c.Endpoint != "" {
		if parsed, _ := c.Endpoint.Parse(); post.CheckURL(c.Endpoint) != nil || strings.Trim(parsed.RequestURI(), "/") != "" || parsed.User != nil {
			at.Key("endpoint").Failf("must be an origin, such as http://127.0.0.1:9000")
			return
		}
	}
	if !c.checkShapes(at) {
		return
	}
	_, c.name, _ = strings.Cut(strings.TrimSuffix(string(scope.URL), "/"), "://")
	c.packageDir, c.tokenDir = scope.ActionsPackage, filepath.Join(scope.DataDir, "oauth")
	installed, err := readManifest(c.packageDir)
	if err != nil {
		at.Key("url").Failf("%v", err)
		return
	}
	c.Installed = config.FingerprintOf(c.packageDir, string(installed))

	trial := newHost(c, true)
	defer trial.close()
	if _, c.summary, err = trial.start(context.Background()); err != nil {
		at.Key("url").Failf("%v", err)
		return
	}
	secrets := c.secrets()
	for _, m := range c.summary.Mistakes {
		m.place(at).Failf("%s", secrets.Hide(m.Message))
	}
	c.checkOAuth(at.Key("oauth"))
}

func (c *Config) checkShapes(at config.Place) (ok bool) {
	ok = true
	isGroup := func(at config.Place, value config.JSON) {
		if value != "" && value[0] != '{' {
			at.Failf("must be a group of `key: value` settings")
			ok = false
		}
	}
	isGroup(at.Key("settings"), c.Settings)
	for i, s := range c.Subscriptions {
		isGroup(at.Key("subscriptions").Index(i).Key("mapping"), s.Mapping)
	}
	return ok
}

func (c *Config) checkOAuth(at config.Place) {
	switch o := c.OAuth; {
	case c.summary.OAuth == "" && o != OAuth{}:
		at.Failf("is not for %s, which logs in with its settings", c.name)
	case c.summary.OAuth == byRefreshToken && (o.ClientID == "" || o.RefreshToken == "") && o.AccessToken == "":
		at.Failf("needs client_id, client_secret and refresh_token, from an OAuth app of your own at %s, or an access_token that does not expire", c.name)
	case c.summary.OAuth == byAccessToken && o.AccessToken == "":
		at.Failf("needs an access_token for %s", c.name)
	}
}

// DefaultPackage is where npm puts the package, from the folder of the settings.
const DefaultPackage = "node_modules/@segment/action-destinations"

func readManifest(packageDir string) ([]byte, error) {
	installed, err := os.ReadFile(filepath.Join(packageDir, "package.json"))
	if os.IsNotExist(err) {
		return nil, fmt.Errorf("needs Segment's destinations, which are not in %s; run `hotpath destinations --install`, or set ingest.actions_package", packageDir)
	}
	return installed, err
}
