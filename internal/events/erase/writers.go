package erase

import (
	"maps"
	"slices"
	"time"

	"hotpath/internal/events/sink/archive/rewrite"
)

// writerMemory is how long after its last file a node still counts as a writer.
const writerMemory = 30 * 24 * time.Hour

// writers has the hour of each node's last file in an archive, by its id.
type writers map[string]time.Time

func (w writers) notice(file rewrite.File) {
	if file.Node != "" && time.Since(file.Hour) < writerMemory {
		w[file.Node] = latest(w[file.Node], file.Hour)
	}
}

func (w writers) reportOthers(report *Report, ownID string) {
	for _, node := range slices.Sorted(maps.Keys(w)) {
		if node != ownID {
			report.addWriter("the node " + node + ", last seen on " + w[node].Format(time.DateOnly))
		}
	}
}

// addWriter names one that this run cannot vouch for.
func (r *Report) addWriter(writer string) {
	r.OtherWriters = appendRemark(r.OtherWriters, writer)
}
