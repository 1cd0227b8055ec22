package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
)

// libpqOnly has the parameters that psql takes and pgx would pass to the server, which refuses the login.
// Each has the values that ask for nothing but what the sink does anyway, where nil is any. To ignore
// another value might weaken the connection, or make it to another server.
var libpqOnly = map[string][]string{
	"fallback_application_name": nil,
	"gssdelegation":             nil,
	"gssencmode":                {"disable", "prefer"},
	"gsslib":                    nil,
	"hostaddr":                  {},
	"load_balance_hosts":        nil, // Only one host can be written.
	"oauth_client_id":           {},
	"oauth_client_secret":       {},
	"oauth_issuer":              {},
	"oauth_scope":               {},
	"replication":               {"0", "false", "no", "off"},
	"requirepeer":               {},
	"requiressl":                {"0"},
	"scram_client_key":          {},
	"scram_server_key":          {},
	"ssl_max_protocol_version":  {"TLSv1.3"},
	"ssl_min_protocol_version":  {"TLSv1", "TLSv1.1", "TLSv1.2"},
	"sslcompression":            nil,
	"sslcrl":                    {},
	"sslcrldir":                 {},
	"sslkeylogfile":             nil,
	"tcp_user_timeout":          nil, // The sink's timeout ends every wait.
}

// applyLibpqParameters takes them out of those that go to the server.
func applyLibpqParameters(settings *pgx.ConnConfig) error {
	parameters := settings.RuntimeParams
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		harmless, isLibpqs := libpqOnly[name]
		if !isLibpqs {
			continue
		}
		if harmless != nil && parameters[name] != "" && !slices.Contains(harmless, parameters[name]) {
			return fmt.Errorf("asks with %s for something that only libpq can do; remove that parameter", name)
		}
		delete(parameters, name)
	}

	var errs []error
	take := func(name, byDefault string) int {
		number, err := strconv.ParseUint(cmp.Or(parameters[name], byDefault), 10, 16)
		if err != nil {
			errs = append(errs, fmt.Errorf("must have a whole number of at most 65535 for %s", name))
		}
		delete(parameters, name)
		return int(number)
	}
	dialer := net.Dialer{KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable:   take("keepalives", "1") != 0,
		Idle:     time.Duration(take("keepalives_idle", "0")) * time.Second,
		Interval: time.Duration(take("keepalives_interval", "0")) * time.Second,
		Count:    take("keepalives_count", "0"),
	}}
	settings.DialFunc = dialer.DialContext // pgx puts connect_timeout in the context.
	return errors.Join(errs...)
}
