//go:build integration && unix

package journey

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// segmentsLog is one file of Segment's S3 logs. Its first event is in the warehouse too.
const segmentsLog = `{"anonymousId":null,"channel":"server","context":{"library":{"name":"analytics-node","version":"6.0.0"}},"event":"Order Completed","integrations":{},"messageId":"2022-ann","originalTimestamp":"2022-03-01T00:00:00.000Z","projectId":"SOURCE-ID","properties":{"revenue":100},"receivedAt":"2022-03-01T00:00:00.000Z","sentAt":"2022-03-01T00:00:00.000Z","timestamp":"2022-03-01T00:00:00.000Z","type":"track","userId":"ann","version":2}
{"anonymousId":"laptop","event":"Order Completed","messageId":"2022-u123","projectId":"SOURCE-ID","properties":{"revenue":7.5},"receivedAt":"2022-03-01T00:10:00.000Z","timestamp":"2022-03-01T00:10:00.000Z","type":"track","userId":"u123","version":2}
{"anonymousId":"laptop","messageId":"2022-laptop","projectId":"SOURCE-ID","properties":{"path":"/"},"receivedAt":"2022-03-01T00:05:00.000Z","timestamp":"2022-03-01T00:05:00.000Z","type":"page","userId":null,"version":2}
`

// A segment stands in for Segment: its API, its S3 logs, and the sync that loads the schema web.
type segment struct {
	*sinktest.Receiver
	db *testbed.Database
}

func startSegment(t *testing.T, db *testbed.Database, logs *testbed.MinIO) *segment {
	s := &segment{db: db, Receiver: sinktest.StartReceiver(t, func(r sinktest.Request, _ http.Header) int {
		key, _, _ := (&http.Request{Header: r.Header}).BasicAuth()
		if key != oldKey {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})}
	db.Query("CREATE ROLE segment; CREATE SCHEMA web AUTHORIZATION segment")
	first, _, _ := strings.Cut(segmentsLog, "\n")
	s.load(first)

	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, err := w.Write([]byte(segmentsLog))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	logs.Put("segment-logs/SOURCE-ID/1646092800000/1646093400000.5b1c0e0e.gz", file.Bytes())
	return s
}

func (s *segment) has(id string) bool {
	return strings.Contains(strings.Join(s.Lines(), ""), fmt.Sprintf(`"messageId":%q`, id))
}

// sync loads all that Segment has been sent.
func (s *segment) sync() {
	for _, line := range s.Lines() {
		s.load(line)
	}
}

// load makes each table with its first event, as Segment does.
func (s *segment) load(line string) {
	value := func(path string) string { return fmt.Sprintf("nullif('%s', '')", gjson.Get(line, path)) }
	insert := func(table, columns, values string) {
		s.db.Query(fmt.Sprintf(`SET ROLE segment;
			CREATE TABLE IF NOT EXISTS web.%[1]s (id varchar(1024) PRIMARY KEY, received_at timestamptz, timestamp timestamptz, user_id text, anonymous_id text, %s);
			INSERT INTO web.%[1]s VALUES (%[3]s, now(), %s::timestamptz, %s, %s, %s);
			RESET ROLE`, table, columns, value("messageId"), value("timestamp"), value("userId"), value("anonymousId"), values))
	}
	switch kind := gjson.Get(line, "type").Str; kind {
	case "track":
		name := strings.ReplaceAll(strings.ToLower(gjson.Get(line, "event").Str), " ", "_")
		insert("tracks", "event text", "'"+name+"'")
		insert(name, "event text, revenue numeric", "'"+name+"', "+value("properties.revenue")+"::numeric")
	case "identify":
		insert("identifies", "email text", value("traits.email"))
	case "group":
		insert("groups", "group_id text", value("groupId"))
	case "alias":
		insert("aliases", "previous_id text", value("previousId"))
	default:
		insert(kind+"s", "name text", value("name"))
	}
}
