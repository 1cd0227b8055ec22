package bigquery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
)

var _ sink.Eraser = (*Sink)(nil)

// A deletion deletes or counts rows, in several tables at once.
type deletion struct {
	client *rest.Client
	dryRun bool

	mu     sync.Mutex
	result sink.Erasure
}

func (s *Sink) newDeletion(dryRun bool) *deletion {
	return &deletion{client: s.client, dryRun: dryRun, result: sink.Erasure{
		Rows:    map[string]int64{},
		Remains: "deleted rows for BigQuery's time travel and fail-safe, up to 14 days, and any snapshots, copies and saved query results",
	}}
}

// run counts first, since a DELETE is billed for all columns of the partitions that it reads.
func (d *deletion) run(ctx context.Context, t *table, condition string, parameters map[string]any) error {
	count := t.query("SELECT COUNT(*), COUNT(DISTINCT id) FROM "+t.where(condition), parameters)
	count.Columns = 2
	counts, err := d.client.QueryRow(ctx, count)
	if err != nil {
		return err
	}
	rows, rowsErr := strconv.ParseInt(counts[0], 10, 64)
	events, eventsErr := strconv.ParseInt(counts[1], 10, 64)
	if err := errors.Join(rowsErr, eventsErr); err != nil {
		return err
	}
	if rows > 0 && !d.dryRun {
		if err := d.client.Query(ctx, t.query("DELETE FROM "+t.where(condition), parameters), nil); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.result.Rows[t.String()] += rows
	if t.HoldsEvents() {
		d.result.Events += events
	}
	return nil
}

// Erase implements sink.Eraser. After an error, the result has the tables that are done.
func (s *Sink) Erase(ctx context.Context, selection sink.Selection) (sink.Erasure, error) {
	d := s.newDeletion(false)
	// A load that was submitted under the old list may commit much later.
	waitErr := s.client.AwaitLoads(ctx, true)
	if rest.HasReason(waitErr, rest.AccessDenied) {
		d.result.Remains += "; loads that another login had going, which only the role BigQuery Resource Viewer lets this one wait for"
		waitErr = s.client.AwaitLoads(ctx, false)
	}
	err := s.match(ctx, d, &selection)
	if err == nil && waitErr != nil {
		err = fmt.Errorf("loads that were going may bring events back; give the login the role BigQuery User, and run this again: %w", waitErr)
	}
	return d.result, err
}

// Count implements sink.Eraser.
func (s *Sink) Count(ctx context.Context, selection sink.Selection) (sink.Erasure, error) {
	d := s.newDeletion(true)
	err := s.match(ctx, d, &selection)
	return d.result, err
}

func (s *Sink) match(ctx context.Context, d *deletion, selection *sink.Selection) error {
	found, err := s.surveyWritten(ctx, anyTable)
	if err != nil {
		return err
	}
	d.result.Skipped = found.skipped
	isAccounts := func(t *table) bool { return t.IsProfile() && t.Name == warehouse.AccountsTable }
	for _, part := range partsOf(selection) {
		// Accounts come first, while their group events are still there.
		err := found.each(ctx, isAccounts, func(ctx context.Context, t *table) error {
			return d.run(ctx, t, part.accountsSQL(t, found.find(t.Schema, warehouse.GroupsTable)), part)
		})
		if err != nil {
			return err
		}
		err = found.each(ctx, func(t *table) bool { return !isAccounts(t) }, func(ctx context.Context, t *table) error {
			return d.run(ctx, t, part.rowsSQL(t), part)
		})
		if err != nil {
			return err
		}
	}
	return found.each(ctx, func(t *table) bool { return t.HoldsEvents() }, d.findHashedUsers)
}

func (d *deletion) findHashedUsers(ctx context.Context, t *table) error {
	sql := "SELECT 1 FROM " + t.where(fmt.Sprintf("REGEXP_CONTAINS(%s, '^[0-9a-f]{64}$')", t.textSQL("user_id"))) + " LIMIT 1"
	return d.client.Query(ctx, t.query(sql, nil), func(rest.Row) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.result.HasHashedUsers = true
		return nil
	})
}

// A selectionPart is as much of a selection as fits a query, as that query's parameters.
type selectionPart map[string]any

func partsOf(s *sink.Selection) (parts []selectionPart) {
	placeholders := []string{""}
	for _, placeholder := range s.Placeholders {
		placeholders = append(placeholders, strings.ToLower(warehouse.StoredText(placeholder)))
	}
	for list, ids := range map[string][]string{"users": s.Users, "anonymous": s.Anonymous, "shared": s.Shared} {
		for i, chunk := range inChunks(ids) {
			if i == len(parts) {
				parts = append(parts, selectionPart{"placeholders": placeholders, "shared_before": s.SharedBefore})
			}
			parts[i][list] = chunk
		}
	}
	return parts
}

// rowsSQL is the condition for a table's selected rows.
func (p selectionPart) rowsSQL(t *table) string {
	shortened := func(id string) string {
		return fmt.Sprintf("IF(BYTE_LENGTH(%[1]s) > %d, CONCAT('%s', TO_HEX(SHA256(%[1]s))), %[1]s)", id, erased.MaxDeviceID, erased.ShortPrefix)
	}
	hasNoUser := fmt.Sprintf("(COALESCE(LTRIM(%[1]s, '0-'), '') = '' OR LOWER(%[1]s) IN UNNEST(@placeholders))", t.idSQL("userId"))
	conditions := []string{"FALSE"}
	add := func(list string, among string, further ...string) {
		if p[list] != nil && among != "" {
			conditions = append(conditions, "("+strings.Join(slices.Insert(further, 0, "("+among+")"), " AND ")+")")
		}
	}
	add("users", t.amongSQL("users", nil, "userId", "previousId"))
	add("anonymous", t.amongSQL("anonymous", shortened, "anonymousId", "previousId"), hasNoUser)
	add("shared", t.amongSQL("shared", shortened, "anonymousId", "previousId"), hasNoUser,
		fmt.Sprintf("COALESCE(%s < @shared_before, TRUE)", t.timeSQL("received_at")))
	return strings.Join(conditions, " OR ")
}

// accountsSQL selects an account if every one of its group events is, since it then holds only what those users sent.
func (p selectionPart) accountsSQL(accounts, groups *table) string {
	if groups == nil {
		return "FALSE"
	}
	const format = "%s IN (SELECT _account FROM (SELECT %s AS _account, IF(%s, 0, 1) AS _stays FROM %s) GROUP BY _account HAVING SUM(_stays) = 0)"
	return fmt.Sprintf(format, accounts.idSQL("groupId"), groups.idSQL("groupId"), p.rowsSQL(groups), groups.where("TRUE"))
}
