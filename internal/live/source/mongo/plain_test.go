package mongo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
)

func TestEveryBSONValueBecomesPlainJSON(t *testing.T) {
	for extended, want := range map[string]string{
		`{"$oid":"65a1b2c3d4e5f60718293a4b"}`:                              `"65a1b2c3d4e5f60718293a4b"`,
		`{"$date":"2028-11-07T21:00:00.5+01:00"}`:                          `"2028-11-07T20:00:00.500Z"`,
		`{"$numberLong":"9007199254740993"}`:                               `9007199254740993`,
		`{"$numberDecimal":"0.10"}`:                                        `0.10`,
		`{"$numberDecimal":"1E+30"}`:                                       `1E+30`,
		`{"$numberDecimal":"NaN"}`:                                         `null`,
		`{"$numberDouble":"-Infinity"}`:                                    `null`,
		`{"$numberDouble":"3.0"}`:                                          `3`,
		`{"$uuid":"3b241101-e2bb-4255-8caf-4136c566a962"}`:                 `"3b241101-e2bb-4255-8caf-4136c566a962"`,
		`{"$binary":{"base64":"AQID","subType":"00"}}`:                     `"AQID"`,
		`{"$timestamp":{"t":1,"i":2}}`:                                     `4294967298`,
		`{"$regularExpression":{"pattern":"^a","options":"i"}}`:            `"/^a/i"`,
		`{"$minKey":1}`:                                                    `null`,
		`{"z":[1,0.1,{"\"":null},[]],"a":{},"yes":true,"text":"Zoë\n<b>"}`: `{"z":[1,0.1,{"\"":null},[]],"a":{},"yes":true,"text":"Zoë\n<b>"}`,
	} {
		var document bson.Raw
		require.NoError(t, bson.UnmarshalExtJSON([]byte(`{"v":`+extended+`}`), false, &document))
		got, err := appendPlain(nil, document.Lookup("v"))
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}
