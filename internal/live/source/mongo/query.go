package mongo

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"hotpath/internal/live"
	"hotpath/internal/platform/config"
)

// Config has the settings that go with a mongodb:// or mongodb+srv:// URL.
type Config struct {
	// Database is the MongoDB database. The default is the URL's path.
	Database string `yaml:"database"`
	// Collection is the MongoDB collection. It is required.
	Collection string `yaml:"collection"`
	// FindOne is a filter in Extended JSON, whose first match is the document.
	FindOne string `yaml:"find_one"`
	// Find is a filter in Extended JSON, whose matches are the document, as an array.
	Find string `yaml:"find"`
	// Projection chooses the fields to publish. By default all are.
	Projection string `yaml:"projection"`
	// Sort is the order of matches, which for find is _id by default. End it with a unique field, so
	// that nodes agree.
	Sort string `yaml:"sort"`
	// Limit is the most matches of find, up to 10 million. By default there is none.
	Limit int `yaml:"limit"`
}

type query struct {
	database, collection string
	// filter is text, as it may have parameters.
	filter           string
	projection, sort bson.D
	limit            int64 // 0 for all
	one              bool
}

// Check implements [live.BackEnd].
func (c *Config) Check(at config.Place, scope live.Scope) {
	scope.CheckNoneIn(at, string(scope.URL))
	// Checked as a plain URL, which needs no DNS. The driver's error may quote a piece of the password.
	_, rest, _ := strings.Cut(string(scope.URL), "://")
	if scope.URL.Scheme() == "mongodb+srv" {
		rest, _, _ = strings.Cut(rest, "?") // It has options that a plain URL may not.
	}
	if options.Client().ApplyURI("mongodb://"+rest).Validate() != nil {
		at.Key("url").Failf("%q must be like mongodb://user:password@host:27017/database, with special characters in the password percent-encoded and any options valid", scope.URL)
	}
	config.Between(at.Key("limit"), c.Limit, 0, 10_000_000)
	for setting, text := range map[string]string{"database": c.Database, "collection": c.Collection, "projection": c.Projection, "sort": c.Sort} {
		if scope.IsIn(text) {
			at.Key(setting).Failf("takes no parameter; only find_one and find do")
		}
	}
	checkFilter(at.Key("find_one"), c.FindOne, scope)
	checkFilter(at.Key("find"), c.Find, scope)
	c.parse(scope.URL, func(setting string, err error) { at.Key(setting).Failf("%v", err) })
}

// comparisons are the operators under which a string is only a value. Under others it could be a
// regular expression, a script or the name of a field.
var comparisons = []string{
	"$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$all", "$and", "$or", "$nor", "$not", "$elemMatch",
	"$oid", "$numberInt", "$numberLong",
}

func checkFilter(at config.Place, filter string, scope live.Scope) {
	if filter == "" {
		return
	}
	// This value is a string, a number and an ObjectId.
	_, err := parseObject(scope.Sample(strings.Repeat("0", 24)).Fill(filter))
	if !jsontext.Value(filter).IsValid() {
		err = errNotAnObject
	}
	if err != nil {
		at.Failf("%v", err)
	}
	scope.CheckAllIn(at, filter)
	tokens := jsontext.NewDecoder(strings.NewReader(filter))
	for {
		token, err := tokens.ReadToken()
		if err != nil {
			break
		}
		if !scope.IsIn(token.String()) {
			continue
		}
		for key := range tokens.StackPointer().Tokens() {
			isOtherOperator := strings.HasPrefix(key, "$") && !slices.Contains(comparisons, key)
			if isOtherOperator || scope.IsIn(key) {
				at.Failf("has a parameter in or under %q; it may only be a value that a field is compared with", key)
			}
		}
	}
}

var errNotAnObject = errors.New(`must be a JSON object with quoted keys and any parameters within strings, such as '{"state": "OH"}'`)

func parseObject(text string) (bson.D, error) {
	object := bson.D{}
	if text == "" {
		return object, nil
	}
	value := jsontext.Value(text)
	if value.Kind() != '{' || !value.IsValid() {
		return nil, errNotAnObject
	}
	err := bson.UnmarshalExtJSON(value, false, &object)
	if err != nil {
		return nil, fmt.Errorf("is not valid Extended JSON: %w", err)
	}
	return object, nil
}

func (c *Config) parse(u config.URL, fail func(setting string, err error)) query {
	parse := func(setting, text string) bson.D {
		object, err := parseObject(text)
		if err != nil {
			fail(setting, err)
		}
		return object
	}
	q := query{
		database: cmp.Or(c.Database, databaseIn(u)), collection: c.Collection,
		filter: cmp.Or(c.FindOne, c.Find), projection: parse("projection", c.Projection), sort: parse("sort", c.Sort),
		limit: int64(c.Limit), one: c.FindOne != "",
	}
	if q.one {
		q.limit = 1
	}
	if len(q.sort) == 0 && !q.one {
		// Without an order, two nodes could make different documents of the same results.
		q.sort = bson.D{{Key: "_id", Value: 1}}
	}
	if q.database == "" {
		fail("database", errors.New("is required, here or as the path of url"))
	}
	if q.collection == "" {
		fail("collection", errors.New("is required"))
	}
	if q.one == (c.Find != "") {
		fail("find", errors.New(`set either find_one, for one document, or find, for a list; '{}' matches everything`))
	}
	if q.one && c.Limit != 0 {
		fail("limit", errors.New("goes with find, not with find_one"))
	}
	return q
}

// databaseIn does without url.Parse, which refuses a list of hosts.
func databaseIn(u config.URL) string {
	_, rest, _ := strings.Cut(string(u), "://")
	rest, _, _ = strings.Cut(rest, "?")
	_, path, _ := strings.Cut(rest, "/")
	name, _ := url.PathUnescape(path)
	return name
}
