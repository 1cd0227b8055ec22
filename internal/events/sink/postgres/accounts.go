package postgres

import (
	"context"
	"fmt"
	"strings"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/warehouse"
)

// accountConditions is conditionsFor for accounts, whose rows name no user. An account is selected if every
// one of its group events is, since it then holds only what those users sent. It comes before groups in a
// scan, while those events are still there.
func (s *Sink) accountConditions(ctx context.Context, accounts *warehouse.Table, selection *sink.Selection) (conditions []string, args []any, err error) {
	tables, err := s.db.Describe(ctx, accounts.Schema, warehouse.GroupsTable)
	if err != nil {
		return nil, nil, err
	}
	groups := tables[warehouse.GroupsTable]
	ofEvents, args := conditionsFor(groups, selection)
	if len(ofEvents) == 0 {
		return nil, nil, nil
	}
	groupID := idSQL(groups, "groupId")
	var selected []string
	for _, condition := range ofEvents {
		selected = append(selected, fmt.Sprintf("SELECT %s, tableoid, ctid FROM %s WHERE %s", groupID, groups, condition))
	}
	const format = `%s IN (
		SELECT id FROM (SELECT id, count(*) FROM (%s) selected (id) GROUP BY id) theirs
		JOIN (SELECT %s, count(*) FROM %s GROUP BY 1) everyones (id) USING (id, count))`
	return []string{fmt.Sprintf(format, profileIDSQL(accounts, "groupId"), strings.Join(selected, " UNION "), groupID, groups)}, args, nil
}
