package iceberg_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/sink/iceberg/maintain"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// fill commits a to f, of which ann has b, d and e.
func (r *rig) fill() *rig {
	d := r.open("node")
	r.send(d, track("a", "bob", "01T10:00"))
	r.send(d, track("b", "ann", "01T11:00"), track("c", "bob", "01T12:00"))
	r.send(d, track("d", "ann", "02T10:00"))
	r.send(d, track("e", "ann", "03T10:00"), track("f", "cat", "03T12:00"))
	return r
}

func march(day, hour int) time.Time { return time.Date(2027, 3, day, hour, 0, 0, 0, time.UTC) }

func TestCompactMergesEachDayAndDropsRepeats(t *testing.T) {
	r := newRig(t).fill()
	r.send(r.open("other"), track("a", "bob", "01T10:01"), track("g", "bob", "01T23:59"), track("g", "bob", "02T00:01"))
	days, cleanup := r.compact()
	assert.Equal(t, map[string]merge.Compaction{
		"2027-03-01": {Removed: 3, Added: 1, Events: 4, Repeats: 1},
		"2027-03-02": {Removed: 2, Added: 1, Events: 1, Repeats: 1},
		"2027-03-03": {Removed: 1, Added: 1, Events: 2},
	}, days)
	assert.Equal(t, maintain.Cleanup{ManifestsBefore: 5, ManifestsAfter: 1}, cleanup)
	assert.Equal(t, "a b c d e f g", r.ids())

	head := r.contents().Head().ID
	days, _ = r.compact()
	assert.Empty(t, days)
	assert.Equal(t, head, r.contents().Head().ID, "a second run has nothing to commit")

	r.send(r.open("late"), track("h", "bob", "03T00:00"))
	r.compact()
	r.send(r.open("late"), track("h", "bob", "02T23:59"))
	r.compact()
	assert.Equal(t, "a b c d e f g h", r.ids())
	r.requireWhole()
}

func TestCompactExpiresWhatTheTableLetsGoAndDeletesOnlyOldOrphans(t *testing.T) {
	r := newRig(t).fill()
	first := r.files(".parquet")[0]
	young, old, other := filepath.Dir(first)+"/young.parquet", filepath.Dir(first)+"/old.parquet", filepath.Dir(first)+"/notes.txt"
	for _, path := range []string{young, old, other} {
		require.NoError(t, os.WriteFile(path, nil, 0o600))
	}
	r.age(slices.DeleteFunc(r.files(""), func(path string) bool { return path == young })...)
	r.Edit(func(t *catalog.Table) {
		t.Metadata.Refs["audit"] = catalog.Ref{SnapshotID: t.Metadata.Snapshots[0].ID, Type: "tag"}
		for i := range t.Metadata.Snapshots[:3] {
			t.Metadata.Snapshots[i].TimestampMillis -= (121 * time.Hour).Milliseconds()
		}
	})
	_, cleanup := r.compact()
	assert.Equal(t, []int{2, 1}, []int{cleanup.Snapshots, cleanup.Orphans})
	assert.NoFileExists(t, old)
	assert.FileExists(t, young)
	assert.FileExists(t, other)
	r.requireWhole()

	r.setProperty("history.expire.max-snapshot-age-ms", "0")
	r.compact()
	assert.Len(t, r.files(".parquet"), 3+1+1, "one for each day, the tag's, and the young orphan")
	assert.Len(t, r.files(".avro"), 2+2, "a list and a manifest each for the head and the tag")
	r.requireWhole()
}

func TestCompactLeavesTheFilesOfATableThatSharesItsFolder(t *testing.T) {
	r := newRig(t).fill()
	theirs := []string{r.Dir + "/data/spark.parquet", r.Dir + "/data/hotpath-0123456789abcdef-batch-" + strings.Repeat("a", 26) + ".parquet"}
	for _, path := range theirs {
		require.NoError(t, os.WriteFile(path, nil, 0o600))
	}
	r.age(theirs...)
	_, cleanup := r.compact()
	assert.Zero(t, cleanup.Orphans)
}

func TestCompactStartsOverIfAnotherEngineTakesItsFiles(t *testing.T) {
	r := newRig(t).fill()
	r.atCommit(0, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		c := r.contents()
		i := slices.IndexFunc(c.Data, func(f *icetable.File) bool { return f.First.Equal(march(1, 10)) })
		assert.NoError(t, icetable.Update(t.Context(), r.table().Load, func(*icetable.State) (*icetable.Change, error) {
			return c.Replace(c, map[string]*manifest.File{c.Data[i].Path: nil})
		}))
		r.send(r.open("other"), track("g", "bob", "01T13:00"))
		next.ServeHTTP(w, request)
	})
	r.compact()
	assert.Equal(t, "b c d e f g", r.ids())
}

func TestEraseLeavesTheUserInNoSnapshotAndNoFile(t *testing.T) {
	r := newRig(t).fill()
	r.compact()
	arrive, slow := r.holdCommit(), r.open("slow")
	batch := sinktest.Add(slow, track("g", "bob", "04T10:00"))
	require.Error(t, slow.Flush(t.Context(), batch))
	r.holdCommit()
	killed := r.open("killed")
	require.Error(t, killed.Flush(t.Context(), sinktest.Add(killed, track("h", "ann", "04T10:00"))))

	counted, err := r.open("import-erase").Count(t.Context(), sink.Selection{Users: []string{"ann"}})
	require.NoError(t, err)
	done, err := r.erase("ann")
	require.NoError(t, err)
	assert.Equal(t, sink.Erasure{Events: 3, Files: 3, Rows: map[string]int64{"analytics.events": 3}}, done)
	assert.Equal(t, done, counted)
	assert.Equal(t, "a c f", r.ids())
	assert.NotContains(t, r.onDisk(), "ann")
	for _, path := range r.files("") {
		if text, _ := os.ReadFile(path); strings.Contains(path, "manifest") {
			_, err := manifest.Decode(text, new(manifest.Listed), func(e *manifest.Entry) {
				assert.False(t, slices.ContainsFunc(e.File.LowerBounds, func(b manifest.Bound) bool { return bytes.Equal(b.Value, []byte("ann")) }))
			})
			require.NoError(t, err)
		}
	}
	r.Edit(func(table *catalog.Table) {
		assert.EqualValues(t, 1, table.Metadata.Snapshots[0].SequenceNumber, "a snapshot from before the user stays")
	})

	// The erasure has deleted a file whose commit was pending, so its writer stores another.
	assert.Equal(t, http.StatusConflict, arrive())
	require.NoError(t, slow.Flush(t.Context(), batch))
	assert.Equal(t, "a c f g", r.ids())
	r.requireWhole()
}

func TestEraseFailsWhileSomethingStillShowsTheUser(t *testing.T) {
	r := newRig(t).fill()
	original, err := os.ReadFile(icetable.Canonical(r.contents().Data[0].Path))
	require.NoError(t, err)
	r.Edit(func(t *catalog.Table) {
		t.Metadata.Refs["audit"] = catalog.Ref{SnapshotID: t.Metadata.Snapshots[1].ID, Type: "tag"}
	})
	_, err = r.erase("ann")
	require.ErrorContains(t, err, `the tag "audit" of the table still shows the events`)
	r.requireWhole()

	r.Edit(func(t *catalog.Table) { delete(t.Metadata.Refs, "audit") })
	foreign := r.Dir + "/data/spark.parquet"
	require.NoError(t, os.WriteFile(foreign, original, 0o600))
	_, err = r.erase("ann")
	require.ErrorContains(t, err, "spark.parquet")

	r.age(foreign)
	_, err = r.erase("ann")
	require.NoError(t, err)
	assert.NotContains(t, r.onDisk(), "ann")

	r.setProperty("gc.enabled", "false")
	for range 2 {
		_, err = r.erase("cat")
		require.ErrorContains(t, err, "delete")
	}
}

func TestPruneDropsWholeFilesUnreadAndCopiesTheRest(t *testing.T) {
	r := newRig(t).fill()
	c := r.contents()
	whole := c.Data[slices.IndexFunc(c.Data, func(f *icetable.File) bool { return f.First.Equal(march(2, 10)) })]
	require.NoError(t, os.Truncate(icetable.Canonical(whole.Path), 0))
	pruner, conditions := r.open("import-prune").Sink.(sink.Pruner), sink.Conditions{Since: march(1, 12), Until: march(3, 12)}
	counted, err := pruner.CountPrunable(t.Context(), conditions)
	require.NoError(t, err)
	assert.Equal(t, c.Head().ID, r.contents().Head().ID)
	done, err := pruner.Prune(t.Context(), conditions)
	require.NoError(t, err)
	assert.Equal(t, counted, done)
	assert.EqualValues(t, []int{3, 3}, []int{int(done.Events), done.Files})
	assert.Contains(t, done.Remains, "after 5 days")
	assert.Equal(t, "a b f", r.ids())
}

func TestACommandThatIsCutOffAtAnyCommitLosesNothingAndTheNextFinishes(t *testing.T) {
	for name, command := range map[string]func(*rig) (wanted string, err error){
		"erase": func(r *rig) (string, error) {
			_, err := r.erase("ann")
			if err == nil {
				assert.NotContains(t, r.onDisk(), "ann")
			}
			return "a c f", err
		},
		"prune": func(r *rig) (string, error) {
			_, err := r.open("import-prune").Sink.(sink.Pruner).Prune(t.Context(), sink.Conditions{Since: march(1, 12)})
			return "a b", err
		},
		"compact": func(r *rig) (string, error) {
			r.setProperty("history.expire.max-snapshot-age-ms", "0")
			_, err := maintain.Compact(t.Context(), r.table(), maintain.CompactOptions{
				Lease: rewrite.Options{Command: "compact"}, Merged: func(string, merge.Compaction) {}, Failed: func(string, error) {},
			})
			return "a b c d e f", err
		},
	} {
		for step, isCut := 0, true; isCut; step++ {
			t.Run(fmt.Sprint(name, " ", step), func(t *testing.T) {
				r := newRig(t).fill()
				cut := make(chan struct{}, 1)
				r.atCommit(step/2, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
					if step%2 == 1 {
						next.ServeHTTP(httptest.NewRecorder(), request)
					}
					r.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
					cut <- struct{}{}
					w.WriteHeader(http.StatusBadGateway)
				})
				wanted, err := command(r)
				isCut = len(cut) > 0
				require.Equal(t, isCut, err != nil)
				r.Intercept(nil)
				assert.Subset(t, strings.Fields(r.ids()), strings.Fields(wanted))
				r.requireWhole()
				_, err = command(r)
				require.NoError(t, err)
				assert.Equal(t, wanted, r.ids())
				r.requireWhole()
			})
		}
	}
}

// addEqualityDelete gives the head a delete file for the first day, as Flink would. Its content is never read.
func (r *rig) addEqualityDelete() {
	c := r.contents()
	head := c.Head()
	layout, err := manifest.ByDay(&c.Schemas[0], &c.Specs[0])
	require.NoError(r.t, err)
	deletes := manifest.File{Content: manifest.EqualityDeletes, Path: r.Dir + "/data/flink.parquet", Format: "PARQUET", Rows: 1}
	deletes.SetDay(manifest.DayOf(march(1, 0)))
	file, listed, err := layout.Encode(head, []manifest.Entry{{Status: manifest.Added, File: deletes}})
	require.NoError(r.t, err)
	listed.Content, listed.Path = 1, testbed.WriteFile(r.t, r.Dir, "metadata/flink.avro", string(file))

	file, err = os.ReadFile(icetable.Canonical(head.ManifestList))
	require.NoError(r.t, err)
	list, err := manifest.DecodeList(file)
	require.NoError(r.t, err)
	file, err = manifest.EncodeList(head, append(list, listed))
	require.NoError(r.t, err)
	require.NoError(r.t, os.WriteFile(icetable.Canonical(head.ManifestList), file, 0o600))
}

func TestNoFileIsRewrittenUnderADeleteFileThatCannotBeApplied(t *testing.T) {
	r := newRig(t).fill()
	r.addEqualityDelete()
	_, err := r.erase("cat")
	require.ErrorContains(t, err, "cannot apply")
	_, err = r.open("import-prune").Sink.(sink.Pruner).Prune(t.Context(), sink.Conditions{Until: march(1, 12)})
	require.ErrorContains(t, err, "cannot apply")

	var outcomes []string
	_, err = maintain.Compact(t.Context(), r.table(), maintain.CompactOptions{
		Lease:  rewrite.Options{Command: "compact"},
		Merged: func(day string, _ merge.Compaction) { outcomes = append(outcomes, day) },
		Failed: func(day string, _ error) { outcomes = append(outcomes, "not "+day) },
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"not 2027-03-01", "2027-03-02", "2027-03-03"}, outcomes)
	r.send(r.open("node"), track("g", "bob", "01T10:00"))
	assert.Equal(t, "a b c d e f g", r.ids())
	assert.Len(t, r.contents().Deletes, 1)
}
