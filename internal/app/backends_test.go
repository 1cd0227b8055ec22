package app

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryPartRefusesSettingsOfAnotherSchemeAlike(t *testing.T) {
	t.Setenv("HOTPATH_CONFIG", `ingest: {sinks: [{name: a, url: "file://a", region: x}]}
fetch: {tokens: [t], stores: [{name: a, url: "file://a", region: x}]}
live: {documents: [{name: a, url: "file://a", region: x, key: k}, {name: b, url: "rediss://127.0.0.1", key: k}]}`)
	_, err := Load("")
	assert.EqualError(t, err, `HOTPATH_CONFIG:1: ingest.sinks[0].region: is for iceberg:// or iceberg+http:// or kinesis:// or s3://, and this url is file://
HOTPATH_CONFIG:2: fetch.stores[0].region: is for s3://, and this url is file://
HOTPATH_CONFIG:3: live.documents[0].region: is for s3://, and this url is file://
HOTPATH_CONFIG:3: live.documents[0].key: is for redis:// or rediss://, and this url is file://`)
}
