package reference

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands has the help of every command.
func Commands(root *cobra.Command) string {
	p := newPage("Commands", "`hotpath COMMAND --help` prints the same. Every command takes `--config FILE`, or `-c FILE`, to name the settings.")
	root.InitDefaultCompletionCmd()
	p.table("Command", "Does")
	for _, c := range root.Commands() {
		p.row(fmt.Sprintf("[`%s`](#hotpath-%[1]s)", c.Name()), c.Short)
	}
	for _, c := range root.Commands() {
		p.command(c)
	}
	return p.String()
}

func (p *page) command(c *cobra.Command) {
	p.heading(2, c.CommandPath())
	// Help is laid out for a terminal.
	help := []string{c.UseLine(), cmp.Or(c.Long, c.Short), c.Example}
	fmt.Fprintf(p, "\n```text\n%s\n```\n", strings.TrimSpace(strings.Join(help, "\n\n")))
	if flags := c.NonInheritedFlags(); flags.HasAvailableFlags() {
		p.table("Flag", "Default", "Meaning")
		flags.VisitAll(p.flag)
	}
	for _, sub := range c.Commands() {
		if c.Name() != "completion" { // whose help for each shell is the library's
			p.command(sub)
		}
	}
}

func (p *page) flag(f *pflag.Flag) {
	if f.Hidden {
		return
	}
	value, meaning := pflag.UnquoteUsage(f)
	names := []string{strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))}
	if f.Shorthand != "" {
		names = append(names, "-"+f.Shorthand)
	}
	defaultValue := f.DefValue
	switch defaultValue {
	case "false", "0", "0s", "[]":
		defaultValue = ""
	}
	p.row(code(names...), code(defaultValue), meaning)
}
