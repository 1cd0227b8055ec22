//go:build integration

package postgres

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// check runs `hotpath check --connect` on a sink for the source web. It requires the status that goes
// with fault, which is a part of the output, or "" for none.
func (w *warehouse) check(url, settings, fault string) {
	w.Helper()
	h := testbed.NewHotpath(w.T, fmt.Sprintf(`
ingest:
  sources: [{name: web, write_key: a}, {name: app, write_key: b}]
  sinks: [{name: out, url: %q, filter: {sources: [web]}, %s}]`, url, settings))
	status, output := h.CLI("check", "--connect").Run(w.T)
	require.Equal(w, fault == "", status == 0, output)
	require.Contains(w, output, fault)
	require.NotContains(w, output, testbed.PostgresPassword)
}

func verifiesTLS(w *warehouse) {
	url := strings.TrimSuffix(w.URL, "?sslmode=disable")
	trusted, other := w.server.Cert.CertFile, testbed.WriteCert(w.T, w.TempDir()).CertFile
	w.check(url+"?sslmode=verify-full&sslrootcert="+trusted, "", "")
	w.check(url+"?sslmode=verify-full&sslrootcert="+other, "", "certificate")
	w.check(url, "tls: {ca: "+trusted+"}", "")
	w.check(url, "tls: {ca: "+other+"}", "certificate")
	w.check(url, "tls: {ca: "+trusted+", server_name: other.example}", "other.example")

	w.sink = w.open(url + "?sslmode=verify-full&application_name=secure&sslrootcert=" + trusted)
	w.send(track("1", "Paid", "{}"))
	w.expect("SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'secure'", "t")
}

func checksRights(w *warehouse) {
	url := testbed.PostgresURL("loader", w.server.Address, w.Name)
	w.check(url, "", "password authentication failed")
	w.check(testbed.PostgresURL("postgres", w.server.Address, "absent"), "", `database "absent" does not exist`)
	w.check(w.server.NewDatabase(w.T, "TEMPLATE template0 ENCODING 'LATIN1'").URL, "", "encoding is LATIN1")
	w.Query(fmt.Sprintf("CREATE ROLE loader LOGIN PASSWORD '%s'; REVOKE TEMP ON DATABASE %s FROM PUBLIC; DROP SCHEMA public", testbed.PostgresPassword, w.Name))

	// With each fault, check fails and so does a flush. The statement that check suggests mends both.
	for i, c := range []struct{ fault, advice string }{
		{"SELECT", `CREATE SCHEMA "web" AUTHORIZATION loader`},
		{"ALTER SCHEMA web OWNER TO postgres", `ALTER SCHEMA "web" OWNER TO loader`},
		{"ALTER TABLE web.paid OWNER TO postgres; GRANT ALL ON web.paid TO loader", `ALTER TABLE "web"."paid" OWNER TO loader`},
		{"REVOKE UPDATE ON web.users FROM loader", `GRANT ALL ON "web"."users" TO loader`},
		{"ALTER TABLE web.tracks ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", `ALTER TABLE "web"."tracks" NO FORCE ROW LEVEL SECURITY`},
	} {
		w.Query(c.fault)
		w.check(url, "", "run "+c.advice)
		sink := w.open(url)
		body := fmt.Sprintf(`{"p%d":1}`, i)
		batch := sinktest.Add(sink, sinktest.Stored(w.T, "web", track(fmt.Sprint(i), "Paid", body), identify("u1", "2021-06-01T10:00:00Z", body))...)
		sinktest.RequireOutage(w.T, sink.Flush(w.Context(), batch))

		w.Query(c.advice)
		w.check(url, "", "")
		require.NoError(w, sink.Flush(w.Context(), batch))
	}
	w.expect("SELECT count(*) FROM web.paid", "5")

	w.Query("ALTER TABLE web.pages ALTER user_id SET NOT NULL")
	w.check(url, "", `would refuse every event without "user_id"`)
	w.Query("DROP TABLE web.pages; CREATE VIEW web.pages AS SELECT 1")
	w.check(url, "", `cannot load "web"."pages": it is not a table`)
	w.Query("ALTER ROLE loader SET default_transaction_read_only = on")
	w.check(url, "", "read-only")

	w.check(w.URL, "schemas: {web: fresh}", "")
	assert.Empty(w, w.Text("SELECT nspname FROM pg_namespace WHERE nspname = 'fresh'"), "check changes nothing")
}

func takesLibpqParameters(w *warehouse) {
	w.check(w.URL+"&keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&gssencmode=disable&fallback_application_name=x", "", "")
	w.check(w.URL+"&currentSchema=web", "", "goes to the server, so remove it")
}

// leavesDemotedPrimary has only the open session answer as a standby does, which is what Aurora leaves behind.
func leavesDemotedPrimary(w *warehouse) {
	w.send(track("1", "Paid", "{}"))
	w.Query(`CREATE FUNCTION demoted() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF pg_backend_pid() = TG_ARGV[0]::int THEN RAISE read_only_sql_transaction; END IF; RETURN NULL; END $$`)
	session := w.Text("SELECT pid FROM pg_stat_activity WHERE application_name = 'hotpath' AND datname = current_database()")
	w.Query("CREATE TRIGGER demoted BEFORE INSERT ON web.paid EXECUTE FUNCTION demoted(" + session + ")")

	batch := sinktest.Add(w.sink, sinktest.Stored(w.T, "web", track("2", "Paid", "{}"))...)
	sinktest.RequireOutage(w.T, w.sink.Flush(w.Context(), batch))
	require.NoError(w, w.sink.Flush(w.Context(), batch))
	w.expect("SELECT count(*) FROM web.paid", "2")
}

func TestTheSinkFollowsAFailoverFromOneHostToAnother(t *testing.T) {
	t.Parallel()
	old, promoted := testbed.StartPostgres(t), testbed.StartPostgres18(t)
	before, after := newWarehouse(t, old), newWarehouse(t, promoted)
	admin := promoted.NewDatabase(t)
	admin.Query("ALTER DATABASE " + after.Name + " RENAME TO " + before.Name)
	after.URL = testbed.PostgresURL("postgres", promoted.Address, before.Name)
	before.sink = before.open(testbed.PostgresURL("postgres", old.Address+","+promoted.Address, before.Name))
	before.send(track("1", "Paid", "{}"))

	before.Query("ALTER SYSTEM SET default_transaction_read_only = on")
	before.Query("SELECT pg_reload_conf()")
	testbed.WaitFor(t, "the old primary to be read-only", func() bool { return before.Text("SHOW transaction_read_only") == "on" })
	testbed.WaitFor(t, "an event to reach the new primary", func() bool {
		sinktest.Deliver(t, before.sink, sinktest.Add(before.sink, sinktest.Stored(t, "web", track(rand.Text(), "Paid", "{}"))...))
		return len(after.tablesOf("web")) > 0
	})
	after.expect("SELECT count(*) FROM web.paid", "1")
}
