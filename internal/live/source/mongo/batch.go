package mongo

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// maxBatch is how many documents one command reads.
const maxBatch = 100

// A match is one document as JSON, or none.
type match struct {
	text []byte
	err  error
}

// notInAggregations has the operators that find takes and a $match stage does not.
var notInAggregations = regexp.MustCompile(`"\$(where|near|nearSphere)"`)

// isBatchable reports whether an aggregation means the same as the query. It does not for every
// projection, and a list must be read by itself to stop at max_size.
func (q *query) isBatchable() bool {
	isSpecial := func(field bson.E) bool {
		_, hasOperator := field.Value.(bson.D)
		return hasOperator || strings.Contains(field.Key, "$")
	}
	return q.one && !notInAggregations.MatchString(q.filter) && !slices.ContainsFunc(q.projection, isSpecial) && !slices.ContainsFunc(q.sort, isSpecial)
}

func (r *reader) findInBatch(ctx context.Context, _ int64) ([]byte, error) {
	found, err := r.source.batches.Do(ctx, r.filter)
	if err != nil {
		return nil, errors.New("MongoDB has not answered")
	}
	return found.text, found.err
}

// findEach gets the first match of each filter.
func (s *source) findEach(ctx context.Context, filters []bson.D) []match {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	matches, err := s.aggregate(ctx, filters)
	if err != nil {
		return slices.Repeat([]match{{err: err}}, len(filters))
	}
	return matches
}

// aggregate joins the queries with $unionWith, under which each still uses its index.
func (s *source) aggregate(ctx context.Context, filters []bson.D) ([]match, error) {
	collection, err := s.openCollection()
	if err != nil {
		return nil, err
	}
	pipeline := s.stages(filters[0], 0)
	for i := 1; i < len(filters); i++ {
		pipeline = append(pipeline, bson.M{"$unionWith": bson.M{"coll": s.collection, "pipeline": s.stages(filters[i], i)}})
	}
	cursor, err := collection.Aggregate(ctx, pipeline)
	if err != nil {
		return nil, err
	}
	defer cursor.Close(ctx)
	matches := make([]match, len(filters))
	for cursor.Next(ctx) {
		var result struct {
			Index int      `bson:"index"`
			Match bson.Raw `bson:"match"`
		}
		err = cursor.Decode(&result)
		if err != nil {
			return nil, err
		}
		found := &matches[result.Index]
		found.text, found.err = appendDocument(nil, result.Match)
	}
	return matches, cursor.Err()
}

func (q *query) stages(filter bson.D, index int) []bson.M {
	stages := []bson.M{{"$match": filter}}
	if len(q.sort) > 0 {
		stages = append(stages, bson.M{"$sort": q.sort})
	}
	stages = append(stages, bson.M{"$limit": 1})
	if len(q.projection) > 0 {
		stages = append(stages, bson.M{"$project": q.projection})
	}
	return append(stages, bson.M{"$replaceWith": bson.M{"index": index, "match": "$$ROOT"}})
}
