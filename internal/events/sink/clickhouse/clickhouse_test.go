package clickhouse

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

func TestAURLGivesTheServerAndTheDatabase(t *testing.T) {
	for u, want := range map[config.URL]string{
		"clickhouse://host":                     "http://host:8123/ default",
		"clickhouses://u:p%40ss@host/analytics": "https://u:p%40ss@host:8443/ analytics",
		"clickhouse://[::1]:18123/a%20b/":       "http://[::1]:18123/ a b",
	} {
		got, err := parseAddress(u)
		require.NoError(t, err)
		assert.Equal(t, want, got.server.String()+" "+got.database)
	}
	for _, u := range []config.URL{"clickhouse:///db", "clickhouse://h/db/events", "clickhouse://h/db?password=hush", "clickhouse://u:hush/@h/db"} {
		_, err := parseAddress(u)
		require.Error(t, err, string(u))
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestAServerThatIsNotClickHouseNeverPassesForIt(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"an empty 200": func(http.ResponseWriter, *http.Request) {},
		"a page":       func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"JSON":         func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"success":true}`) },
		"a redirect":   func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"an echo": func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			http.Error(w, fmt.Sprint("wrong password: ", password), http.StatusUnauthorized)
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(answer)
			defer server.Close()
			settings := deliver.Config{
				URL:     config.URL(strings.Replace(server.URL, "http://", "clickhouse://user:hush@", 1)),
				BackEnd: &Config{Wait: sink.Timeout{Timeout: testbed.Patience}},
			}
			opened, err := settings.Open(t.Context(), "test", slog.New(slog.DiscardHandler))
			require.NoError(t, err)
			selection := sink.Selection{Users: []string{"u"}}
			sink := sinktest.Drive(opened)
			defer sink.Close()

			_, eraseErr := sink.Erase(t.Context(), selection)
			for _, err := range []error{sink.Check(t.Context()), sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(1)...)), eraseErr} {
				require.ErrorContains(t, err, "the URL must lead to")
				assert.NotContains(t, err.Error(), "hush")
			}
		})
	}
}

func TestErasingFromADistributedTableFailsWithTheStatement(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sql, _ := io.ReadAll(r.Body)
		answer := `{"rows":"3","hashed":"0"}`
		if strings.Contains(string(sql), "system.tables") {
			answer = `{"engine":"Distributed('{cluster}', 'lake', 'events_local', rand())","masks":false}`
		}
		assert.NotContains(t, string(sql), "ALTER")
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	settings := deliver.Config{URL: config.URL(strings.Replace(server.URL, "http:", "clickhouse:", 1)), BackEnd: config.Defaults[Config]()}
	opened, err := settings.Open(t.Context(), "test", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer opened.Close()
	done, err := opened.(sink.Eraser).Erase(t.Context(), sink.Selection{Users: []string{"ann"}})
	assert.ErrorContains(t, err, "Distributed")
	assert.Contains(t, done.Statement, "ALTER TABLE `lake`.`events_local` ON CLUSTER '{cluster}' DELETE WHERE")
}
