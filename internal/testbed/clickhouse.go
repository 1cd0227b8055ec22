package testbed

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
)

// A ClickHouse is a server with ClickHouse's HTTP interface.
type ClickHouse struct {
	*Process
	Address string
	// login is the user and password in a URL, with its @, if the server asks for them.
	login string
}

// StartChdb starts a current ClickHouse engine behind a small HTTP front. It has no logins.
func StartChdb(t T) *ClickHouse {
	t.Helper()
	c := &ClickHouse{Address: FreeAddress(t)}
	front := Path("internal/testbed/testdata/chdb_front.py")
	c.Process = Command{
		Args: []string{Path(".tools/venv/bin/python"), front, Port(c.Address), t.TempDir()},
		Env:  []string{"TZ=Pacific/Auckland"}, // which shows whatever forgets to say UTC
		Dir:  "/",                             // It reads Iceberg tables only below its working folder.
	}.Serve(t, c.Address)
	return c
}

// ClickHousePassword is that of the users "default" and "reader" on the real server.
const ClickHousePassword = "clickhouse-password"

const clickHouseSettings = `<yandex>
<logger><level>warning</level><console>1</console></logger>
<listen_host>127.0.0.1</listen_host><http_port>%s</http_port>
<path>./</path><mark_cache_size>5368709120</mark_cache_size><users_config>config.xml</users_config>
<profiles><default/><reader><readonly>2</readonly></reader></profiles><quotas><default/></quotas>
<users>
<default><password>%s</password><profile>default</profile><quota>default</quota><networks><ip>127.0.0.1</ip></networks></default>
<reader><password>%[2]s</password><profile>reader</profile><quota>default</quota><networks><ip>127.0.0.1</ip></networks></reader>
</users>
</yandex>`

// StartClickHouse starts Debian's server. Its HTTP interface, logins and errors are real, but it is
// from 2018, and has neither DateTime64 nor deduplication tokens.
func StartClickHouse(t T) *ClickHouse {
	t.Helper()
	c := &ClickHouse{Address: FreeAddress(t), login: "default:" + ClickHousePassword + "@"}
	dir := t.TempDir()
	settings := WriteFile(t, dir, "config.xml", fmt.Sprintf(clickHouseSettings, Port(c.Address), ClickHousePassword))
	c.Process = Command{Args: []string{Tool(t, "/usr/sbin/clickhouse-server"), "--config-file", settings}, Dir: dir}.Serve(t, c.Address)
	return c
}

// NewDatabase makes an empty database, and returns its name.
func (c *ClickHouse) NewDatabase(t T) string {
	t.Helper()
	name := "db_" + strings.ToLower(rand.Text())
	c.Text(t, "CREATE DATABASE "+name)
	return name
}

// URL is a sink's URL for a database.
func (c *ClickHouse) URL(database string) string {
	return "clickhouse://" + c.login + c.Address + "/" + database
}

// Text runs a statement, and returns its result without the last line break. Unless the statement
// names a format, there are tabs between the values.
func (c *ClickHouse) Text(t T, sql string) string {
	t.Helper()
	response := Do(t, http.MethodPost, "http://"+c.login+c.Address, sql)
	if response.Status != http.StatusOK {
		t.Fatalf("%.2000s in:\n%.2000s", response.Body, sql)
	}
	return strings.TrimSuffix(response.Body, "\n")
}
