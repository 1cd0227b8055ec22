package enrich

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/go-json-experiment/json"
	"github.com/oschwald/maxminddb-golang/v2"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
)

// GeoIP is the action `geoip`: the name of a database in MaxMind's format.
type GeoIP string

// Build implements step.Action.
func (g *GeoIP) Build(at config.Place, scope *step.Scope) step.Step {
	if scope.AtSink {
		at.Failf("is not for a sink, since a repeated batch must be the same batch; move it to ingest or a source")
		return nil
	}
	file, err := watchDatabase(at.Path(string(*g)))
	if err != nil {
		at.Failf("%v", err)
		return nil
	}
	info := file.current.Load().info
	scope.Files = config.FingerprintOf(fmt.Sprint(info.Size(), info.ModTime().UnixNano()))
	return locator{file}
}

type locator struct{ file *databaseFile }

// Apply implements step.Step.
func (l locator) Apply(e *step.Event) step.Verdict {
	address, err := netip.ParseAddr(string(e.Text("context", "ip")))
	if err != nil || !lacks(e, "location") {
		return step.Pass
	}
	db := l.file.latest()
	if db.isStale {
		e.Fail("the database's file cannot be read, so its last version is in use")
	}
	location, err := locate(db.reader, address.Unmap().WithZone(""))
	if err != nil {
		e.Fail("the database's record is damaged, or is not laid out as in MaxMind's City and Country")
	}
	fill(e, "location", location)
	return step.Pass
}

// A place is a city, a region or a country in the database.
type place struct {
	Code  string `maxminddb:"iso_code"`
	Names struct {
		English string `maxminddb:"en"`
	} `maxminddb:"names"`
}

func (p place) name() string { return cmp.Or(p.Names.English, p.Code) }

// locate returns nil for an address that the database does not have.
func locate(reader *maxminddb.Reader, address netip.Addr) ([]byte, error) {
	if address.Is6() && reader.Metadata.IPVersion == 4 {
		return nil, nil
	}
	var record struct {
		City     place   `maxminddb:"city"`
		Regions  []place `maxminddb:"subdivisions"`
		Country  place   `maxminddb:"country"`
		Location struct {
			Latitude  *float64 `maxminddb:"latitude"`
			Longitude *float64 `maxminddb:"longitude"`
		} `maxminddb:"location"`
	}
	if err := reader.Lookup(address).Decode(&record); err != nil {
		return nil, err
	}
	found := location{
		City: record.City.name(), Country: record.Country.name(), CountryCode: record.Country.Code,
		Latitude: record.Location.Latitude, Longitude: record.Location.Longitude,
	}
	if len(record.Regions) > 0 {
		found.Region = record.Regions[0].name()
	}
	if found == (location{}) {
		return nil, nil
	}
	text, err := json.Marshal(found)
	if err != nil {
		return nil, err
	}
	return text, nil
}

// A location is context.location, as in Segment's spec.
type location struct {
	City        string   `json:"city,omitzero"`
	Region      string   `json:"region,omitzero"`
	Country     string   `json:"country,omitzero"`
	CountryCode string   `json:"countryCode,omitzero"`
	Latitude    *float64 `json:"latitude,omitzero"`
	Longitude   *float64 `json:"longitude,omitzero"`
}
