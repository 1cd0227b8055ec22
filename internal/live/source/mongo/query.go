package mongo

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"hotpath/internal/live"
	"hotpath/internal/platform/config"
)

type query struct {
	database, collection     string
	filter, projection, sort bson.D
	limit                    int64 // 0 for all
	one                      bool
}

// Check validates the settings of a MongoDB source.
func Check(at config.Place, d *live.DocumentConfig) {
	// Checked as a plain URL, which needs no DNS. The driver's error may quote a piece of the password.
	_, rest, _ := strings.Cut(string(d.URL), "://")
	if d.URL.Scheme() == "mongodb+srv" {
		rest, _, _ = strings.Cut(rest, "?") // It has options that a plain URL may not.
	}
	if options.Client().ApplyURI("mongodb://"+rest).Validate() != nil {
		at.Key("url").Failf("%q must be like mongodb://user:password@host:27017/database, with special characters in the password percent-encoded and any options valid", d.URL)
	}
	config.Between(at.Key("limit"), d.Limit, 0, 10_000_000)
	parseQuery(d, func(setting string, err error) { at.Key(setting).Failf("%v", err) })
}

func parseQuery(d *live.DocumentConfig, fail func(setting string, err error)) query {
	parse := func(setting, text string) bson.D {
		document := bson.D{}
		if text == "" {
			return document
		}
		if value := jsontext.Value(text); value.Kind() != '{' || !value.IsValid() {
			fail(setting, errors.New(`must be a JSON object with quoted keys, such as '{"state": "OH"}'`))
		} else if err := bson.UnmarshalExtJSON(value, false, &document); err != nil {
			fail(setting, fmt.Errorf("is not valid Extended JSON: %w", err))
		}
		return document
	}
	q := query{
		database: cmp.Or(d.Database, databaseIn(d.URL)), collection: d.Collection,
		filter: parse("find", d.Find), projection: parse("projection", d.Projection), sort: parse("sort", d.Sort),
		limit: int64(d.Limit), one: d.FindOne != "",
	}
	if q.one {
		q.filter, q.limit = parse("find_one", d.FindOne), 1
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
	if q.one == (d.Find != "") {
		fail("find", errors.New(`set either find_one, for one document, or find, for a list; '{}' matches everything`))
	}
	if q.one && d.Limit != 0 {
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
