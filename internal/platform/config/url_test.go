package config_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/config"
)

func TestAURLPrintsWithoutCredentials(t *testing.T) {
	for url, want := range map[config.URL]string{
		"kafka://user:s3@cret@a:9092,b:9092/topic": "kafka://a:9092,b:9092/topic",
		"redis://:s3/cret@host/0":                  "redis://[redacted]",
		"mongodb://host/db?password=s3cret":        "mongodb://host/db",
		"https://host/hooks/s3cret":                "https://host/...",
		"http://host?user=a@b.example&t=s3cret":    "http://[redacted]",
		"HTTP://host:9000/#s3cret":                 "http://host:9000/",
		"user:s3cret@host/x":                       "host/x",
		"file:///srv/a@b":                          "file:///srv/a@b",
	} {
		assert.Equal(t, want+" "+want, fmt.Sprintf("%v %#[1]v", url))
	}
}
