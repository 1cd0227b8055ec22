//go:build integration

package privacy

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/testbed"
)

// A race is writers that share a bucket and a database, and nothing else.
type race struct {
	*testing.T
	bucket   *testbed.MinIO
	database *testbed.Database
	settings string

	writers sync.WaitGroup
	rounds  atomic.Int64
	mu      sync.Mutex
	// acked has the messageIds of the bystander that a node has answered with 200.
	acked []string
}

// round has an event of the user, one from the user's device, and one of a bystander.
func (r *race) round(padding int) (events []string, bystanders string) {
	n := r.rounds.Add(1)
	for _, who := range []string{`"userId":"PLANTED","anonymousId":"PLANTED-laptop"`, `"anonymousId":"PLANTED-laptop"`, `"userId":"bystander"`} {
		bystanders = fmt.Sprintf("m-%d-%d", n, len(events))
		events = append(events, fmt.Sprintf(`{"type":"identify","messageId":%q,%s,"timestamp":%q,"context":{"pad":"%0*d"}}`,
			bystanders, who, time.Now().UTC().Format(time.RFC3339), padding, 0))
	}
	return events, bystanders
}

func (r *race) every(ctx context.Context, pause time.Duration, work func()) {
	r.writers.Go(func() {
		for ctx.Err() == nil {
			work()
			time.Sleep(pause)
		}
	})
}

// send goes to a node's address of the moment, and fails while it is down.
func (r *race) send(ctx context.Context, url *atomic.Value) {
	r.every(ctx, 20*time.Millisecond, func() {
		events, bystanders := r.round(1)
		if reply, err := testbed.Try(http.MethodPost, url.Load().(string)+"/v1/batch", testbed.Batch(events...)); err == nil && reply.Status == http.StatusOK {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.acked = append(r.acked, bystanders)
		}
	})
}

// startImport runs on a machine of its own, and reads events as they are made. kill interrupts it.
func (r *race) startImport(ctx context.Context) (kill func()) {
	cmd := testbed.NewHotpath(r, r.settings).CLI("import", "--sink", "warehouse", "-").Cmd()
	input, err := cmd.StdinPipe()
	require.NoError(r, err)
	require.NoError(r, cmd.Start())
	ctx, cancel := context.WithCancel(ctx)
	r.every(ctx, 20*time.Millisecond, func() {
		events, _ := r.round(25_000) // so that a batch fills every few seconds
		_, _ = io.WriteString(input, strings.Join(events, "\n")+"\n")
	})
	kill = sync.OnceFunc(func() {
		cancel()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	r.Cleanup(kill)
	return kill
}

// stored returns the messageIds that each sink has, and how many of their events are the user's.
func (r *race) stored() (inBucket, inDatabase []string, planted int) {
	for key, object := range r.bucket.Objects("dt=") {
		if archive.FormatOf(key) != nil {
			lines := testbed.GzipLines(r, object)
			inBucket = append(inBucket, testbed.MessageIDs(lines)...)
			planted += strings.Count(strings.Join(lines, ""), "PLANTED")
		}
	}
	if r.database.Text("SELECT to_regclass('web.users') IS NOT NULL") == "t" {
		inDatabase = slices.Concat(r.database.Query("SELECT id FROM web.identifies")...)
		planted += len(r.database.Query(`SELECT id FROM web.identifies WHERE concat(user_id, anonymous_id) LIKE 'PLANTED%'
			UNION ALL SELECT id FROM web.users WHERE id = 'PLANTED'`))
	}
	return inBucket, inDatabase, planted
}

func TestNothingOfAUserAppearsAfterACleanReceipt(t *testing.T) {
	t.Parallel()
	r := &race{T: t, bucket: testbed.StartMinIO(t, "lake"), database: testbed.StartPostgres(t).NewDatabase(t)}
	r.settings = fmt.Sprintf(`
ingest:
  sources: [{name: web, write_key: test-key}]
  sinks:
    - {name: lake, url: "s3://lake", endpoint: %q, roll_age: 1s}
    - {name: warehouse, url: %q}`, r.bucket.URL, r.database.URL)
	ctx, stop := context.WithCancel(t.Context())
	defer r.writers.Wait()
	defer stop()
	var nodes [3]*testbed.Hotpath
	var urls [3]atomic.Value
	start := func(i int) {
		nodes[i] = testbed.StartHotpath(t, r.settings)
		urls[i].Store(nodes[i].URL)
		r.send(ctx, &urls[i])
	}
	crash := func(i int) {
		nodes[i].Kill()
		urls[i].Store(nodes[i].Start().URL)
	}
	importToBoth := func() testbed.Command {
		events, _ := r.round(1)
		history := testbed.WriteFile(t, t.TempDir(), "history.jsonl", strings.Join(events, "\n"))
		return testbed.NewHotpath(t, r.settings).CLI("import", "--sink", "lake", "--sink", "warehouse", history)
	}
	start(0)
	start(1)
	killImport := r.startImport(ctx)
	testbed.WaitFor(t, "both sinks to have the user", func() bool {
		inBucket, inDatabase, _ := r.stored()
		return len(inBucket) > 0 && len(inDatabase) > 0
	})

	erase := nodes[0].CLI("erase", "--json", "--user", "PLANTED")
	erase.Patience = 3 * time.Minute
	waits := func(run *testbed.Process, times int) {
		run.WaitFor("its wait", func() bool { return strings.Count(run.Output(), "other nodes may be sending") >= times })
	}
	first := erase.Start(t)
	waits(first, 1)
	first.Kill()
	crash(0)

	// The second node is frozen from before the device is on the list until after the receipt.
	second := erase.Start(t)
	crash(1)
	killImport()
	killImport = r.startImport(ctx)
	waits(second, 1)
	beside := importToBoth().Start(t)
	nodes[1].Signal(syscall.SIGSTOP)
	require.Zero(t, second.Wait(), second.Output())
	receipt := gjson.Parse(receiptIn(second.Output()))
	require.Equal(t, `["clean","clean"]`, receipt.Get(`places.#(kind="sink")#.status`).Raw)
	assert.Len(t, receipt.Get(`places.#(name="lake").other_writers`).Array(), 1)
	_, _, planted := r.stored()
	require.Zero(t, planted)

	nodes[1].Signal(syscall.SIGCONT)
	start(2)
	require.Zero(t, beside.Wait(), beside.Output())
	importToBoth().Output(t)
	for _, sink := range []string{"lake", "warehouse"} {
		nodes[1].CLI("replay", "--sink", sink, "--since", "1h").Output(t)
	}
	crash(1)
	killImport()
	stop()
	r.writers.Wait()
	for _, node := range nodes {
		require.Zero(t, node.Stop())
		node.CLI("drain").Output(t)
	}

	inBucket, inDatabase, planted := r.stored()
	assert.Zero(t, planted)
	for name, ids := range map[string][]string{"the bucket": inBucket, "the database": inDatabase} {
		slices.Sort(ids)
		assert.Empty(t, slices.DeleteFunc(slices.Clone(r.acked), func(id string) bool {
			_, found := slices.BinarySearch(ids, id)
			return found
		}), "%s has lost the bystander's events", name)
	}
	assert.Greater(t, len(inDatabase), len(r.acked)+10, "the long import has written nothing")
}

func TestANodeThatIsDeniedTheListGoesOnAndSaysSo(t *testing.T) {
	t.Parallel()
	bucket := testbed.StartMinIO(t, "lake")
	h := testbed.NewHotpath(t, fmt.Sprintf(`ingest: {sinks: [{name: lake, url: "s3://lake", endpoint: %q, roll_age: 1s}]}`, bucket.URL))
	h.Command.Env = append(h.Command.Env, bucket.EnvAllowing("s3:PutObject")...)
	h.Start().Send(testbed.Track("ann", "1"))
	h.WaitFor("the file", func() bool { return len(bucket.Objects("dt=")) > 0 })
	_, status := h.CLI("status").Run(t)
	assert.Contains(t, status, "without learning whom other nodes have erased")
	code, _ := h.CLI("erase", "--user", "ann").Run(t)
	assert.Equal(t, 1, code)
}

func TestOnlyHotpathsRoleReadsTheListInPostgres(t *testing.T) {
	t.Parallel()
	server := testbed.StartPostgres(t)
	database := server.NewDatabase(t)
	database.Query(fmt.Sprintf(`CREATE ROLE hotpath LOGIN PASSWORD '%s'; CREATE ROLE analyst; CREATE SCHEMA web AUTHORIZATION hotpath;
		GRANT USAGE ON SCHEMA web TO analyst; ALTER DEFAULT PRIVILEGES FOR ROLE hotpath IN SCHEMA web GRANT SELECT ON TABLES TO analyst`, testbed.PostgresPassword))
	settings := fmt.Sprintf(`ingest: {sources: [{name: web, write_key: test-key}], sinks: [{name: warehouse, url: %q}]}`, testbed.PostgresURL("hotpath", server.Address, database.Name))
	testbed.NewHotpath(t, settings).CLI("erase", "--user", "ann").Output(t)
	assert.Equal(t, "f", database.Text(`SELECT has_table_privilege('analyst', 'web.hotpath$erased', 'SELECT')`))
	database.Query("GRANT SELECT ON ALL TABLES IN SCHEMA web TO analyst; SET ROLE analyst")
	assert.Equal(t, "0", database.Text("SELECT count(*) FROM web.hotpath$erased"))
}

func TestANewNodeLearnsTheListFromClickHouse(t *testing.T) {
	t.Parallel()
	server := testbed.StartChdb(t)
	database := server.NewDatabase(t)
	settings := fmt.Sprintf(`ingest: {sinks: [{name: out, url: %q}]}`, server.URL(database))
	first := testbed.NewHotpath(t, settings)
	first.CLI("erase", "--user", "ann", "bob").Output(t)
	first.CLI("erase", "--lift", "--user", "bob").Output(t)

	second := testbed.StartHotpath(t, settings)
	second.Send(testbed.Track("ann", "1"), testbed.Track("bob", "2"))
	require.Zero(t, second.Stop())
	assert.Equal(t, "bob", server.Text(t, "SELECT userId FROM "+database+".events"))
}
