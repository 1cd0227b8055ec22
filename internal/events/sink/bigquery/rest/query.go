package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	// queryTimeout is how long a statement may take, as one that goes through a large table does.
	queryTimeout = time.Hour
	pageRows     = 5000
)

// A Query is a statement of GoogleSQL.
type Query struct {
	SQL string
	// Parameters has each one by its name: a string, a []string or a time.Time.
	Parameters map[string]any
	// Location is that of the statement's datasets.
	Location string
	// Columns is how many the rows have, if that is more than one.
	Columns int
	// DryRun checks the statement and the login's rights, and runs nothing.
	DryRun bool
}

// A Row has scalars as text, with "" for NULL.
type Row []string

type rowsPage struct {
	Rows []struct {
		Cells []struct {
			Value string `json:"v"`
		} `json:"f"`
	} `json:"rows"`
	Next string `json:"pageToken"`

	// The rest is a query's.
	Job      jobReference `json:"jobReference"`
	Complete *bool        `json:"jobComplete"`
	Errors   []Error      `json:"errors"`
}

func (p *rowsPage) each(columns int, visit func(Row) error) error {
	for _, r := range p.Rows {
		if len(r.Cells) != columns {
			return fmt.Errorf("a row has %d values, and not %d", len(r.Cells), columns)
		}
		row := make(Row, len(r.Cells))
		for i, cell := range r.Cells {
			row[i] = cell.Value
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}

// Query returns once the statement has run, and visit has had its rows. visit may be nil.
func (c *Client) Query(ctx context.Context, q Query, visit func(Row) error) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	wait := (c.timeout / 2).Milliseconds()
	body := map[string]any{
		"query": q.SQL, "useLegacySql": false, "dryRun": q.DryRun, "location": q.Location, "timeoutMs": wait, "maxResults": pageRows,
		"parameterMode": "NAMED", "queryParameters": parametersOf(q.Parameters),
	}
	next := request{method: http.MethodPost, path: []string{"queries"}, body: body}
	for {
		var page rowsPage
		switch err := c.call(ctx, next, &page); {
		case err != nil:
			return err
		case len(page.Errors) > 0:
			return &page.Errors[0]
		case q.DryRun:
			return nil
		case page.Complete == nil:
			return errors.New("the answer to a query is not BigQuery's")
		case visit == nil && *page.Complete:
			return nil
		}
		if err := page.each(max(q.Columns, 1), visit); err != nil || *page.Complete && page.Next == "" {
			return err
		}
		next = request{method: http.MethodGet, path: []string{"queries", page.Job.ID}, query: url.Values{
			"location": {cmp.Or(page.Job.Location, q.Location)}, "timeoutMs": {strconv.FormatInt(wait, 10)}, "maxResults": {strconv.Itoa(pageRows)},
		}}
		if page.Next != "" {
			next.query.Set("pageToken", page.Next)
		}
	}
}

// QueryRow is Query for a statement that gives one row.
func (c *Client) QueryRow(ctx context.Context, q Query) (row Row, err error) {
	err = c.Query(ctx, q, func(r Row) error {
		row = r
		return nil
	})
	if err == nil && row == nil {
		return nil, errors.New("the answer to a query lacks its row")
	}
	return row, err
}

func parametersOf(values map[string]any) (parameters []any) {
	type object = map[string]any
	type scalar struct {
		Value string `json:"value"`
	}
	for name, value := range values {
		var typ, content any
		switch value := value.(type) {
		case string:
			typ, content = object{"type": "STRING"}, scalar{value}
		case time.Time:
			typ, content = object{"type": "TIMESTAMP"}, scalar{value.UTC().Format("2006-01-02 15:04:05.999999-07:00")}
		case []string:
			elements := make([]scalar, len(value))
			for i, text := range value {
				elements[i].Value = text
			}
			typ, content = object{"type": "ARRAY", "arrayType": object{"type": "STRING"}}, object{"arrayValues": elements}
		}
		parameters = append(parameters, object{"name": name, "parameterType": typ, "parameterValue": content})
	}
	return parameters
}

// Rows reads all of a table of so many columns, which costs nothing and needs no job.
func (c *Client) Rows(ctx context.Context, r TableReference, columns int, visit func(Row) error) error {
	return eachPage(ctx, c, append(r.path(), "data"), url.Values{}, func(p *rowsPage) (string, error) { return p.Next, p.each(columns, visit) })
}

// AnyValue reads one column of some row in the same way, and gives "" if there is none.
func (c *Client) AnyValue(ctx context.Context, r TableReference, column string) (string, error) {
	var page rowsPage
	query := url.Values{"maxResults": {"1"}, "selectedFields": {column}}
	err := c.call(ctx, request{method: http.MethodGet, path: append(r.path(), "data"), query: query}, &page)
	if err != nil || len(page.Rows) == 0 || len(page.Rows[0].Cells) == 0 {
		return "", err
	}
	return page.Rows[0].Cells[0].Value, nil
}
