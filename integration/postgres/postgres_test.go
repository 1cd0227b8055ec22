//go:build integration

// Package postgres tests the Postgres sink on a real server.
package postgres

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/postgres"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/health"
	"hotpath/internal/testbed"
)

var unhelpfulDefaults = []string{"synchronous_commit=off", "default_transaction_isolation=serializable"}

func TestPostgres(t *testing.T) {
	t.Parallel()
	runAll(t, testbed.StartPostgres(t, unhelpfulDefaults...))
}

func TestPostgres18(t *testing.T) {
	t.Parallel()
	runAll(t, testbed.StartPostgres18(t, unhelpfulDefaults...))
}

// runAll shares one server among tests that each have a database.
func runAll(t *testing.T, server *testbed.Postgres) {
	for name, test := range map[string]func(*warehouse){
		"conformance": conforms,
		"each type of event has Segment's table and columns":        hasSegmentsTables,
		"drifting types keep their sum and every value":             keepsDrift,
		"every value of hostile events is found again":              keepsHostileValues,
		"a row is never too wide, whatever max_columns allows":      keepsWideRows,
		"the limits on tables and columns hold":                     holdsLimits,
		"an event cannot write in what is not its table":            sparesOtherRelations,
		"a dropped table, column or schema comes back":              remakesDropped,
		"only rows that can never be stored are refused":            refusesRows,
		"events wait while a sequence is used up":                   waitsForSequence,
		"events wait for a missing partition":                       waitsForPartition,
		"users has the latest traits in any order of arrival":       mergesUsersInAnyOrder,
		"users follows types, nulls, ties and repeats":              mergesOddTraits,
		"a stored _trait_times is still read":                       readsStoredTraitTimes,
		"Segment's own tables are taken over as they are":           takesOver,
		"narrow types take exactly what they hold":                  convertsExactly,
		"sinks that race store each event once":                     racesStoreOnce,
		"two nodes load one backlog in lanes, in each user's order": loadsInLanes,
		"a long query delays a new column and nobody else":          waitsForLongQuery,
		"PgBouncer in transaction mode":                             worksThroughPgBouncer,
		"TLS is verified":                                           verifiesTLS,
		"a role needs only its schemas, and check is true":          checksRights,
		"erasure takes a user's rows and nobody else's":             erases,
		"erasure takes in a schema that the role only owns":         erasesFromASchemaThatItNeverLoaded,
		"pruning spares profiles and other sinks' schemas":          prunes,
		"erasure fails where it cannot see every row":               failsToErase,
		"the queries in the docs give the right answers":            answersDocumentedQueries,
		"a hosted admin hands Segment's tables over":                handsOver,
		"names that leave no name for a type stop nothing":          survivesCrowdedNames,
		"a change that is vetoed stops nothing":                     survivesVeto,
		"an id too long for an index is hashed":                     hashesLongIDs,
		"a slow trigger gets smaller groups, and a lock does not":   halvesSlowGroups,
		"a demoted primary is left":                                 leavesDemotedPrimary,
		"libpq's parameters are taken":                              takesLibpqParameters,
		"accounts has each group's latest traits":                   keepsAccounts,
		"erasure takes hashed ids, and accounts of nobody else":     erasesProfiles,
		"large profiles keep their traits":                          mergesLargeProfiles,
		"the last release's tables keep loading":                    loadsReleasedTables,
		"an import gives the right values and counts":               importsFaults,
		"a plan chooses tables, columns and types":                  followsPlan,
		"ack, filters, replay and metrics":                          servesEndToEnd,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newWarehouse(t, server))
		})
	}
}

// A warehouse is one test's database, and a sink for it.
type warehouse struct {
	*testing.T
	*testbed.Database
	server *testbed.Postgres
	config *postgres.Config
	sink   *sinktest.Driver
}

func newWarehouse(t *testing.T, server *testbed.Postgres) *warehouse {
	w := &warehouse{T: t, Database: server.NewDatabase(t), server: server, config: config.Defaults[postgres.Config]()}
	w.config.Wait.Timeout = time.Minute
	w.reopen()
	return w
}

// reopen puts changes to config into effect.
func (w *warehouse) reopen() { w.sink = w.open(w.URL) }

func (w *warehouse) open(url string) *sinktest.Driver {
	sink := postgres.New(*w.config, sink.OpenOptions{
		Name: "out", URL: config.URL(url), Log: slog.New(slog.DiscardHandler),
		Counter: sink.Unregistered,
	})
	w.Cleanup(sink.Close)
	return sinktest.Drive(sink)
}

// send delivers events of the source "web" as one batch, at the first attempt.
func (w *warehouse) send(events ...string) {
	w.Helper()
	require.Empty(w, w.sendFrom("web", events...))
}

// sendFrom returns the reasons for which events were refused.
func (w *warehouse) sendFrom(source string, events ...string) (reasons []string) {
	w.Helper()
	batch := sinktest.Add(w.sink, sinktest.Stored(w.T, source, events...)...)
	for {
		err := w.sink.Flush(w.Context(), batch)
		refused, ok := errors.AsType[*sinktest.Refused](err)
		if !ok {
			require.NoError(w, err)
			return reasons
		}
		reasons = append(reasons, refused.Reason)
	}
}

// expect requires a query to give these rows, each with | between its values.
func (w *warehouse) expect(sql string, rows ...string) {
	w.Helper()
	require.Equal(w, strings.Join(rows, "\n"), w.Text(sql), sql)
}

// findings has the sink's messages in health, by their checks.
func (w *warehouse) findings() map[string]string {
	monitor := health.NewMonitor(func() []health.Part { return []health.Part{{Assess: w.sink.Sink.(sink.Assessor).Assess}} })
	found := map[string]string{}
	for _, f := range monitor.Report().Findings {
		found[f.Check] = f.Message
	}
	return found
}

func (w *warehouse) columnsOf(table string) string {
	return w.Text(`SELECT string_agg(attname || ' ' || typname, ', ' ORDER BY attnum)
		FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid WHERE attrelid = '` + table + `'::regclass AND attnum > 0`)
}

func (w *warehouse) tablesOf(schema string) []string {
	return strings.Fields(w.Text("SELECT tablename FROM pg_tables WHERE schemaname = '" + schema + "' ORDER BY 1"))
}

// snapshot is all that a schema holds.
func (w *warehouse) snapshot(schema string) map[string]string {
	rows := map[string]string{}
	for _, table := range w.tablesOf(schema) {
		rows[table] = w.Text(fmt.Sprintf(`SELECT md5(t::text) FROM %q.%q t ORDER BY 1`, schema, table))
	}
	return rows
}

func track(id, name, properties string) string {
	return fmt.Sprintf(`{"type":"track","messageId":%q,"userId":"u1","event":%q,"properties":%s}`, id, name, properties)
}

func identify(user, timestamp, traits string) string {
	return fmt.Sprintf(`{"type":"identify","messageId":%q,"userId":%q,"timestamp":%q,"traits":%s}`, rand.Text(), user, timestamp, traits)
}
