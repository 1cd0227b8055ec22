// Package mongo reads a live document from MongoDB: one document, or the results of a query.
package mongo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"hotpath/internal/live"
)

// A Source is one query.
type Source struct {
	uri   string
	query query
	// client is made by a read, because for mongodb+srv that already takes DNS.
	client *driver.Client
}

// New returns the source for checked settings. It connects on the first read.
func New(d *live.DocumentConfig) (*Source, error) {
	var errs []error
	q := parseQuery(d, func(setting string, err error) { errs = append(errs, fmt.Errorf("%s: %w", setting, err)) })
	return &Source{uri: string(d.URL), query: q}, errors.Join(errs...)
}

// Read implements [live.Source].
func (s *Source) Read(ctx context.Context, limit int64) ([]byte, error) {
	if s.client == nil {
		client, err := driver.Connect(options.Client().SetAppName("hotpath").ApplyURI(s.uri))
		if err != nil {
			return nil, err
		}
		s.client = client
	}
	q := &s.query
	find := options.Find().SetProjection(q.projection).SetSort(q.sort).SetLimit(q.limit)
	cursor, err := s.client.Database(q.database).Collection(q.collection).Find(ctx, q.filter, find)
	if err != nil {
		return nil, err
	}
	defer cursor.Close(ctx)

	text := []byte("[")
	for int64(len(text)) <= limit && cursor.Next(ctx) {
		if len(text) > len("[") {
			text = append(text, ',')
		}
		if text, err = appendPlain(text, bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: cursor.Current}); err != nil {
			return nil, fmt.Errorf("%w: %w", live.ErrNotJSON, err)
		}
	}
	switch {
	case cursor.Err() != nil:
		return nil, cursor.Err()
	case !q.one:
		return append(text, ']'), nil
	case len(text) == len("["):
		return nil, fmt.Errorf("%w: nothing in %s.%s matches find_one", live.ErrMissing, q.database, q.collection)
	}
	return text[len("["):], nil
}

// Close implements [live.Source].
func (s *Source) Close() {
	if s.client != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.client.Disconnect(ctx)
	}
}
