package plan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

var exportedStart = regexp.MustCompile(`^\s*(\[|\{\s*")`)

// isExported tells Segment's and Typewriter's JSON from our own format, which may be written as JSON too.
func isExported(text []byte) bool {
	return exportedStart.Match(text) && (gjson.ParseBytes(text).IsArray() || gjson.GetBytes(text, "rules").Exists() || gjson.GetBytes(text, "data").Exists())
}

// An export is a page of Segment's API, with or without its data around it, or Typewriter's plan.json.
type export struct {
	Data       *export        `json:"data"`
	Rules      []exportedRule `json:"rules"`
	Pagination struct {
		Next string `json:"next"`
	} `json:"pagination"`
}

type exportedRule struct {
	Key     string         `json:"key"`
	Type    string         `json:"type"`
	Version int            `json:"version"`
	Schema  jsontext.Value `json:"jsonSchema"`
}

// readExported takes several pages one after the other.
func readExported(file string, text []byte) (rules []rule, err error) {
	var all []exportedRule
	isWhole := true
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		page := new(export)
		var into any = page
		if decoder.PeekKind() == '[' {
			into = &page.Rules
		}
		err := json.UnmarshalDecode(decoder, into)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			line := 1 + bytes.Count(text[:decoder.InputOffset()], []byte("\n"))
			return nil, fmt.Errorf("%s:%d: not a list of Segment's rules: %w", file, line, err)
		}
		page = cmp.Or(page.Data, page)
		all, isWhole = append(all, page.Rules...), page.Pagination.Next == ""
	}
	if !isWhole {
		return nil, fmt.Errorf("%s has only some of the plan's rules; append the page that pagination.next names", file)
	}

	var mistakes []error
	for i, exported := range all {
		r, err := exported.compile()
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: rule %d (%s) %w", file, i+1, cmp.Or(exported.Key, exported.Type), err))
		}
		rules = append(rules, r)
	}
	return rules, errors.Join(mistakes...)
}

func (x exportedRule) compile() (r rule, err error) {
	// Typewriter adds this where it has cut a schema down to the properties.
	metadata := gjson.GetBytes(x.Schema, "eventMetadata")
	r = rule{
		eventType: strings.ToLower(cmp.Or(x.Type, metadata.Get("type").Str)), name: cmp.Or(x.Key, metadata.Get("name").Str),
		version: x.Version, isPartial: metadata.Exists(),
	}
	switch {
	case r.eventType == "common":
		r.eventType = ""
	case !slices.Contains(event.Types, r.eventType):
		return r, fmt.Errorf("has the type %q, which is not one of COMMON, TRACK, IDENTIFY, GROUP, PAGE, SCREEN and ALIAS", x.Type)
	case r.eventType == "track" && r.name == "":
		return r, errors.New("has no key, which is the event's name")
	case r.eventType != "track" && r.eventType != "page" && r.eventType != "screen":
		r.name = ""
	}
	r.schema, err = compile(x.Schema, func(tree map[string]any) error {
		dropIDs(tree)
		return nil
	})
	return r, err
}

// dropIDs takes out the ids that Segment's editor leaves in a schema. Many are no URIs, or occur twice.
func dropIDs(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, item := range tree {
			dropIDs(item)
		}
	case map[string]any:
		for key, value := range tree {
			if _, isText := value.(string); isText && (key == "id" || key == "$id") {
				delete(tree, key)
			} else if key != "const" && key != "enum" {
				dropIDs(value)
			}
		}
	}
}
