// Package mongo reads live documents from MongoDB: each is one match of a filter, or all of them.
package mongo

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	driver "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"hotpath/internal/live"
)

// A server is the pool of connections for one URL.
type server struct {
	uri string

	mu sync.Mutex
	// client is made by a read, because for mongodb+srv that already takes DNS.
	client *driver.Client
}

type serverKey string

func (s *server) connect() (*driver.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	client, err := driver.Connect(options.Client().SetAppName("hotpath").ApplyURI(s.uri))
	if err != nil {
		return nil, err
	}
	s.client = client
	return client, nil
}

func (s *server) close() {
	if s.client != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.client.Disconnect(ctx)
	}
}

// Open implements [live.BackEnd].
func (c *Config) Open(_ context.Context, o live.OpenOptions) (live.Source, error) {
	var invalid error
	q := c.parse(o.URL, func(setting string, err error) { invalid = fmt.Errorf("%s: %w", setting, err) })
	if invalid != nil {
		return nil, invalid
	}
	shared, release, err := live.Share(o.Clients, serverKey(o.URL), func() (*server, func(), error) {
		opened := &server{uri: string(o.URL)}
		return opened, opened.close, nil
	})
	if err != nil {
		return nil, err
	}
	s := &source{query: q, server: shared, timeout: o.Timeout, release: release}
	if o.IsPattern && q.isBatchable() {
		s.batches = live.NewBatcher(maxBatch, s.findEach)
	}
	return s, nil
}

type source struct {
	query
	server  *server
	timeout time.Duration
	batches *live.Batcher[bson.D, match] // nil if each document takes a query of its own
	release func()
}

func (s *source) Reader(p live.Parameters) live.Reader {
	r := &reader{source: s, mayBeEmpty: len(p) == 0}
	r.filter, r.filterErr = parseObject(p.Fill(s.filter))
	return r
}

func (s *source) MaxReads() int {
	if s.batches != nil {
		return 2 * maxBatch
	}
	return live.UsualMaxReads
}

func (s *source) Close() {
	if s.batches != nil {
		s.batches.Close()
	}
	s.release()
}

func (s *source) openCollection() (*driver.Collection, error) {
	client, err := s.server.connect()
	if err != nil {
		return nil, err
	}
	return client.Database(s.database).Collection(s.collection), nil
}

// A reader runs one document's query.
type reader struct {
	source *source
	filter bson.D
	// filterErr is set if a parameter does not fit its place, as a word does not in $numberInt.
	filterErr error
	// mayBeEmpty is false for a list of a pattern until it has had a match. Otherwise every
	// made-up name would be a document.
	mayBeEmpty bool
}

func (r *reader) Read(ctx context.Context, limit int64) ([]byte, error) {
	s := r.source
	if r.filterErr != nil {
		return nil, fmt.Errorf("%w: the name does not fit the filter", live.ErrMissing)
	}
	find := r.find
	if s.batches != nil {
		find = r.findInBatch
	}
	matches, err := find(ctx, limit)
	switch {
	case err != nil:
		return nil, err
	case len(matches) == 0 && (s.one || !r.mayBeEmpty):
		return nil, fmt.Errorf("%w: nothing in %s.%s matches the filter", live.ErrMissing, s.database, s.collection)
	case s.one:
		return matches, nil
	}
	r.mayBeEmpty = true
	return fmt.Appendf(nil, "[%s]", matches), nil
}

// find returns the matches as JSON, with commas between them.
func (r *reader) find(ctx context.Context, limit int64) (text []byte, err error) {
	s := r.source
	collection, err := s.openCollection()
	if err != nil {
		return nil, err
	}
	cursor, err := collection.Find(ctx, r.filter, options.Find().SetProjection(s.projection).SetSort(s.sort).SetLimit(s.limit))
	if err != nil {
		return nil, err
	}
	defer cursor.Close(ctx)
	for int64(len(text)) <= limit && cursor.Next(ctx) {
		if len(text) > 0 {
			text = append(text, ',')
		}
		text, err = appendDocument(text, cursor.Current)
		if err != nil {
			return nil, err
		}
	}
	return text, cursor.Err()
}

func appendDocument(text []byte, document bson.Raw) ([]byte, error) {
	text, err := appendPlain(text, bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: document})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", live.ErrNotJSON, err)
	}
	return text, nil
}
