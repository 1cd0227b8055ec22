package bigquery

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
)

const (
	// maxRefusals bounds the jobs that the search for a table's bad rows may lose.
	maxRefusals = 40
	// maxAskedSize is the bytes of ids in one query. A request may have 10 MB, and an escape takes six for one.
	maxAskedSize = 1 << 20
	// repeatMargin is how far apart two copies of an event may have been received, as by Segment and by Hotpath.
	repeatMargin = 24 * time.Hour
)

// A load is a batch's rows for one table.
type load struct {
	writer *writer
	table  *table
	rows   *pile
	// holdsEvents says that the table has every event of its type.
	holdsEvents bool
	// ids is of the rows' ids. A batch that comes again with other rows, as after an erasure, must not be
	// taken for one that is loaded.
	ids      xxh3.Hasher
	tally    tally
	refusals int
}

func (l *load) add(stamp []byte, rows []*warehouse.Row) {
	for _, r := range rows {
		l.rows.add(stamp, r.Text[1:])
		_, _ = l.ids.WriteString(r.ID) // A hash takes everything.
		l.tally.extras += r.Extras
	}
}

// keyOf makes a rest.Load's key.
func keyOf(parts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}

func (l *load) run(ctx context.Context) (err error) {
	w, b := l.writer, l.writer.batch
	key := keyOf(w.batchName, l.table.Schema, l.table.Name, l.table.createdAt, l.rows.lines, l.ids.Sum64())
	b.mu.Lock()
	_, isLoaded := b.loaded[key]
	b.mu.Unlock()
	if isLoaded {
		return nil
	}

	numbers := make([]int, l.rows.lines)
	for i := range numbers {
		numbers[i] = i
	}
	jobKey := key
	if w.backfill {
		if numbers, err = l.absent(ctx, numbers); err != nil {
			return err
		}
		jobKey = keyOf(key, b.salt)
	}
	if len(numbers) == 0 {
		l.tally.extras = 0
	} else if err := l.store(ctx, jobKey, numbers); err != nil {
		return err
	}
	if l.holdsEvents {
		l.tally.duplicates = l.rows.lines - len(numbers)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.loaded[key] = l.tally
	return nil
}

// store loads the rows with these numbers. None should be refused, but no sender may stop the sink with a value
// that BigQuery turns out not to take. So such rows are found by halving, and loaded with their values as text.
func (l *load) store(ctx context.Context, key string, numbers []int) error {
	err := l.submit(ctx, keyOf(key, numbers[0], numbers[len(numbers)-1], len(numbers)), numbers, nil)
	if !isRefusedRow(err) {
		return err
	}
	if err := l.table.confirm(ctx, l.writer.client); err != nil {
		return err
	}
	if l.refusals++; len(numbers) > 1 && l.refusals <= maxRefusals {
		return inHalves(numbers, func(half []int) error { return l.store(ctx, key, half) })
	}
	l.writer.planner.Findings.NoteUnusable(l.table.Table, err)
	return l.submit(ctx, keyOf(key, numbers[0], len(numbers), "as text"), numbers, l.table.withValuesInExtra)
}

func isRefusedRow(err error) bool { return rest.IsFailedJob(err) && rest.HasReason(err, rest.Invalid) }

// submit runs one job. rewrite may be nil.
func (l *load) submit(ctx context.Context, key string, numbers []int, rewrite func([]byte) []byte) error {
	return l.writer.client.Load(ctx, &rest.Load{
		Key: key, Table: l.table.reference, Location: l.table.location, Size: l.rows.size, Admit: l.writer.admit,
		Write: func(to io.Writer) error { return l.rows.writeTo(to, numbers, rewrite) },
	})
}

// withValuesInExtra moves all but a row's standard columns into its _extra, as the object _refused.
func (t *table) withValuesInExtra(row []byte) []byte {
	kept, refused, extra := []byte("{"), []byte("{"), "{"
	for name, value := range gjson.ParseBytes(row).ForEach {
		switch {
		case name.Str == warehouse.ExtraColumn:
			extra = value.Str[:len(value.Str)-1] + ","
		case name.Str == loadedColumn, t.IsStandard(name.Str):
			kept = fmt.Appendf(kept, "%s:%s,", name.Raw, value.Raw)
		default:
			if len(refused) > 1 {
				refused = append(refused, ',')
			}
			refused = fmt.Appendf(refused, "%s:%s", name.Raw, value.Raw)
		}
	}
	kept = fmt.Appendf(kept, "%q:", warehouse.ExtraColumn)
	return append(appendString(kept, extra+`"_refused":`+string(refused)+"}}"), "}\n"...)
}

// absent returns those of all the rows' numbers whose events the table lacks.
func (l *load) absent(ctx context.Context, numbers []int) ([]int, error) {
	if l.table.isNew {
		return numbers, nil
	}
	present := make([]bool, len(numbers))
	search := repeatSearch{numbers: map[string][]int{}}
	for number, row := range l.rows.all() {
		search.add(number, row)
		if search.size < maxAskedSize && number < len(numbers)-1 {
			continue
		}
		if err := l.writer.client.Query(ctx, search.query(l.table), func(r rest.Row) error {
			for _, found := range search.numbers[r[0]] {
				present[found] = true
			}
			return nil
		}); err != nil {
			return nil, err
		}
		search = repeatSearch{numbers: map[string][]int{}}
	}
	return slices.DeleteFunc(numbers, func(number int) bool { return present[number] }), nil
}

// A repeatSearch asks which of some rows a table has. Their times spare it most of a table that is ordered by them.
type repeatSearch struct {
	ids         []string
	numbers     map[string][]int // by id
	size        int
	first, last time.Time
}

func (s *repeatSearch) add(number int, row []byte) {
	id, at := gjson.GetBytes(row, "id").Str, parseTime(gjson.GetBytes(row, "received_at").Str)
	if len(s.ids) == 0 || at.Before(s.first) {
		s.first = at
	}
	if len(s.ids) == 0 || at.After(s.last) {
		s.last = at
	}
	s.ids, s.numbers[id] = append(s.ids, id), append(s.numbers[id], number)
	s.size += len(id) + len(`{"value":""},`)
}

func (s *repeatSearch) query(t *table) rest.Query {
	condition := t.timeSQL("received_at") + " BETWEEN @first AND @last AND id IN UNNEST(@ids)"
	return t.query("SELECT DISTINCT id FROM "+t.where(condition), map[string]any{
		"ids": s.ids, "first": withinYears(s.first.Add(-repeatMargin)), "last": withinYears(s.last.Add(repeatMargin)),
	})
}

// withinYears returns the nearest time that BigQuery has.
func withinYears(at time.Time) time.Time {
	switch {
	case at.Year() < 1:
		return time.Time{}
	case at.Year() > 9999:
		return time.Date(9999, time.December, 31, 23, 59, 59, 999_999_000, time.UTC)
	}
	return at
}

// parseTime reads a time as a row has it, or as BigQuery writes it. Anything else is the zero time.
func parseTime(text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at
		}
	}
	return time.Time{}
}
