package backfill

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

// restoreRejected emits what intake would have stored, had the request been as it is now mended.
func (r *reader) restoreRejected(rejected gjson.Result) error {
	events, stillRejected, err := r.rebuild(rejected)
	if err != nil {
		r.skip("the rejected event cannot be restored: " + err.Error())
		return nil //nolint:nilerr // A bad record is reported, and the file goes on.
	}
	source := string(route.Marshal(rejected.Get("sourceName").Str))
	for _, e := range events {
		line := with(e.Line, "sourceName", source)
		if e.ID == nil { // Intake has made one up, which would differ in the next run.
			line = line.AppendWithout(nil, "messageId")
		}
		if err := r.scanAndEmit(line, true); err != nil {
			return err
		}
	}
	for _, rejection := range stillRejected {
		r.skip("the rejected event is not mended yet: " + rejection.Reason)
	}
	return nil
}

func (r *reader) rebuild(rejected gjson.Result) ([]event.Event, []event.Rejection, error) {
	receivedAt, err := time.Parse(time.RFC3339, rejected.Get("receivedAt").Str)
	if err != nil {
		return nil, nil, errors.New("its receivedAt is not like 2026-03-01T09:00:00Z")
	}
	request, err := requestOf(rejected)
	if err != nil {
		return nil, nil, err
	}
	arrival := event.Arrival{ReceivedAt: receivedAt, Type: rejected.Get("type").Str, ClockTolerance: r.ClockTolerance}
	if arrival.Type != "" && !slices.Contains(event.Types, arrival.Type) {
		return nil, nil, fmt.Errorf("its type %.40q is not one of %s", arrival.Type, strings.Join(event.Types, ", "))
	}
	var parser event.Parser
	if err := parser.Scan([]byte(request), true); err != nil {
		return nil, nil, err
	}
	return parser.Build(make([]byte, 0, parser.SizeHint(&arrival)), &arrival)
}

// requestOf puts the body back into its batch's envelope, if it had one.
func requestOf(rejected gjson.Result) (string, error) {
	body, err := part(rejected, "body")
	if err != nil {
		return "", err
	}
	if body == "" {
		return "", errors.New("its body was not kept")
	}
	envelope, err := part(rejected, "envelope")
	if err != nil || envelope == "" {
		return body, err
	}
	return string(appendMember(compact([]byte(envelope)), `"batch"`, "["+body+"]")), nil
}

// part returns a member that was kept as text or as base64, or that has been mended into JSON.
func part(rejected gjson.Result, key string) (string, error) {
	if value := rejected.Get(key); value.Exists() {
		return value.String(), nil
	}
	decoded, err := base64.StdEncoding.DecodeString(rejected.Get(key + "_base64").Str)
	if err != nil {
		return "", fmt.Errorf("its %s_base64 is not base64", key)
	}
	return string(decoded), nil
}
