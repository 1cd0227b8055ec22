//go:build integration

package postgres

import (
	"os"
	"path/filepath"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// The fixture is pg_dump's output for tables that the release b6bb2b2 has made.
func loadsReleasedTables(w *warehouse) {
	dump, err := os.ReadFile("testdata/released.sql")
	require.NoError(w, err)
	w.Query(string(dump))
	w.send(
		track("new", "Paid", `{"total":2,"цена USD":3}`), track("new2", "Accounts", `{"n":2}`),
		`{"type":"group","messageId":"g","userId":"u1","groupId":"acme"}`,
		identify("u1", "2027-01-15T07:00:00Z", `{"plan":"pro"}`),
	)
	w.expect("SELECT sum(total), sum(usd), sum(цена_usd) FROM web.paid", "3|2|3")
	w.expect("SELECT count(*), sum(n) FROM web.accounts", "2|3")
	w.expect("SELECT plan, _extra FROM web.users", `pro|{"traits": {"é": 1}}`)
	assert.Contains(w, w.findings()["WarehouseNameReplaced"], `"web"."paid"."цена_usd" replaces "usd"`)
}

func importsFaults(w *warehouse) {
	h := testbed.NewHotpath(w.T, nodeSettings(w.URL))
	for _, c := range []struct{ file, summary, sql, want string }{
		{"context-traits", "1 event; 1 duplicate", "SELECT email, context_traits_email FROM web.users", "ann@example.com|ann@example.com"},
		{"future-identify", "2 events; 2 duplicates", "SELECT plan FROM web.users", "pro"},
		{"wide-identify", "2 events; 2 duplicates", "SELECT email FROM web.users WHERE id = 'u2'", "bob@example.com"},
	} {
		w.Query("DROP SCHEMA IF EXISTS web CASCADE")
		lines, err := os.ReadFile(filepath.Join("testdata", c.file+".jsonl"))
		require.NoError(w, err)
		twice := testbed.WriteFile(w.T, w.TempDir(), "twice.jsonl", string(lines)+string(lines))
		assert.Contains(w, h.CLI("import", "--sink", "out", twice).Output(w.T), "delivered "+c.summary+" left out")
		w.expect(c.sql, c.want)
	}
}
