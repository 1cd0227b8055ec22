package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hotpath/internal/events/event"
)

// maxErasedAtOnce bounds the ids of one run.
const maxErasedAtOnce = 1_000_000

// gatherIDs adds the arguments, and the ids in the file, to those of the flags.
func (f *eraseFlags) gatherIDs(cmd *cobra.Command, args []string) error {
	hasUsers, hasAnonymous := len(f.ids.Users) > 0, len(f.ids.Anonymous) > 0
	switch {
	case len(args) > 0 && hasUsers == hasAnonymous:
		return fmt.Errorf("cannot tell what kind of id %q is; put --user or --anonymous-id before each", args[0])
	case hasUsers:
		f.ids.Users = append(f.ids.Users, args...)
	default:
		f.ids.Anonymous = append(f.ids.Anonymous, args...)
	}
	if slices.ContainsFunc(slices.Concat(f.ids.Users, f.ids.Anonymous), func(id string) bool { return id == "" || !utf8.ValidString(id) }) {
		return errors.New("an id is empty, or is not UTF-8")
	}
	if f.from == "" {
		return nil
	}

	file, err := openOrStdin(cmd, f.from)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(transform.NewReader(file, encodings.BOMOverride(transform.Nop)))
	lines.Buffer(nil, event.MaxEventSize)
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimPrefix(lines.Text(), "\ufeff") // Files that were joined each bring their byte order mark.
		if err := f.addLine(strings.TrimSpace(line)); err != nil {
			return fmt.Errorf("%s:%d: %w; nothing was done", f.from, number, err)
		}
	}
	if lines.Err() != nil {
		return fmt.Errorf("%s: %w", f.from, lines.Err())
	}
	return nil
}

// roundedNumber is how a spreadsheet saves a number of 12 digits or more.
var roundedNumber = regexp.MustCompile(`^"?\d(?:[.,]\d+)?[Ee]\+\d+"?$`)

func isInvisible(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }

// addLine refuses a table's row, and an id that has been damaged on its way into the file. Those would
// match nothing, and the receipt would call every place clean.
func (f *eraseFlags) addLine(line string) error {
	switch {
	case line == "":
		return nil
	case len(f.ids.Users)+len(f.ids.Anonymous) >= maxErasedAtOnce:
		return fmt.Errorf("one run takes up to %d ids", maxErasedAtOnce)
	case !utf8.ValidString(line) || strings.Contains(line, "\x00"):
		return errors.New("the line is not UTF-8 text; save the file as UTF-8")
	case roundedNumber.MatchString(line):
		return fmt.Errorf("%s is a number that a spreadsheet has rounded; get the ids again, into a column of text", line)
	case line[0] == '{' || line[0] == '"':
		return f.addJSON(line)
	case line[0] == '[':
		return errors.New("a JSON array is not read; give one id to a line, as `jq -c '.[]'` writes them")
	case strings.ContainsAny(line, ",;\t\r"):
		return errors.New(`each line must have one id; if this is one, write it as {"userId":"..."}`)
	case strings.ContainsFunc(line, isInvisible):
		return fmt.Errorf(`%+.100q has an invisible character; if that is part of the id, write it as {"userId":"..."}`, line)
	}
	f.ids.Users = append(f.ids.Users, line)
	return nil
}

func (f *eraseFlags) addJSON(line string) error {
	ids := event.Line(line).IDs()
	if line[0] == '"' {
		ids.User = []byte(gjson.Parse(line).Str)
	}
	if !gjson.Valid(line) || len(ids.User)+len(ids.Anonymous) == 0 {
		return errors.New(`the line must be an id, or JSON with a "userId" or an "anonymousId"`)
	}
	if len(ids.User) > 0 {
		f.ids.Users = append(f.ids.Users, string(ids.User))
	}
	if len(ids.Anonymous) > 0 {
		f.ids.Anonymous = append(f.ids.Anonymous, string(ids.Anonymous))
	}
	return nil
}

func openOrStdin(cmd *cobra.Command, name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(name)
}
