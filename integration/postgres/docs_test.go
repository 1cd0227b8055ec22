//go:build integration

package postgres

import (
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

var sqlBlock = regexp.MustCompile("(?s)```sql\n(.*?)```")

// documentedQueries returns the SQL under a heading of a page.
func (w *warehouse) documentedQueries(page, heading string) (queries []string) {
	text, err := os.ReadFile(testbed.Path(page))
	require.NoError(w, err)
	_, section, _ := strings.Cut(string(text), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range sqlBlock.FindAllStringSubmatch(section, -1) {
		queries = append(queries, block[1])
	}
	return queries
}

func answersDocumentedQueries(w *warehouse) {
	at := func(time, members string) string {
		return fmt.Sprintf(`{"messageId":%q,"timestamp":"2021-06-%s:00:00Z",%s}`, rand.Text(), time, members)
	}
	step := func(time, user, name, properties string) string {
		return at(time, fmt.Sprintf(`"type":"track","userId":%q,"event":%q,"properties":%s`, user, name, properties))
	}
	w.send(
		step("01T01", "ann", "Product Viewed", "{}"), step("01T02", "ann", "Checkout Started", "{}"),
		step("01T03", "ann", "Order Completed", `{"revenue":19.99}`), step("01T04", "ann", "Order Completed", `{"revenue":"5.01"}`),
		step("01T01", "bob", "Order Completed", `{"revenue":"unknown"}`), step("01T23", "bob", "Product Viewed", "{}"),
		step("02T00", "bob", "Checkout Started", "{}"), step("02T01", "cat", "Product Viewed", "{}"),
	)
	w.Query("SET timezone = 'Asia/Tokyo'")
	queries := w.documentedQueries("docs/warehouse.md", "Queries")
	require.Len(w, queries, 6) // The first four are about people, and integration/people runs them.
	w.expect(queries[4], "2021-06-01|3|25.00|1")
	w.expect(queries[5], `revenue|1|"unknown"`)
}
