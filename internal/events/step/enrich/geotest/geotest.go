// Package geotest makes databases of places, for tests.
package geotest

import (
	"net"
	"strings"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
	"github.com/stretchr/testify/require"
)

// Address is the only one that a Database knows, so that it is not found once it has been masked.
const Address = "203.0.113.9"

// Database returns a file in the layout of GeoLite2-City that puts Address in that city, in England.
func Database(t *testing.T, city string) string {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "GeoLite2-City", IncludeReservedNetworks: true})
	require.NoError(t, err)
	place := func(name, code string) mmdbtype.Map {
		return mmdbtype.Map{"names": mmdbtype.Map{"de": mmdbtype.String("Anders"), "en": mmdbtype.String(name)}, "iso_code": mmdbtype.String(code)}
	}
	_, network, err := net.ParseCIDR(Address + "/32")
	require.NoError(t, err)
	require.NoError(t, tree.Insert(network, mmdbtype.Map{
		"city": place(city, ""), "subdivisions": mmdbtype.Slice{place("England", "ENG")}, "country": place("United Kingdom", "GB"),
		"location": mmdbtype.Map{"latitude": mmdbtype.Float64(51.5), "longitude": mmdbtype.Float64(0)},
	}))
	var file strings.Builder
	_, err = tree.WriteTo(&file)
	require.NoError(t, err)
	return file.String()
}
