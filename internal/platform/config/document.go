// Package config decodes YAML into the settings structs that the other packages own, and reports
// every problem at once, each with its file and line.
//
// A settings struct tags its fields with `yaml:"key"`. It may implement [Defaulter] to fill itself
// before decoding, and it validates itself afterwards through a [Place].
package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// A Document remembers where each setting came from and what is wrong with it.
type Document struct {
	name     string // of the file or variable that held the YAML
	text     string
	dir      string
	lookup   func(string) (string, bool)
	origins  map[string]origin // by path, such as "ingest.sinks[0].url"
	problems []problem
	backEnds map[reflect.Type]backEndTypes // by the interface that they implement
}

type origin struct {
	name string
	line int
}

type problem struct {
	origin
	path, message string
}

// New returns a Document for the YAML called name. Relative paths start at dir, and lookup gives
// the value of a ${NAME}.
func New(name, dir string, lookup func(string) (string, bool)) *Document {
	return &Document{name: name, dir: dir, lookup: lookup, origins: map[string]origin{}, backEnds: map[reflect.Type]backEndTypes{}}
}

// Decode fills the struct that into points to. It fails only if text is not YAML; problems with
// single settings wait in [Document.Err], so that validation can add its own.
func (d *Document) Decode(text []byte, into any) error {
	d.text = string(text)
	if err := d.decode(into); err != nil {
		return errors.Join(append(d.oddSpaces(), err)...)
	}
	return nil
}

func (d *Document) decode(into any) error {
	file, err := parser.Parse(withWholeAddresses(withoutEmptyDocuments(lexer.Tokenize(d.text))), 0)
	if err != nil {
		// The library's own text quotes the lines around the mistake, which may hold a secret.
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			return fmt.Errorf("%s:%d: not valid YAML: %s", d.name, syntax.GetToken().Position.Line, syntax.GetMessage())
		}
		return fmt.Errorf("%s: not valid YAML: %w", d.name, err)
	}
	root := reflect.ValueOf(into).Elem()
	setDefaults(root)
	dec, seen := newDecoder(d), false
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if seen {
			return fmt.Errorf("%s:%d: a second YAML document starts here; remove the --- above it", d.name, line(doc.Body))
		}
		seen = true
		dec.decode(doc.Body, root, d.Root())
	}
	return nil
}

// withoutEmptyDocuments drops a --- that another follows, since the parser would stop there.
func withoutEmptyDocuments(tokens token.Tokens) token.Tokens {
	tokens = slices.DeleteFunc(tokens, func(t *token.Token) bool { return t.Type == token.CommentType })
	return slices.CompactFunc(tokens, func(a, b *token.Token) bool { return a.Type == token.DocumentHeaderType && a.Type == b.Type })
}

// withWholeAddresses joins what the lexer splits in {to: [http://host:80]}. In a list within braces it
// takes any colon for the end of a key, where YAML takes only one that a space follows.
func withWholeAddresses(tokens token.Tokens) (joined token.Tokens) {
	isPlain := func(t *token.Token) bool { return t.Indicator == token.NotIndicator }
	var open []token.Type // brackets and braces
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			open = append(open, t.Type)
		case token.SequenceEndType, token.MappingEndType:
			open = open[:max(len(open)-1, 0)]
		}
		n, inList := len(joined), len(open) > 0 && open[len(open)-1] == token.SequenceStartType
		touchesColon := inList && n >= 2 && joined[n-1].Type == token.MappingValueType && strings.TrimLeft(t.Origin, " \t\r\n") == t.Origin
		if !touchesColon || !isPlain(t) || !isPlain(joined[n-2]) {
			joined = append(joined, t)
			continue
		}
		start := joined[n-2]
		joined = append(joined[:n-2], token.String(start.Value+":"+t.Value, start.Origin+":"+t.Origin, start.Position))
	}
	return joined
}

// Root is the top of the document.
func (d *Document) Root() Place { return Place{doc: d} }

// Err lists all problems, one a line in the order of the file, or is nil.
func (d *Document) Err() error {
	if len(d.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(d.problems, func(a, b problem) int { return cmp.Compare(a.line, b.line) })
	errs := d.oddSpaces()
	for _, p := range d.problems {
		where := p.name
		if p.line > 0 {
			where = fmt.Sprintf("%s:%d", p.name, p.line)
		}
		parts := slices.DeleteFunc([]string{where, p.path, p.message}, func(s string) bool { return s == "" })
		errs = append(errs, errors.New(strings.Join(parts, ": ")))
	}
	return errors.Join(errs...)
}
