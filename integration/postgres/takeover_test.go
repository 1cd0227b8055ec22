//go:build integration

package postgres

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// segmentTables have narrow types, lack columns that never had a value, and have no unique index.
const segmentTables = `
CREATE SCHEMA web;
CREATE TABLE web.tracks (id varchar(254), received_at timestamp, uuid_ts timestamp, event varchar(512), event_text varchar(512), user_id varchar(8));
CREATE TABLE web.paid (uuid bigint GENERATED ALWAYS AS IDENTITY, LIKE web.tracks, total bigint, note varchar(4));
CREATE TABLE web.users (id varchar(254), received_at timestamp, email varchar(512), plan varchar(512), seats integer);
INSERT INTO web.tracks (id, event) VALUES ('old', 'paid');
INSERT INTO web.paid (id, event, total) VALUES ('old', 'paid', 10);
INSERT INTO web.users VALUES ('u1', '2022-01-01', 'old@example.com', 'free', NULL);
CREATE VIEW web.revenue AS SELECT sum(total) FROM web.paid`

func takesOver(w *warehouse) {
	w.Query(segmentTables)
	events := []string{
		track("old", "Paid", `{"total":10}`),
		track("a", "Paid", `{"total":20.0,"note":"süßé"}`), track("a", "Paid", `{"total":20.0}`),
		track("b", "Paid", `{"total":19.99,"note":"longer","uuid":1,"coupon":"C"}`),
		identify("u1", "2023-01-01T00:00:00Z", `{"plan":"pro"}`),
		identify("u1", "2021-01-01T00:00:00Z", `{"email":"older@example.com","plan":"trial","seats":3}`),
	}
	for range 2 {
		w.send(events...)
		w.expect("SELECT id, total, note, coupon, _extra FROM web.paid ORDER BY id",
			"a|20|süßé||", `b|||C|{"properties": {"note": "longer", "uuid": 1, "total": 19.99}}`, "old|10|||")
		w.expect("SELECT id, received_at FROM web.tracks ORDER BY id", "a|2027-01-15 08:00:00", "b|2027-01-15 08:00:00", "old|")
		w.expect("SELECT id, email, plan, seats FROM web.users", "u1|old@example.com|pro|3")
		w.expect("TABLE web.revenue", "30")
	}
	// The e-mail address keeps the row's old time, although received_at has moved on.
	w.send(identify("u1", "2022-06-01T00:00:00Z", `{"email":"new@example.com"}`))
	w.expect("SELECT email FROM web.users", "new@example.com")

	w.send(track(strings.Repeat("x", 255), "Paid", "{}"))
	w.expect("SELECT length(_extra ->> 'messageId') FROM web.paid WHERE id LIKE 'sha256:%'", "255")
}

// hostedWarehouse is made by an admin who is no superuser. Segment goes on loading the schema stripe.
const hostedWarehouse = `
CREATE ROLE segment; CREATE ROLE analyst; CREATE ROLE "Auditor"; CREATE ROLE modeller; CREATE ROLE hotpath LOGIN PASSWORD '%s';
RESET ROLE; GRANT CREATE ON DATABASE %s TO segment, modeller;
SET ROLE segment;` + segmentTables + `;
ALTER TABLE web.paid ADD weight real, ADD items integer; UPDATE web.paid SET weight = 1234.567;
CREATE SCHEMA stripe; CREATE TABLE stripe.tracks (LIKE web.tracks); CREATE TABLE web.notes (n bigint);
GRANT USAGE ON SCHEMA web TO analyst, "Auditor", modeller; GRANT SELECT ON ALL TABLES IN SCHEMA web TO "Auditor", modeller;
ALTER DEFAULT PRIVILEGES IN SCHEMA web GRANT SELECT ON TABLES TO analyst;
SET ROLE modeller; CREATE SCHEMA models; GRANT USAGE ON SCHEMA models TO analyst;
CREATE VIEW models.orders WITH (security_barrier) AS SELECT id, total FROM web.paid;
CREATE VIEW models.total AS SELECT sum(total) FROM models.orders JOIN web.paid USING (id, total);
COMMENT ON COLUMN models.orders.total IS 'In euros'; GRANT SELECT ON models.total TO analyst;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO analyst;
CREATE MATERIALIZED VIEW models.items AS SELECT items FROM web.paid;
RESET ROLE`

func handsOver(w *warehouse) {
	w.Query(fmt.Sprintf("CREATE ROLE admin LOGIN CREATEROLE PASSWORD '%s'; SET ROLE admin;", testbed.PostgresPassword) +
		fmt.Sprintf(hostedWarehouse, testbed.PostgresPassword, w.Name))
	url := testbed.PostgresURL("hotpath", w.server.Address, w.Name)
	w.check(url, "", "the role may not make tables")
	admin := w.Session()
	admin.URL = testbed.PostgresURL("admin", w.server.Address, w.Name)
	h := testbed.NewHotpath(w.T, nodeSettings(url))
	for range 2 {
		warning, script, _ := strings.Cut(h.CLI("sql", "--takeover").Output(w.T), "\n")
		require.Contains(w, warning, "do not widen web.paid.items, for the sake of materialized view models.items")
		admin.Query(script)
	}
	w.check(url, "", "")

	w.sink = w.open(url)
	w.send(track("a", "Paid", `{"total":19.99,"note":"longer","coupon":"C"}`), track("b", "Left", "{}"))
	w.expect("SELECT total, note, weight, _extra FROM web.paid ORDER BY id", "19.99|longer||", "10||1234.567|")
	w.expect("SET ROLE analyst; SELECT sum, id FROM models.total, web.left", "29.99|b")
	w.expect(`SET ROLE "Auditor"; SELECT sum, id FROM web.revenue, web.left`, "29.99|b")
	w.expect(`RESET ROLE; SELECT relowner::regrole, reloptions, col_description(oid, 2), has_table_privilege('analyst', oid, 'SELECT')
		FROM pg_class WHERE oid = 'models.orders'::regclass`, "modeller|{security_barrier=true}|In euros|f")
	w.expect("SELECT schemaname, tablename FROM pg_tables WHERE tableowner = 'segment' ORDER BY 1", "stripe|tracks", "web|notes")
	w.expect("SELECT nspname FROM pg_namespace WHERE nspowner = 'segment'::regrole", "stripe")
	w.expect("SELECT count(*) FROM pg_indexes WHERE schemaname = 'web' AND tablename = 'paid'", "1")

	// Where Segment's role may not create schemas, its own cannot be given away.
	w.Query("CREATE SCHEMA site AUTHORIZATION segment; SET ROLE segment; CREATE TABLE site.tracks (LIKE stripe.tracks); RESET ROLE")
	w.Query("REVOKE CREATE ON DATABASE " + w.Name + " FROM segment, modeller")
	h.Configure(strings.Replace(nodeSettings(url), "url:", "schemas: {web: site}, url:", 1))
	admin.Query(h.CLI("sql", "--takeover").Output(w.T))
	w.check(url, "schemas: {web: site}", "")

	h.Configure(strings.Replace(nodeSettings(url), "url:", "schemas: {web: typo}, url:", 1))
	status, output := h.CLI("sql", "--takeover").Run(w.T)
	assert.NotZero(w, status)
	assert.Contains(w, output, "has tables of events")
}

func convertsExactly(w *warehouse) {
	// Each case is a value, and what the column then shows. That is nothing if the value is in _extra.
	// A time that is cut is in both.
	cases := map[string][][3]string{
		"smallint":         {{`32767`, "32767"}, {`32768`, ""}, {`"12"`, "12"}, {`1e2`, "100"}, {`1.5`, ""}, {`true`, ""}},
		"integer":          {{`-2147483648`, "-2147483648"}, {`2147483648`, ""}, {`"007"`, ""}},
		"bigint":           {{`9007199254740993`, "9007199254740993"}, {`9223372036854775808`, ""}},
		"real":             {{`0.1`, "0.1"}, {`16777217`, ""}, {`1e39`, ""}},
		"double precision": {{`19.99`, "19.99"}, {`9007199254740993`, ""}, {`1e-400`, ""}, {`"NaN"`, ""}},
		"numeric(5,2)":     {{`999.99`, "999.99"}, {`-1.500`, "-1.50"}, {`1000`, ""}, {`0.001`, ""}},
		"numeric(2,-2)":    {{`1200`, "1200"}, {`1250`, ""}},
		"numeric":          {{`"5.01"`, "5.01"}, {`"1e5"`, ""}, {`" 1"`, ""}, {`1e1000`, ""}},
		"boolean":          {{`"true"`, "t"}, {`false`, "f"}, {`1`, ""}, {`"yes"`, ""}},
		"varchar(2)":       {{`"éé"`, "éé"}, {`12`, "12"}, {`"ab "`, ""}},
		"timestamp":        {{`"2021-06-01T12:00:00+02:00"`, "2021-06-01 10:00:00"}, {`"2021-06-01"`, "2021-06-01 00:00:00"}, {`"now"`, ""}, {`1622541600`, ""}},
		"timestamptz(0)":   {{`"2021-06-01 10:00:00.000"`, "2021-06-01 10:00:00+00"}, {`"2021-06-01T10:00:00.5Z"`, "2021-06-01 10:00:00+00", "cut"}},
		"timestamptz":      {{`"2021-06-01T10:00:00.1234560Z"`, "2021-06-01 10:00:00.123456+00"}, {`"2021-06-01T10:00:00.1234567Z"`, "2021-06-01 10:00:00.123456+00", "cut"}, {`"0001-01-01T00:00:00+01:00"`, ""}},
		"date":             {{`"2021-06-01"`, "2021-06-01"}, {`"2021-06-01T10:00:00Z"`, ""}},
		"uuid":             {{`"00000000-0000-4000-8000-00000000000a"`, "00000000-0000-4000-8000-00000000000a"}, {`"x"`, ""}},
		"jsonb":            {{`[1]`, "[1]"}, {`"a"`, `"a"`}},
		"point":            {{`"(1,2)"`, ""}},
	}
	w.send(track("first", "Typed", "{}"))
	for typ, values := range cases {
		w.Query("TRUNCATE web.typed; ALTER TABLE web.typed DROP IF EXISTS v, ADD v " + typ)
		var events, want []string
		for i, value := range values {
			events = append(events, track(fmt.Sprint(i), "Typed", `{"v":`+value[0]+`}`))
			want = append(want, fmt.Sprintf("%s|%s|%t", typ, value[1], value[1] == "" || value[2] == "cut"))
		}
		w.send(events...)
		w.expect("SELECT '"+typ+"', v, (_extra IS NOT NULL)::text FROM web.typed ORDER BY id", want...)
	}
}
