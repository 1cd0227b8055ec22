package app_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/app"
)

func TestAWebhooksUserIDCannotCopyAHiddenValueIntoTheClear(t *testing.T) {
	for _, c := range []struct{ ofIngest, ofSink, refusedFor string }{
		{ofIngest: "hash: [$..email]", refusedFor: "ingest or a source"},
		{ofIngest: "drop: [$.properties.customers]", refusedFor: "ingest or a source"},
		{ofSink: "hash: [$..email]", refusedFor: "the sink lake"},
		{ofIngest: "hash: [$..email, $.userId]"},
		{ofIngest: "hash: [$.userId]", ofSink: "drop: [$..email]"},
		{ofSink: "hash: [$..email, $.userId]"},
		{ofIngest: "hash: [$..phone]"},
	} {
		inFolder(t, "hotpath.yaml", fmt.Sprintf(`ingest:
  privacy: {hash_key: 0123456789abcdef0123456789abcdef, %s}
  sources: [{name: shop, webhook: shopify, secret: s, user_id: "$.customers[*].email"}]
  sinks: [{name: lake, url: "file://lake", privacy: {%s}}]`, c.ofIngest, c.ofSink))
		_, err := app.Load("")
		if c.refusedFor == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, "ingest.sources[0].user_id: copies a value that the privacy rules of "+c.refusedFor, c)
		}
	}
}
