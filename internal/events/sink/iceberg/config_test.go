package iceberg

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/platform/config"
)

func TestTheLastTwoNamesOfAURLAreTheTables(t *testing.T) {
	for u, want := range map[config.URL]catalog.Address{
		"iceberg://c.example/analytics/events":                {Server: "https://c.example", Namespace: []string{"analytics"}, Name: "events"},
		"iceberg+http://c:8181/api/a%2Fb/eu.web/my%20events/": {Server: "http://c:8181/api/a%2Fb", Namespace: []string{"eu", "web"}, Name: "my events"},
		"iceberg://c/events":                                  {},
		"iceberg://c/a../events":                              {},
		"iceberg://ann:hush@c/analytics/events":               {},
	} {
		got, err := parseAddress(u)
		assert.Equal(t, want, got, string(u))
		assert.Equal(t, want.Name == "", err != nil, string(u))
	}
}

func TestOnlyAWSsOwnHostsAreSignedForByDefault(t *testing.T) {
	for server, want := range map[string]string{
		"https://glue.eu-west-1.amazonaws.com/iceberg":         "glue eu-west-1",
		"https://s3tables.us-east-2.amazonaws.com/iceberg":     "s3tables us-east-2",
		"https://glue.eu-west-1.amazonaws.com.example/iceberg": " ",
	} {
		service, region := awsServiceOf(server)
		assert.Equal(t, want, service+" "+region)
	}
}
