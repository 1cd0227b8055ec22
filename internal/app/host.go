package app

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tracing"
)

// assignedAddress returns the address that a host assigns, if any, and the variable with its port.
func assignedAddress() (address, variable string) {
	// An OpenShift cartridge may bind no other address than its own, so PORT would not do there.
	if port := os.Getenv("OPENSHIFT_GO_PORT"); port != "" {
		return net.JoinHostPort(os.Getenv("OPENSHIFT_GO_IP"), port), "OPENSHIFT_GO_PORT"
	}
	if port := os.Getenv("PORT"); port != "" {
		return ":" + port, "PORT"
	}
	return "", ""
}

func defaultListen() string {
	address, _ := assignedAddress()
	return cmp.Or(address, "127.0.0.1:8080")
}

// checkAssignedPort blames the variable, where a bad listen came from one.
func checkAssignedPort(listen config.Place) {
	_, variable := assignedAddress()
	if variable == "" || listen.IsSet() {
		return
	}
	port := os.Getenv(variable)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		listen.SetBy(variable)
		listen.Failf("%q must be a port from 0 to 65535, such as 8080", port)
	}
}

// forgetfulHosts start each deploy on an empty disk. Each is known by a variable that it sets.
var forgetfulHosts = []struct{ variable, name string }{
	{"DYNO", "Heroku or Dokku"},
	{"K_SERVICE", "Cloud Run"},
	{"CONTAINER_APP_NAME", "Azure Container Apps"},
	{"WEBSITE_SITE_NAME", "Azure App Service"},
	{"FLY_APP_NAME", "Fly.io"},
	{"RENDER", "Render"},
}

// forgetfulHost names this host if its disk is known not to last. A process cannot tell a volume
// that outlives it from one that does not, so only the operator's word clears a host.
func forgetfulHost() string {
	if lasts, _ := strconv.ParseBool(os.Getenv("HOTPATH_PERSISTENT_DISK")); lasts {
		return ""
	}
	for _, host := range forgetfulHosts {
		if os.Getenv(host.variable) != "" {
			return host.name
		}
	}
	return ""
}

// Warnings lists what is valid in the settings but likely to hurt on this host.
func (c *Config) Warnings() []string {
	warnings := c.ingestWarnings()
	if c.Carve != nil {
		warnings = append(warnings, c.Carve.Warnings()...)
	}
	if err := tracing.Check(); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}

func (c *Config) ingestWarnings() (warnings []string) {
	// Ingest runs by default only until another part is added.
	if c.Ingest == nil && c.Folder().CheckUsed() == nil {
		return []string{"data_dir has a spool, but ingest is off, so events get 404; add `ingest:` to the settings to keep it on"}
	}
	if c.Ingest == nil {
		return nil
	}
	for _, name := range slices.Compact(slices.Clone(c.keyless)) {
		warnings = append(warnings, fmt.Sprintf("%s has no key for the source %s, so that source and its settings are left out", keysVariable, name))
	}
	for _, sink := range c.Ingest.Sinks {
		if warning := sink.Warning(c.Ingest.Spool.MaxSize); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	host := forgetfulHost()
	if host == "" {
		return warnings
	}
	warn := func(problem, fix string) {
		warnings = append(warnings, fmt.Sprintf("this host (%s) loses its disk on a restart, and %s; %s, or HOTPATH_PERSISTENT_DISK=true if data is on a volume that lasts", host, problem, fix))
	}
	if c.Ingest.Ack == ingest.AckDisk && !c.Ingest.IsLoader() {
		warn("with ack: disk an acknowledged event can go with it", "set ingest.ack or HOTPATH_ACK to sinks")
	}
	remote := slices.DeleteFunc(slices.Clone(c.Ingest.Sinks), func(s deliver.Config) bool { return s.BackEnd.Traits().Local || s.Filter.Blocked })
	switch {
	case len(remote) == 0:
		warn("events go only to a folder", "set ingest.sinks or HOTPATH_SINKS to a bucket, a stream or a webhook")
	case c.Ingest.Ack == ingest.AckSinks && !slices.ContainsFunc(remote, func(s deliver.Config) bool { return s.Required }):
		warn("a 200 waits only for a folder", "set required: true on a sink that is not one")
	}
	return warnings
}
