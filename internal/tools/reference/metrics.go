package reference

import (
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics lists Hotpath's own among those of a scrape, which must be of a server that has them all.
func Metrics(scrape string) (string, error) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape))
	if err != nil {
		return "", err
	}
	p := newPage("Metrics", "The admin listener serves these at `/metrics`, beside Go's usual `go_*` and `process_*`. A part that is off has none. "+
		"[The alerts](alerts.md) are built on them.")
	var lastArea string
	for _, name := range slices.Sorted(maps.Keys(families)) {
		rest, isOurs := strings.CutPrefix(name, "hotpath_")
		if !isOurs {
			continue
		}
		if area, _, _ := strings.Cut(rest, "_"); area != lastArea {
			p.heading(2, code("hotpath_"+area+"_*"))
			p.table("Metric", "Type", "Labels", "Meaning")
			lastArea = area
		}
		labels := map[string]bool{}
		for _, series := range families[name].GetMetric() {
			for _, label := range series.GetLabel() {
				labels[label.GetName()] = true
			}
		}
		p.row(code(name), strings.ToLower(families[name].GetType().String()), code(slices.Sorted(maps.Keys(labels))...), families[name].GetHelp())
	}
	return p.String(), nil
}
