package reference

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hotpath/internal/platform/config"
)

// Comments reads what the source says of each setting.
type Comments struct {
	// Root is the module's folder.
	Root string
	// structs go by their package's path and their name.
	structs map[string]*ast.StructType
	parsed  map[string]bool
	errs    []error
}

var (
	goName    = regexp.MustCompile(`\b[A-Z]\w*\b`)
	innerHump = regexp.MustCompile(`.[A-Z]`)
)

// meaning is the comment above the setting's field, or the last one before it if that names the field too.
// The fields' names in it become the settings' keys.
func (c *Comments) meaning(s config.Setting) string {
	var comment string
	for _, field := range c.fieldsOf(s) {
		if field.Doc != nil {
			comment = strings.Join(strings.Fields(field.Doc.Text()), " ")
		}
		if slices.ContainsFunc(field.Names, func(name *ast.Ident) bool { return name.Name == s.Field }) {
			break
		}
	}
	if !slices.Contains(goName.FindAllString(comment, -1), s.Field) {
		c.errs = append(c.errs, fmt.Errorf("%s: the setting %s.%s needs a comment that begins with its name", s.Owner.PkgPath(), s.Owner.Name(), s.Field))
		return ""
	}
	// Beyond the first sentence, the likes of Name may be a plain word.
	first, rest, hasRest := strings.Cut(comment, ". ")
	keyOf := func(name string) string {
		if field, ok := s.Owner.FieldByName(name); ok && field.Tag.Get("yaml") != "" && field.Tag.Get("yaml")[0] != ',' {
			return code(field.Tag.Get("yaml"))
		}
		return name
	}
	comment = goName.ReplaceAllStringFunc(first, func(name string) string {
		if name == strings.ToUpper(name) && !strings.HasPrefix(first, name) { // such as URL
			return name
		}
		return keyOf(name)
	})
	if hasRest {
		comment += ". " + goName.ReplaceAllStringFunc(rest, func(name string) string {
			if name == strings.ToUpper(name) || !innerHump.MatchString(name) {
				return name
			}
			return keyOf(name)
		})
	}
	return comment
}

func (c *Comments) fieldsOf(s config.Setting) []*ast.Field {
	if c.parsed == nil {
		c.parsed, c.structs = map[string]bool{}, map[string]*ast.StructType{}
	}
	path := s.Owner.PkgPath()
	if !c.parsed[path] {
		c.parsed[path] = true
		c.parse(path)
	}
	if owner := c.structs[path+"."+s.Owner.Name()]; owner != nil {
		return owner.Fields.List
	}
	return nil
}

func (c *Comments) parse(path string) {
	files, _ := filepath.Glob(filepath.Join(c.Root, strings.TrimPrefix(path, "hotpath"), "*.go")) // The pattern is valid.
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			c.errs = append(c.errs, err)
			continue
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && !strings.HasSuffix(name, "_test.go") {
				c.structs[path+"."+spec.Name.Name], _ = spec.Type.(*ast.StructType)
			}
		}
	}
}
