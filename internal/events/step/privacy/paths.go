package privacy

import (
	"slices"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/snake"
)

// naming lets a rule cover all that a warehouse would put in the same column. The event's own fields
// are exempt, so that a rule for a property called user_id cannot take its userId.
var naming = jsonpath.Naming{
	Name: snake.Case,
	Exact: slices.Concat(fixedFields, idFields, objectFields,
		[]string{"name", "category", "channel", "version", "sentAt", "originalTimestamp"}),
}

// withAliases adds the place in which RudderStack's SDKs, and Segment's on phones, repeat the traits,
// and those to which SDKs and the step `campaign` copy a URL's parameters.
func withAliases(paths []jsonpath.Path) (all []jsonpath.Path) {
	for _, path := range paths {
		all = append(all, path)
		if path.StartsWith("traits") {
			all = append(all, path.Within("context"))
		}
		if !path.IsAnywhere() {
			continue
		}
		coversKey := jsonpath.Naming{Name: naming.Name}.Covers([]jsonpath.Path{path})
		for _, c := range event.CampaignParameters {
			if coversKey(jsonpath.Location{c.Name}) {
				all = append(all, mustParse("$.context.campaign."+c.Key)...)
			}
		}
	}
	return all
}

// covers is jsonpath.Naming.Covers, for paths that match as rules do.
func covers(paths []jsonpath.Path) func(jsonpath.Location) bool {
	return naming.Covers(withAliases(paths))
}

func mustParse(texts ...string) []jsonpath.Path {
	paths := make([]jsonpath.Path, len(texts))
	for i, text := range texts {
		if err := paths[i].UnmarshalText([]byte(text)); err != nil {
			panic(err)
		}
	}
	return paths
}
