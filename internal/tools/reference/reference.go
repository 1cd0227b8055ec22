// Package reference writes the pages of docs/reference from the code: the settings and their JSON Schema from the
// settings' types and comments, the commands from their help, the metrics from a server's own account of them,
// and the alerts from their rules.
//
// Tests in e2e/ require the pages to be current, and scripts/reference renews them.
package reference

import (
	"fmt"
	"strings"
)

// A page is Markdown.
type page struct{ strings.Builder }

func newPage(title, introduction string) *page {
	p := new(page)
	fmt.Fprintf(p, "<!-- Generated from the code by scripts/reference. Do not edit. -->\n\n# %s\n\n%s\n", title, introduction)
	return p
}

func (p *page) heading(level int, title string) {
	fmt.Fprintf(p, "\n%s %s\n", strings.Repeat("#", level), title)
}

func (p *page) table(columns ...string) {
	p.WriteString("\n")
	p.row(columns...)
	p.WriteString(strings.Repeat("| --- ", len(columns)) + "|\n")
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		p.WriteString(strings.TrimRight("| "+strings.ReplaceAll(cell, "|", `\|`), " ") + " ")
	}
	p.WriteString("|\n")
}

// code lists texts in backticks, and leaves out those that are empty.
func code(texts ...string) string {
	var quoted []string
	for _, text := range texts {
		if text != "" {
			quoted = append(quoted, "`"+text+"`")
		}
	}
	return strings.Join(quoted, ", ")
}
